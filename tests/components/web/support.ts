import { toJson } from "../../../src/data/json_write.ts";
import { checkFlow } from "../../../src/flow/mod.ts";
import { builtInRegistry } from "../../../src/runtime/registry.ts";
import { runPlan } from "../../../src/runtime/run.ts";
import { scratch } from "../../support/cli.ts";

/** A server on loopback that notes its requests. What `answer` gives is sent as JSON unless it is a `Response`. */
export function server(answer = (_request, _count) => ({}), tls = {}) {
  const requests = [], stop = new AbortController();
  const listener = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {}, ...tls }, async (raw) => {
    const { pathname, search, searchParams } = new URL(raw.url);
    const request = {
      method: raw.method,
      path: pathname + search,
      query: Object.fromEntries(searchParams),
      headers: Object.fromEntries(raw.headers),
      body: await raw.text(),
      time: Date.now(),
    };
    const stopped = new Promise((resolve) => stop.signal.addEventListener("abort", () => resolve(null)));
    const reply = await Promise.race([answer(request, requests.push(request)), stopped]);
    return reply instanceof Response ? reply : Response.json(reply);
  });
  return {
    requests,
    url: `${tls.cert ? "https" : "http"}://127.0.0.1:${listener.addr.port}`,
    async [Symbol.asyncDispose]() {
      stop.abort();
      await listener.shutdown();
    },
  };
}

export function reply(body, status = 200, headers = {}) {
  return new Response(body, { status, headers });
}

/** A body that sends its parts with a pause after each. An `Error` among them breaks the connection. */
export function trickle(parts, pause = 150) {
  return ReadableStream.from(async function* () {
    for (const part of parts) {
      if (part instanceof Error) throw part;
      yield new TextEncoder().encode(part);
      await sleep(pause);
    }
  }());
}

export function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** Runs steps into a `collect` sink, after an `inline` source if there are `records`. `out` has JSON texts. */
export async function run(steps, records, { signal, clock, store, ...flow } = {}) {
  using folder = scratch();
  const source = records ? [{ id: "in", type: "inline", records }] : [];
  const all = [...source, ...steps, { id: "out", type: "collect" }];
  if (steps.some((step) => step.errors_to)) all.push({ id: "errors", type: "collect" });
  const registry = builtInRegistry(), logs = [];
  const { plan } = await checkFlow({ steps: all, ...flow }, { registry, folder: folder.cwd });
  const outcome = await runPlan(plan, {
    registry,
    signal,
    clock,
    store,
    threads: 1,
    log: ({ message }) => logs.push(message),
  });
  return {
    ...outcome,
    logs,
    message: outcome.error?.message,
    out: outcome.collected.get("out")?.map(toJson) ?? [],
    errors: outcome.collected.get("errors")?.map((record) => record.get("error")) ?? [],
  };
}

export function numbered(count) {
  return Array.from({ length: count }, (_, index) => ({ n: index + 1 }));
}

export function texts(records) {
  return records.map((record) => JSON.stringify(record));
}

/** A new authority, and a certificate from it for 127.0.0.1. */
export async function certificates() {
  const folder = scratch();
  const make = async (name, ...more) => {
    const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", `${name}.key`];
    const args = ["req", "-x509", ...key, "-out", `${name}.pem`, "-subj", `/CN=${name}`, ...more];
    const { success, stderr } = await new Deno.Command("openssl", { args, cwd: folder.cwd }).output();
    if (!success) throw new Error(new TextDecoder().decode(stderr));
  };
  await make("ca");
  const extensions = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"];
  await make("server", "-CA", "ca.pem", "-CAkey", "ca.key", ...extensions);
  return {
    ...folder,
    ca: folder.path("ca.pem"),
    tls: { cert: folder.read("server.pem"), key: folder.read("server.key") },
  };
}

export const keysOf = ({ requests }) => requests.map(({ headers }) => headers["idempotency-key"]);
