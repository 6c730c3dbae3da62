import { CLOSE_CODES } from "../../protocol/mod.ts";
import type { Telemetry } from "../observe/telemetry.ts";
import type { Workers } from "../triggers/workers.ts";
import { type ConnectionHost, type MessageHandler, type Transport, WorkerConnection } from "./connection.ts";

/** Accepts the connections of outside workers, and hands their messages to the parts of the server that know them. */
export class WorkerHub {
  /** Called when a worker that was stalled can take work again. */
  onRecovered?: () => void;
  readonly #handlers = new Map<string, MessageHandler>();
  readonly #connections = new Set<WorkerConnection>();
  readonly #host: ConnectionHost;
  #accepted = 0;
  #isClosed = false;

  constructor(workers: Workers, { clock, secrets, log }: Telemetry) {
    this.#host = {
      clock,
      mask: secrets.mask,
      log: (level, message) => log({ level, flow: "", message }),
      handlerOf: (type) => this.#handlers.get(type),
      admit: (connection) => workers.connect(connection),
      onRecovered: () => this.onRecovered?.(),
    };
  }

  /** Adds handlers, by the type of message. */
  handle(handlers: Record<string, MessageHandler>): void {
    for (const [type, handler] of Object.entries(handlers)) this.#handlers.set(type, handler);
  }

  /** The caller has checked the token. It passes on each frame to `receive`, and the transport's end to `onClosed`. */
  accept(transport: Transport): WorkerConnection {
    const connection = new WorkerConnection(++this.#accepted, transport, this.#host);
    this.#connections.add(connection);
    connection.signal.addEventListener("abort", () => this.#connections.delete(connection));
    if (this.#isClosed) this.close();
    return connection;
  }

  close(): void {
    this.#isClosed = true;
    for (const connection of this.#connections) connection.close(CLOSE_CODES.stopping, "the server is stopping");
  }
}
