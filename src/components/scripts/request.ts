import { messageOf, RecordError } from "../../core/errors.ts";
import { parseJson } from "../../core/json_read.ts";
import { show, toText } from "../../core/json_write.ts";
import { MAX_RECORD_BYTES } from "../../core/limits.ts";
import { didYouMean } from "../../core/suggest.ts";
import { fromPlain, type Value } from "../../core/value.ts";

const OPTIONS = ["url", "method", "headers", "body", "timeout_ms"];
const REDIRECTS = [301, 302, 303, 307, 308], MAX_REDIRECTS = 10;

interface Call {
  url: URL;
  method: string;
  headers: Headers;
  body?: string;
  timeout?: number;
}

/** `sohara.http.request`. Any status is an answer; only the lack of one is an error. */
export async function request(options: Value, abandoned: AbortSignal): Promise<Value> {
  const call = callOf(options);
  const signal = call.timeout ? AbortSignal.any([abandoned, AbortSignal.timeout(call.timeout)]) : abandoned;
  try {
    const response = await follow(call, signal), text = await textOf(response);
    const { status, ok, headers } = response;
    return fromPlain({ status, ok, headers: new Map(headers), text, json: jsonIn(text) });
  } catch (cause) {
    if (cause instanceof RecordError) throw cause;
    const { origin } = call.url;
    if (signal.aborted) {
      throw new RecordError(`${origin} did not answer within ${call.timeout}ms`, { class: "timeout" });
    }
    const reason = messageOf((cause as Error).cause ?? cause);
    throw new RecordError(`the request to ${origin} failed: ${reason}`, { cause, class: "io", outage: true });
  }
}

function callOf(options: Value): Call {
  if (!(options instanceof Map)) throw new RecordError("http.request takes an object such as { url }");
  const unknown = options.keys().find((name) => !OPTIONS.includes(name));
  if (unknown) throw new RecordError(`http.request has no option "${unknown}".${didYouMean(unknown, OPTIONS)}`);
  const { url = null, method, headers, body = null, timeout_ms } = Object.fromEntries(options);
  const fields = headers instanceof Map ? Array.from(headers, ([name, value]) => [name, toText(value)]) : [];
  const text = body === null ? undefined : toText(body);
  try {
    // It checks the method and the headers.
    const checked = new Request(webUrl(toText(url)), {
      method: toText(method ?? (body === null ? "GET" : "POST")).toUpperCase(),
      headers: fields,
      body: typeof body === "object" && body !== null ? new Blob([text!], { type: "application/json" }) : text,
    });
    const timeout = typeof timeout_ms === "number" && timeout_ms > 0 ? Math.ceil(timeout_ms) : undefined;
    return { url: new URL(checked.url), method: checked.method, headers: checked.headers, body: text, timeout };
  } catch (cause) {
    throw new RecordError(`can't make this request: ${messageOf(cause)}`, { cause });
  }
}

function webUrl(text: string, base?: URL): URL {
  const url = URL.parse(text, base);
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  throw new RecordError(`${show(text)} is not an http or https URL`);
}

/** Any header may be a credential, so none of the script's goes on to another origin. */
async function follow({ url, method, headers, body }: Call, signal: AbortSignal): Promise<Response> {
  for (let count = 0; count <= MAX_REDIRECTS; count++) {
    const response = await fetch(url, { method, headers, body, signal, redirect: "manual" });
    const location = response.headers.get("location");
    if (!REDIRECTS.includes(response.status) || location === null) return response;
    await response.body?.cancel();
    const next = webUrl(location, url);
    if (next.origin !== url.origin) headers = new Headers([...headers].filter(([name]) => name === "content-type"));
    if (response.status === 303 || (response.status < 303 && method === "POST")) [method, body] = ["GET", undefined];
    url = next;
  }
  throw new RecordError(`${url.origin} redirected more than ${MAX_REDIRECTS} times`);
}

async function textOf(response: Response): Promise<string> {
  let text = "";
  for await (const part of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
    text += part;
    if (text.length > MAX_RECORD_BYTES) throw new RecordError(`the reply is over ${MAX_RECORD_BYTES / 2 ** 20} MiB`);
  }
  return text;
}

function jsonIn(text: string): Value {
  try {
    return parseJson(text);
  } catch {
    return null;
  }
}
