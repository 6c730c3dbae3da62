import { isCredentialInRequest } from "../../data/credentials.ts";
import type { Call } from "../call.ts";
import { Exchange, type ExchangeContext, readUpTo, type Surroundings } from "../exchange.ts";
import type { OAuthOptions } from "./options.ts";

const REFUSALS = [400, 401, 403];
/** These errors come only once the client is known, so another way to authenticate would not help. */
const PAST_AUTHENTICATION = ["invalid_grant", "invalid_scope", "invalid_target"];
const LARGEST_REPLY = 2 ** 20;
/** A token is renewed when this share of its life is left, or this many milliseconds if that is less. */
const EARLY_SHARE = 0.1, EARLIEST = 60_000;

export interface AccessToken {
  value: string;
  /** Absent if the server did not say how long it lasts. */
  renewAt?: number;
}

export interface Grant {
  access: AccessToken;
  /** The one to use next time, if the server gave one. */
  refreshToken?: string;
}

/** What a token request takes from the step that makes it. */
export type Caller<Context extends Surroundings = ExchangeContext["context"]> = Pick<
  ExchangeContext<Context>,
  "context" | "client" | "watchdog" | "wording"
>;

/** One way to name the client in a token request. */
interface ClientAuth {
  headers?: Call["headers"];
  fields?: Record<string, string>;
}

/** Asks a token endpoint for tokens, as sections 4.4 and 6 of RFC 6749 describe. */
export class TokenEndpoint {
  /** Once one has worked, it is the only one. */
  #ways: ClientAuth[];
  readonly #requests = new Set<Exchange>();

  constructor(readonly options: OAuthOptions) {
    this.#ways = waysOf(options);
  }

  /** It rejects with a `RecordError`, whose class is `data` for a refusal. */
  async request(caller: Caller<Surroundings>, refreshToken?: string): Promise<Grant> {
    for (let index = 0;; index++) {
      const way = this.#ways[index], askedAt = caller.context.host.clock.now();
      const { exchange, reply } = await this.#post(caller, way, refreshToken);
      if (exchange.response.ok && typeof reply.access_token === "string" && /^[ -~]+$/.test(reply.access_token)) {
        this.#ways = [way];
        return grantOf(reply, askedAt);
      }
      // GitHub and Slack refuse with 200 and an `error`.
      const isRefusal = !exchange.response.ok || reply.error !== undefined;
      if (!isRefusal) throw exchange.error("gave a reply with no `access_token`; check `token_url`");
      if (index + 1 < this.#ways.length && !PAST_AUTHENTICATION.includes(reply.error as string)) continue;
      // Only these fields are shown, as others may hold tokens.
      const said = [reply.error, reply.error_description ?? reply.message].filter((text) => typeof text === "string");
      const reason = exchange.excerpt(said.join(": ")) || `status ${exchange.response.status}`;
      throw exchange.error(`refused (${reason}); ${this.#adviceOn(reply.error)}`);
    }
  }

  /** Gives up the requests that are under way. */
  abort(): void {
    for (const exchange of this.#requests) exchange.close();
  }

  async #post(
    caller: Caller<Surroundings>,
    { headers, fields }: ClientAuth,
    refreshToken?: string,
  ): Promise<{ exchange: Exchange; reply: Record<string, unknown> }> {
    const { token_url, scope, params = new Map<string, string>(), client_secret = "" } = this.options;
    const body = new Map([["grant_type", refreshToken ? "refresh_token" : "client_credentials"], ...params]);
    for (const [name, value] of Object.entries({ refresh_token: refreshToken, scope: scope?.join(" "), ...fields })) {
      if (value) body.set(name, value);
    }
    const secrets = [client_secret, ...body.keys().filter(isCredentialInRequest).map((n) => body.get(n)!)];
    const exchange = new Exchange({
      method: "POST",
      url: new URL(token_url),
      headers: { accept: "application/json", "content-type": "application/x-www-form-urlencoded", ...headers },
      body,
      spelling: token_url,
      page: 1,
    }, {
      ...caller,
      exchanges: this.#requests,
      hasFixedHost: true,
      allowed: REFUSALS,
      secrets: secrets.flatMap((secret) => [secret, formEncoded(secret)]),
    });
    try {
      await exchange.send();
      return { exchange, reply: fieldsOf(await readUpTo(LARGEST_REPLY, () => exchange.read())) };
    } finally {
      exchange.close();
    }
  }

  #adviceOn(error: unknown): string {
    const { client_id, client_secret, refresh_token } = this.options;
    const [empty] = Object.entries({ client_id, client_secret }).find(([, value]) => value === "") ?? [];
    if (empty) return emptyAdvice(empty);
    if (error === "invalid_grant" && refresh_token) {
      return "authorize the client again, and give the new `refresh_token`";
    }
    return "check the options under `auth.oauth2`";
  }
}

export function emptyAdvice(option: string): string {
  return `\`${option}\` is empty, so set it or the environment variable that it comes from`;
}

/** The standard has the id and the secret form-encoded inside basic authentication, but many servers take them as they are. */
function waysOf({ client_id, client_secret, client_auth }: OAuthOptions): ClientAuth[] {
  const inBody = { fields: { client_id, client_secret: client_secret ?? "" } };
  if (client_auth === "body" || (!client_auth && !client_secret)) return [inBody];
  const pair = [client_id, client_secret ?? ""];
  const basic = Array.from(new Set([pair.map(formEncoded).join(":"), pair.join(":")]), (text) => ({
    headers: { authorization: `Basic ${new TextEncoder().encode(text).toBase64()}` },
  }));
  return client_auth ? basic : [...basic, inBody];
}

function formEncoded(text: string): string {
  return String(new URLSearchParams([["", text]])).slice(1);
}

/** Older servers answer with a form. */
function fieldsOf(bytes: Uint8Array | undefined): Record<string, unknown> {
  const text = new TextDecoder().decode(bytes).trim();
  try {
    return Object(JSON.parse(text));
  } catch {
    return Object.fromEntries(new URLSearchParams(text));
  }
}

function grantOf({ access_token, expires_in, refresh_token }: Record<string, unknown>, askedAt: number): Grant {
  const life = Number(expires_in) * 1000;
  const renewAt = life > 0 ? askedAt + life - Math.min(life * EARLY_SHARE, EARLIEST) : undefined;
  return {
    access: { value: access_token as string, renewAt },
    refreshToken: typeof refresh_token === "string" && refresh_token ? refresh_token : undefined,
  };
}
