// An adapter makes no HTTP calls, so Kafka's is given a function that gets OAuth tokens in place of `auth.oauth2`.

import type { Connecting, Reading, Writing } from "../../brokers/kafka/options.ts";
import type { BrokerAdapter, BrokerContext } from "../../contracts/broker.ts";
import type { AccessToken } from "../../http/oauth/endpoint.ts";
import type { OAuthOptions } from "../../http/oauth/options.ts";
import { Watchdog } from "../../http/watchdog.ts";
import type { KafkaAuth } from "./kafka.ts";

/** Less than a connection has for its login. */
const TIMEOUT = 8000;
const WORDING = { timeout: "time limit", untrusted: "name its certificate in DENO_CERT" };

type Given<Options> = Omit<Options, "auth"> & { auth?: KafkaAuth };

export function withTokens(adapter: BrokerAdapter<Reading, Writing>): BrokerAdapter<Given<Reading>, Given<Writing>> {
  return {
    consume: (options, host) => adapter.consume({ ...options, auth: loginOf(options.auth, host) }, host),
    monitor: (options, context) => adapter.monitor({ ...options, auth: loginOf(options.auth, context) }, context),
    produce: (options, context) => adapter.produce({ ...options, auth: loginOf(options.auth, context) }, context),
  };
}

function loginOf(auth: KafkaAuth | undefined, context: BrokerContext): Connecting["auth"] {
  if (!auth?.oauth2) return auth;
  let last: AccessToken | undefined;
  async function token(oauth2: OAuthOptions): Promise<string> {
    if (!last?.renewAt || last.renewAt <= context.clock.now()) last = await requestToken(oauth2, context);
    return last.value;
  }
  return { mechanism: "oauthbearer", token: () => token(auth.oauth2) };
}

async function requestToken(options: OAuthOptions, { clock, log }: BrokerContext): Promise<AccessToken> {
  const { TokenEndpoint } = await import("../../http/oauth/endpoint.ts"), watchdog = new Watchdog(TIMEOUT, clock);
  // The context's own signal is only for the first connection, and later ones need tokens too.
  const context = { signal: new AbortController().signal, log, plan: { env: new Map() }, host: { clock } };
  try {
    return (await new TokenEndpoint(options).request({ context, watchdog, wording: WORDING })).access;
  } finally {
    watchdog.close();
  }
}
