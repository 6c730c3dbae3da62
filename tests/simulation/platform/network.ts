// HTTP and SMTP between simulated processes. Nothing here opens a socket.
import { createTransport } from "nodemailer";
import type { Mail } from "../machine.ts";
import { current, type Scheduler, type SimulatedProcess, substitute } from "./scheduler.ts";

interface Listener {
  process: SimulatedProcess;
  handle(request: Request): Response | Promise<Response>;
  /** The requests that have no answer yet. */
  open: Set<Promise<unknown>>;
}

class Network {
  readonly listeners = new Map<number, Listener>();
  nextPort = 40_000;
}

const networks = new WeakMap<Scheduler, Network>();
const networkOf = ({ scheduler }: SimulatedProcess) => networks.getOrInsertComputed(scheduler, () => new Network());

function failure(cause: string): TypeError {
  return new TypeError("fetch failed", { cause: new Error(cause) });
}

export function substituteNetwork(): void {
  substitute(Deno, "serve", (process, _, { hostname, port }, handle) => {
    process.checkAlive();
    const network = networkOf(process), listener: Listener = { process, handle, open: new Set() };
    if (network.listeners.has(port ||= freePort())) throw new Deno.errors.AddrInUse();
    network.listeners.set(port, listener);
    const close = () => network.listeners.get(port) === listener && network.listeners.delete(port);
    process.onExit.add(close);
    const { promise: finished, resolve } = Promise.withResolvers();
    const shutdown = async () => (close(), resolve(await Promise.allSettled(listener.open)));
    return { addr: { hostname, port }, finished, shutdown, unref() {} };
  });

  substitute(globalThis, "fetch", async (client, _, url, { signal, method, headers, body } = {}) => {
    const listener = await client.later(() => {
      client.beforeEffect();
      return networkOf(client).listeners.get(Number(new URL(url).port));
    });
    signal?.throwIfAborted();
    if (!listener) throw failure("client error (Connect): tcp connect error: Connection refused");
    const response = await exchange(client, listener, url, { method, headers, body }, signal);
    client.beforeEffect();
    return response;
  });

  // The mail library would open sockets, so its mails go to the server's port as HTTP requests.
  substitute(Object.getPrototypeOf(createTransport({})), "sendMail", async function (_, __, message) {
    const { subject, messageId, envelope } = message, { host, port, socketTimeout } = this.options;
    const signal = AbortSignal.any([
      (this.hangUp ??= new AbortController()).signal,
      AbortSignal.timeout(socketTimeout),
    ]);
    const body = JSON.stringify({ subject, messageId });
    const response = await fetch(`http://${host}:${port}`, { method: "POST", body, signal }).catch(() => {
      throw Object.assign(new Error("Timeout"), { code: "ETIMEDOUT", command: "CONN" });
    });
    const responseCode = await response.json();
    if (responseCode === 250) return { accepted: envelope.to, rejected: [] };
    // With 421 a server ends the whole session, and the other codes answer for one recipient.
    const code = responseCode === 421 ? "EPROTOCOL" : "EENVELOPE", command = responseCode === 421 ? "CONN" : "RCPT TO";
    throw Object.assign(new Error("refused"), { code, command, responseCode, response: `${responseCode} refused` });
  });
  substitute(Object.getPrototypeOf(createTransport({})), "close", function () {
    this.hangUp?.abort();
  });
}

export function freePort(): number {
  return networkOf(current()!).nextPort++;
}

export function serveMail(receive: (mail: Mail) => Promise<number>): { url: string } & AsyncDisposable {
  const server = Deno.serve({ port: 0 }, async (request) => {
    return Response.json(await receive({ ...await request.json(), signal: request.signal }));
  });
  return { url: `smtp://127.0.0.1:${server.addr.port}`, [Symbol.asyncDispose]: () => server.shutdown() };
}

/** An answer and a hanging up both arrive at once, so the two sides agree on which came first. */
function exchange(
  client: SimulatedProcess,
  { process: server, handle, open }: Listener,
  url: string,
  init: RequestInit,
  signal?: AbortSignal,
): Promise<Response> {
  const { promise, resolve, reject } = Promise.withResolvers<Response>(), connection = new AbortController();
  const hangUp = () => server.isAlive && server.run(() => connection.abort());
  const abort = () => (hangUp(), reject(signal!.reason)), reset = () => reject(failure("connection closed"));
  signal?.addEventListener("abort", abort);
  client.onExit.add(hangUp);
  server.onExit.add(reset);
  server.run(() => {
    const answering = answer(handle, url, init, connection.signal).then(resolve, reset).finally(() => {
      open.delete(answering);
      client.onExit.delete(hangUp);
      server.onExit.delete(reset);
    });
    open.add(answering);
  });
  return promise;
}

async function answer(handle: Listener["handle"], url: string, init: RequestInit, signal: AbortSignal) {
  const headers = new Headers(init.headers);
  headers.set("host", new URL(url).host);
  if (typeof init.body === "string") headers.set("content-length", String(init.body.length));
  const request = Object.defineProperty(new Request(url, { ...init, headers }), "signal", { value: signal });
  const response = await handle(request);
  current()!.beforeEffect();
  if (!response.headers.get("content-type")?.startsWith("text/event-stream")) return response;
  // A client of a stream only ever hangs up here, and the server must hear of that in its own process.
  signal.addEventListener("abort", () => response.body!.cancel().catch(() => {}));
  return new Response(null, response);
}
