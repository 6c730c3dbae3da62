import type { BrokerContext } from "../../contracts/broker.ts";
import { sleep } from "../../util/clock.ts";
import { isTransient, UNREACHABLE } from "./errors.ts";

/** The leader of a broker that died is replaced in less time than this. */
const PATIENCE = 30_000;

/** How long to wait after so many failures in a row. */
export function backoff(failures: number): number {
  return Math.min(10 * 2 ** failures, 1000);
}

/** Tries tasks again after transient errors. `briefly` is only while the cluster answers, as during an election. */
export class Retrier {
  /** The last error of each task that is being tried again. */
  readonly #errors = new Map<unknown, string>();

  constructor(readonly context: Pick<BrokerContext, "clock" | "signal">, readonly howLong: "briefly" | "forever") {}

  async run<T>(task: () => Promise<T>): Promise<T> {
    const { clock, signal } = this.context;
    let deadline: number | undefined;
    try {
      for (let failures = 0;; failures++) {
        signal.throwIfAborted();
        try {
          return await task();
        } catch (error) {
          if (!isTransient(error)) throw error;
          deadline ??= clock.now() + PATIENCE;
          if (this.howLong === "briefly" && (error.code === UNREACHABLE || clock.now() > deadline)) throw error;
          // The first retry mends most changes of leader, which are not worth a report.
          if (failures > 0) this.#errors.set(task, error.message);
        }
        await sleep(clock, backoff(failures), signal);
      }
    } finally {
      this.#errors.delete(task);
    }
  }

  get trouble(): string | undefined {
    return this.#errors.values().next().value;
  }
}
