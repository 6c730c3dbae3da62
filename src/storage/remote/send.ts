import type { Call } from "../../http/call.ts";
import { Exchange, type ExchangeContext } from "../../http/exchange.ts";
import { Watchdog } from "../../http/watchdog.ts";
import { systemClock } from "../../util/clock.ts";
import type { Reply } from "./reply.ts";

/** How many milliseconds a server may be silent. Some make an export before they send its first byte. */
const TIMEOUT = 60_000;

export interface SendOptions extends Pick<ExchangeContext, "allowed" | "secrets" | "client" | "takesAnyStatus"> {
  signal: AbortSignal;
  timeout?: number;
}

/** Makes one try at a call for a storage, with the redirects, messages and verdicts of the `http` steps. */
export async function send(
  call: Call,
  { signal, timeout = TIMEOUT, ...options }: SendOptions,
): Promise<Reply & Pick<Exchange, "url" | "response" | "excerpt">> {
  const watchdog = new Watchdog(timeout, systemClock);
  const exchange = new Exchange(call, {
    ...options,
    context: { signal, log() {}, plan: { env: new Map() }, host: { clock: systemClock } },
    watchdog,
    exchanges: new Set(),
    hasFixedHost: true,
    wording: { timeout: "timeout", untrusted: "name its certificate in the variable DENO_CERT" },
  });
  const close = () => {
    signal.removeEventListener("abort", close);
    exchange.close();
    watchdog.close();
  };
  signal.addEventListener("abort", close);
  try {
    await exchange.send();
  } catch (error) {
    close();
    throw error;
  }
  exchange.stopTimer();
  // The time runs only while a read waits, and not while the flow processes the records.
  const read: Reply["read"] = (
    isFleeting,
  ) => (exchange.startTimer(), exchange.read(isFleeting).finally(() => exchange.stopTimer()));
  return { url: exchange.url, response: exchange.response, read, close, excerpt: (text) => exchange.excerpt(text) };
}
