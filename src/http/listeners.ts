import { type Context, Hono } from "hono";
import { messageOf, SoharaError } from "../util/errors.ts";
import { Refusal, type WorkerContext } from "../contracts/trigger.ts";
import { addressOf, listenOn, shutDown } from "./listening.ts";
import { Rejection, responseToError } from "./rejection.ts";
import { bindAddressOf, shapeOf } from "./routes.ts";

export interface Route {
  methods: readonly string[];
  path: string;
  /** Names the trigger. */
  owner: string;
  handle(context: Context): Promise<Response>;
}

const IN_TRANSITION = "the server is starting, stopping or loading a flow; send it again";
const NO_STREAM =
  "no stream is open at this path; read /streams/STREAM/GROUP, and give its sink `auth` or `public: true`";

/** How long a listener that closes waits for clients that are slow to send or to read. */
const SHUTDOWN_GRACE = 1000;

/** The workers of one server have the same `listen`, and share its ports. */
const openOf = new WeakMap<WorkerContext["listen"], Map<string, Listener>>();

/** Serves a worker's routes. There is one listener for each address that has a route. */
export class Listeners {
  readonly #open: Map<string, Listener>;
  readonly #closing = new Set<Promise<void>>();
  #idleCheck?: ReturnType<typeof setTimeout>;

  constructor(readonly context: WorkerContext) {
    this.#open = openOf.getOrInsertComputed(context.listen, () => new Map());
  }

  /** Serves the route until `signal` aborts, and gives its URL. */
  add(route: Route, at: WorkerContext["listen"], signal: AbortSignal): string {
    const { hostname, port, address } = bindAddressOf(at, this.context.listen);
    const listener = this.#open.getOrInsertComputed(address, () => new Listener(hostname, port, this.context));
    listener.add(route);
    listener.workers.add(this.context);
    signal.addEventListener("abort", () => {
      listener.remove(route);
      // A trigger that was edited is bound again at once, and its callers keep their connections.
      clearTimeout(this.#idleCheck);
      this.#idleCheck = setTimeout(() => this.#closeIdle());
    });
    return `http://${listener.address}${route.path}`;
  }

  async close(): Promise<void> {
    clearTimeout(this.#idleCheck);
    this.#closeIdle();
    await Promise.all(this.#closing);
  }

  #closeIdle(): void {
    for (const [address, listener] of this.#open) {
      if (listener.routes.length > 0) continue;
      this.#open.delete(address);
      const closing = listener.close().finally(() => this.#closing.delete(closing));
      this.#closing.add(closing);
    }
  }
}

class Listener {
  routes: Route[] = [];
  readonly workers = new Set<WorkerContext>();
  readonly address: string;
  readonly #server: Deno.HttpServer<Deno.NetAddr>;
  /** Hono's routes are fixed once it has served, so each change makes a new one. */
  #app = new Hono();

  constructor(hostname: string, port: number, readonly context: WorkerContext) {
    const fix = "stop what listens there, or name another with `port` or --port";
    this.#server = listenOn(hostname, port, fix, (request) => this.#app.fetch(request));
    this.address = addressOf(hostname, this.#server.addr.port);
    this.#server.finished.catch((error) => this.workers.forEach(({ died }) => died(error)));
  }

  add(route: Route): void {
    for (const { methods, path, owner } of this.routes) {
      const method = methods.find((each) => route.methods.includes(each));
      if (!method || shapeOf(path) !== shapeOf(route.path)) continue;
      throw new SoharaError(`${method} ${path} on ${this.address} is taken by ${owner}; change the path or the port`);
    }
    this.#serve([...this.routes, route]);
  }

  remove(route: Route): void {
    this.#serve(this.routes.filter((each) => each !== route));
  }

  close(): Promise<void> {
    return shutDown(this.#server, SHUTDOWN_GRACE);
  }

  #serve(routes: Route[]): void {
    // The first matching route answers, so a literal segment is sorted before a parameter.
    const rank = ({ path }: Route) => path.replace(/\/(:?)[^/]*/g, (_, colon) => colon ? "1" : "0");
    this.routes = routes.sort((a, b) => rank(a).localeCompare(rank(b)));
    const app = this.#app = new Hono({ strict: false });
    for (const { methods, path, handle } of routes) {
      // Hono hands a HEAD to the route for GET, but a HEAD must not make an event.
      app.on([...methods], path, (context) => context.req.method === "HEAD" ? context.notFound() : handle(context));
    }
    app.notFound(({ req: { method, path } }) => {
      // Senders don't retry a 404, so a route that may be about to be bound answers that the server is busy.
      if (this.context.isInTransition()) return responseToError(new Refusal("stopping", IN_TRANSITION));
      const methods = new Set(routes.flatMap(({ methods }) => methods));
      const allow = [...methods].filter((each) => app.router.match(each, path)[0].length > 0).sort().join(", ");
      return responseToError(
        allow
          ? new Rejection(405, `${path} takes ${allow}, not ${method}`, { allow })
          : new Rejection(404, path.startsWith("/streams/") ? NO_STREAM : `no trigger listens at ${path}`),
      );
    });
    app.onError((error, { req }) => {
      this.context.log("error", `${req.method} ${req.path} failed: ${messageOf(error)}`);
      return Response.json({ error: "the request failed; see the server's log" }, { status: 500 });
    });
  }
}
