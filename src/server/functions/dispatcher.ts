import type { CallControl, Invocation } from "../../contracts/functions.ts";
import type { WorkerConnection } from "../workers/connection.ts";
import { Demand } from "./demand.ts";
import type { Offer, WorkerFunction } from "./worker_function.ts";

/** The calls of all functions on one connection. */
interface Load {
  running: number;
  /** Its one call has records that may end a worker. */
  isIsolated: boolean;
}

/**
 * Decides which worker gets the next call. No worker gets more than it asked for, so records wait here, and behind that
 * in their step's backlog.
 */
export class Dispatcher {
  /** The functions for which records may be waiting. */
  readonly #wanted = new Set<WorkerFunction>();
  readonly #loads = new WeakMap<WorkerConnection, Load>();

  /** See `FunctionHandle.call`. */
  call(fn: WorkerFunction, invocations: readonly Invocation[], timeout: number, control: CallControl): Promise<void> {
    const { ended } = new Demand(invocations, timeout, control, fn.demands);
    this.#wanted.add(fn);
    this.dispatch();
    return ended;
  }

  /** Begins every call that can begin. Call it whenever workers or their room may have changed. */
  dispatch(): void {
    // A worker that is to have an isolated call gets no other, or it might never be idle.
    const reserved = new Set<WorkerConnection>(), wanted = [...this.#wanted];
    for (const fn of new Set([...wanted.filter(needsIsolation), ...wanted])) {
      if (fn.offers.size === 0) { for (const demand of fn.demands) demand.stop(fn.absence()); }
      while (fn.demands.size > 0 && this.#beginNext(fn, reserved));
      if (fn.demands.size === 0) this.#wanted.delete(fn);
    }
  }

  /** Tells whether a worker had room. */
  #beginNext(fn: WorkerFunction, reserved: Set<WorkerConnection>): boolean {
    const [demand] = fn.demands, isIsolated = needsIsolation(fn);
    const ready = [...fn.offers.values()].filter((offer) => {
      const { connection } = offer;
      return !connection.heartbeat.isStalled && !connection.signal.aborted && !reserved.has(connection) &&
        !this.#loadOf(connection).isIsolated && (isIsolated || fn.hasRoom(offer, demand));
    });
    if (ready.length === 0) return false;
    const burdenOf = ({ connection, running, concurrency }: Offer) =>
      isIsolated ? this.#loadOf(connection).running : running / concurrency;
    const offer = ready.reduce((best, each) => burdenOf(each) < burdenOf(best) ? each : best);
    const { connection } = offer, load = this.#loadOf(connection);
    if (isIsolated && load.running > 0) return reserved.add(connection), false;

    const room = ready.reduce((sum, { running, concurrency }) => sum + concurrency - running, 0);
    // Workers that are equally busy take turns.
    fn.offers.delete(connection);
    fn.offers.set(connection, offer);
    load.isIsolated = isIsolated;
    load.running++;
    offer.running++;
    fn.call(offer, demand, isIsolated ? Infinity : Math.ceil(demand.size / (room || ready.length)))
      .catch((error) => demand.stop(error))
      .finally(() => {
        load.isIsolated = false;
        load.running--;
        offer.running--;
        this.#wanted.add(fn);
        this.dispatch();
      });
    return true;
  }

  #loadOf(connection: WorkerConnection): Load {
    return this.#loads.getOrInsertComputed(connection, () => ({ running: 0, isIsolated: false }));
  }
}

function needsIsolation({ demands: [first], suspects }: WorkerFunction): boolean {
  return !!first && suspects.needsIsolation(first.next!.key);
}
