// The main thread's side of the threads that help it. worker.ts is their side.
import type { ThreadJob, ThreadResult, ThreadSetup } from "./worker.ts";

/** Whoever a helper works for at the moment. */
export interface HelperListener {
  /** Work is done, or the helper may have room for more. */
  onAnswer(): void;
  warn(message: string): void;
}

/** One worker thread, which answers its messages in order. */
export class Helper {
  /** It has been set up, and takes jobs. */
  isReady = false;
  /** Who waits for each answer. */
  readonly #waiting: ((result: ThreadResult) => void)[] = [];
  /** A result may outlive the feed that asked for it, so the slots belong to the thread and not to one setup. */
  readonly #freeSlots: number[] = [];
  #slotCount = 0;
  readonly #sent = new Int32Array(new SharedArrayBuffer(4));
  #received = 0;
  #listener?: HelperListener;

  constructor(readonly worker: Worker) {
    worker.onmessage = ({ data }: MessageEvent<ThreadResult>) => {
      this.isReady = true;
      this.#received++;
      this.#waiting.shift()?.(data);
      this.#listener?.onAnswer();
    };
    // The main thread does whatever a helper leaves undone, and reports what goes wrong there.
    worker.onerror = (event) => {
      event.preventDefault();
      this.#listener?.warn(`a helper thread has stopped, so the run goes on without it: ${event.message}`);
      this.close();
      this.#listener?.onAnswer();
    };
  }

  get jobCount(): number {
    return this.#waiting.length;
  }

  /** An answer is on its way. Deno delivers it only once this thread is idle, however often the event loop turns. */
  get hasMail(): boolean {
    return Atomics.load(this.#sent, 0) > this.#received;
  }

  setUp(setup: Omit<ThreadSetup, "sent">, listener: HelperListener): void {
    this.isReady = false;
    this.#listener = listener;
    this.worker.postMessage({ ...setup, sent: this.#sent } satisfies ThreadSetup);
  }

  /** Gives the function that frees the memory in which the result lies. */
  start(job: Omit<ThreadJob, "slot">, onResult: (result: ThreadResult) => void): () => void {
    const slot = this.#freeSlots.pop() ?? this.#slotCount++;
    this.worker.postMessage({ ...job, slot } satisfies ThreadJob);
    this.#waiting.push(onResult);
    return () => this.#freeSlots.push(slot);
  }

  close(): void {
    this.isReady = false;
    this.#received = Infinity;
    this.worker.onmessage = null;
    this.worker.terminate();
    for (const answer of this.#waiting.splice(0)) answer(null);
  }
}

/** The helpers of a run. A thread is slow to start, so one that a feed is done with waits for the next feed. */
export class Helpers {
  readonly #idle: Helper[] = [];
  #isClosed = false;

  /** `spawn` starts a worker that calls `serveThread`. */
  constructor(readonly spawn: () => Worker) {}

  take(): Helper {
    return this.#idle.pop() ?? new Helper(this.spawn());
  }

  /** One that is still busy is stopped, as nobody wants its results. */
  giveBack(helper: Helper): void {
    if (helper.isReady && helper.jobCount === 0 && !this.#isClosed) this.#idle.push(helper);
    else helper.close();
  }

  close(): void {
    this.#isClosed = true;
    for (const helper of this.#idle.splice(0)) helper.close();
  }
}
