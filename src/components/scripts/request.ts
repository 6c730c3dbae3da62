import type { StepContext } from "../../contracts/context.ts";
import { messageOf, RecordError } from "../../util/errors.ts";
import { parseJson } from "../../data/json_read.ts";
import { show, toText } from "../../data/json_write.ts";
import { MAX_RECORD_BYTES } from "../../util/limits.ts";
import { didYouMean } from "../../util/suggest.ts";
import { type Fields, fromPlain, type Value } from "../../data/value.ts";
import { type Call, headerValue, webUrl, withUserInHeader } from "../../http/call.ts";
import { Exchange, readUpTo } from "../../http/exchange.ts";
import { Watchdog } from "../../http/watchdog.ts";

const OPTIONS = ["url", "method", "headers", "body", "timeout_ms"];
const WORDING = { timeout: "timeout_ms", untrusted: "name its certificate in the variable DENO_CERT" };

/** Implements `sohara.http.request`. Every status is returned to the script, and only a missing reply is an error. */
export async function request(options: Value, context: StepContext, abandoned: AbortSignal): Promise<Value> {
  if (!(options instanceof Map)) throw new RecordError("http.request takes an object such as { url }");
  abandoned.throwIfAborted();
  const call = callOf(options), timeout = options.get("timeout_ms");
  // Without a timeout of its own, the request is bounded by the script's `timeout`.
  const watchdog = new Watchdog(typeof timeout === "number" && timeout > 0 ? timeout : Infinity, context.host.clock);
  const link = { context, watchdog, hasFixedHost: true, allowed: [], takesAnyStatus: true, wording: WORDING };
  const exchange = new Exchange(call, { ...link, exchanges: new Set() });
  abandoned.addEventListener("abort", () => exchange.close());
  try {
    await exchange.send();
    const bytes = await readUpTo(MAX_RECORD_BYTES, () => exchange.read());
    if (!bytes) throw exchange.error(`gave a reply that is over ${MAX_RECORD_BYTES / 2 ** 20} MiB`);
    const { status, ok, headers } = exchange.response, text = new TextDecoder().decode(bytes);
    return fromPlain({ status, ok, headers: new Map(headers), text, json: jsonIn(text) });
  } finally {
    exchange.close();
    watchdog.close();
  }
}

function callOf(options: Fields): Call {
  const unknown = options.keys().find((name) => !OPTIONS.includes(name));
  if (unknown) throw new RecordError(`http.request has no option "${unknown}".${didYouMean(unknown, OPTIONS)}`);
  const { url: given = null, method, headers, body } = Object.fromEntries(options);
  const spelling = toText(given), url = webUrl(spelling);
  if (!url) throw new RecordError(`${show(spelling)} is not an http or https URL`);
  const fields = Array.from(headers instanceof Map ? headers : [], ([name, value]) => {
    return [name.toLowerCase(), headerValue(name, toText(value))];
  });
  const call = withUserInHeader({
    method: toText(method ?? ((body ?? null) === null ? "GET" : "POST")).toUpperCase(),
    url,
    headers: Object.fromEntries(fields),
    body: body ?? undefined,
    spelling,
    page: 1,
  });
  try {
    // A request that `fetch` would refuse is a mistake in the script, and must not be retried as a network error.
    new Request(url, { method: call.method, headers: call.headers, body: call.body === undefined ? null : "" });
  } catch (cause) {
    throw new RecordError(`can't make this request: ${messageOf(cause)}`, { cause });
  }
  return call;
}

function jsonIn(text: string): Value {
  try {
    return parseJson(text);
  } catch {
    return null;
  }
}
