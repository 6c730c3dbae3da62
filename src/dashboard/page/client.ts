import { signal } from "@preact/signals";
import { EventSourceParserStream } from "eventsource-parser/stream";
import { toPlain, type Value } from "../../data/value.ts";
import { parseWrapper, wrapperToJson } from "../../data/wrapper.ts";
import type { Problem, Routes, TapEvents } from "../../api/mod.ts";

/** Under these names, replies hold users' data. It stays a `Value`, so numbers and the order of fields are as written. */
const DATA_FIELDS = ["record", "value", "replies", "meta"] as const;
const ROUTES_WITH_DATA = /\/(approvals?|waiting|backlog|dead-letters|state|fire)\b/;

/** A type of the API, with users' data as a `Value` in place of JSON. */
export type Held<T> = T extends object ? { [K in keyof T]: K extends typeof DATA_FIELDS[number] ? Value : Held<T[K]> }
  : T;
export type Reply<R extends keyof Routes> = Routes[R] extends { reply: infer Body } ? Held<Body> : void;

interface Call<R extends keyof Routes> {
  params?: Record<string, string | undefined>;
  query?: Routes[R] extends { query: infer Query } ? Query : never;
  body?: unknown;
  signal?: AbortSignal;
}

export class ApiError extends Error {
  /** `status` is 0 if no answer came. */
  constructor(readonly status: number, message: string) {
    super(message);
  }
}

// A proxy may put a path of its own before the server's.
const [, base = "", linked] = /^(.*)\/(?:admin\/ui|approve\/([^/]+))\/?$/.exec(location.pathname) ?? [];

/** Set on the page behind an owner's signed link. */
export const linkToken: string | undefined = linked && decodeURIComponent(linked);

export const token = signal(linkToken ? null : sessionStorage.getItem("token"));
export const wasRefused = signal(false);

/** The token lasts as long as the tab. */
export function setToken(value: string | null, isRefused = false): void {
  if (value === null) sessionStorage.removeItem("token");
  else sessionStorage.setItem("token", value);
  wasRefused.value = isRefused;
  token.value = value;
}

export async function call<R extends keyof Routes>(route: R, options: Call<R> = {}): Promise<Reply<R>> {
  const text = await (await send(route, options)).text();
  if (text === "") return undefined as Reply<R>;
  return ROUTES_WITH_DATA.test(route) ? held(parseWrapper(text)) as Reply<R> : JSON.parse(text);
}

/** Calls `onRecord` for each sampled record of a step, until the tap ends. */
export async function tap(
  options: Call<"GET /admin/tap/:flow/:step">,
  onOpen: () => void,
  onRecord: (sample: Held<TapEvents["record"]>) => void,
): Promise<void> {
  const { body } = await send("GET /admin/tap/:flow/:step", options);
  const events = body!.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream()).getReader();
  for (let next = await events.read(); !next.done; next = await events.read()) {
    const { event, data } = next.value;
    if (event === "open") onOpen();
    if (event === "record") onRecord(held(parseWrapper(data)) as Held<TapEvents["record"]>);
  }
}

async function send<R extends keyof Routes>(route: R, { params, query, body, signal }: Call<R>): Promise<Response> {
  const [method, pattern] = route.split(" "), sent = token.peek();
  const path = pattern.replace(
    /\/:(\w+)\??/g,
    (_, name) => params?.[name] ? `/${encodeURIComponent(params[name])}` : "",
  );
  const headers = new Headers(body === undefined ? {} : { "Content-Type": "application/json" });
  if (sent) headers.set("Authorization", `Bearer ${sent}`);
  const response = await fetch(base + path + queryString(query ?? {}), {
    method,
    headers,
    signal,
    body: body === undefined ? undefined : wrapperToJson(body),
  }).catch(() => {
    throw new ApiError(0, "the server can't be reached");
  });
  if (response.ok) return response;
  if (response.status === 401 && sent && sent === token.peek()) setToken(null, true);
  const problem: Problem = await response.json().catch(() => ({ error: `the answer was ${response.status}` }));
  throw new ApiError(response.status, problem.error);
}

/** With its `?`, and without what is not set. */
export function queryString(query: object): string {
  const text = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
  return text && `?${text}`;
}

function held(value: Value): unknown {
  if (Array.isArray(value)) return value.map(held);
  if (!(value instanceof Map)) return toPlain(value);
  const isData = (name: string) => DATA_FIELDS.some((each) => each === name);
  return Object.fromEntries(Array.from(value, ([name, item]) => [name, isData(name) ? item : held(item)]));
}
