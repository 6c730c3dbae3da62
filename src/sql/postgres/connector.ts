import { spoolingIfStalled } from "../spool.ts";
import { connect, type Connection, type ConnectOptions } from "./connect.ts";

/** How the driver reports a query that was cancelled before it was sent. */
const CANCELLED = { code: "57014", message: "cancelled" };

/** Keeps one connection, which it opens when it is first needed and again after it is lost. */
export class Connector {
  readonly #closing = new AbortController();
  #current?: Connection;
  #opening?: Promise<Connection>;

  constructor(readonly url: string, readonly place: string, readonly options: ConnectOptions) {}

  /** Callers that wait get it in the order in which they asked. The signal ends only this caller's wait. */
  get(signal?: AbortSignal): Connection | Promise<Connection> {
    if (this.#current?.driver.isClosed === false) return this.#current;
    const opening = this.#opening ??= this.#open().finally(() => this.#opening = undefined);
    return new Promise((resolve, reject) => {
      const cancel = () => reject(CANCELLED);
      if (signal?.aborted) cancel();
      signal?.addEventListener("abort", cancel);
      opening.then(resolve, reject).finally(() => signal?.removeEventListener("abort", cancel));
    });
  }

  async #open(): Promise<Connection> {
    const connecting = connect(this.url, { ...this.options, signal: this.#closing.signal });
    return this.#current = await spoolingIfStalled(this.place, connecting);
  }

  /** Closes the connection once it is idle. The next statement opens another. */
  retire(): void {
    this.#current?.driver.retire();
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#opening?.catch(() => {});
    await this.#current?.driver.close(1);
  }
}
