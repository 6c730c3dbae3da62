import type { CallControl, Invocation } from "../../contracts/functions.ts";
import { RecordError } from "../../util/errors.ts";

/** The records that one caller wants a function's results for. They go out in any number of calls. */
export class Demand {
  /** Settles once no call is under way and no more will begin. */
  readonly ended: Promise<void>;
  readonly #end = Promise.withResolvers<void>();
  /** The next is the last, so that taking and putting back are cheap. */
  readonly #waiting: Invocation[];
  #calls = 0;
  #stop?: { error?: unknown };

  /** It is in `queue` whenever it has records that wait. */
  constructor(
    invocations: readonly Invocation[],
    readonly timeout: number,
    readonly control: CallControl,
    readonly queue: Set<Demand>,
  ) {
    const signals = [control.signal, control.interrupted], stop = () => this.stop();
    this.#waiting = invocations.toReversed();
    this.ended = this.#end.promise.finally(() => signals.forEach((each) => each?.removeEventListener("abort", stop)));
    for (const signal of signals) signal?.aborted ? stop() : signal?.addEventListener("abort", stop);
    this.#update();
  }

  get size(): number {
    return this.#waiting.length;
  }

  get next(): Invocation | undefined {
    return this.#waiting.at(-1);
  }

  /** Takes the next records for a call, which must `settle` them. The demand's next turn is behind the others'. */
  take(most: number, belongs: (invocation: Invocation) => boolean): Invocation[] {
    const taken: Invocation[] = [];
    while (taken.length < most && this.next && belongs(this.next)) taken.push(this.#waiting.pop()!);
    this.#calls++;
    this.queue.delete(this);
    this.#update();
    return taken;
  }

  /** A call has ended. Its records without a result wait again. */
  settle(invocations: readonly Invocation[]): void {
    if (this.control.stopsAtFailure && invocations.some(({ result }) => result instanceof RecordError)) {
      this.#stop ??= {};
    }
    this.#calls--;
    this.#waiting.push(...invocations.filter(({ result }) => result === undefined).reverse());
    this.#update();
  }

  /** No further call begins. With an error, `ended` rejects. */
  stop(error?: unknown): void {
    this.#stop ??= { error };
    this.#update();
  }

  #update(): void {
    if (this.size > 0 && !this.#stop) return void this.queue.add(this);
    this.queue.delete(this);
    if (this.#calls > 0) return;
    if (this.#stop?.error) this.#end.reject(this.#stop.error);
    else this.#end.resolve();
  }
}
