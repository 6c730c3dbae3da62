import { BATCH_ROWS } from "../data/batch.ts";
import type { Threads } from "./threads/pool.ts";
import type { Intake } from "./chunks.ts";
import type { Node } from "./node.ts";
import { partsOf, rowsOf } from "./slices.ts";

/** About how many records of one batch may fail. So few are dealt with before V8 would move them to its old heap. */
export const FAILED_AT_ONCE = 500;
const PARKED_AT_ONCE = 2000, STORED_PER_PAUSE = 4000;

/**
 * A record that fails or is parked takes far more memory than its row, and one block of input can hold half a million
 * rows. So while many are set aside, this sends blocks in parts, and has reading wait for the store.
 */
export class FailureThrottle {
  readonly #mostRows: number;
  #rows: number;
  #failed = 0;
  #storedAtPause = 0;

  /** `flush` resolves once all that was sent has left the pipeline. */
  constructor(readonly nodes: Node[], readonly flush?: () => Promise<void>) {
    const parks = nodes.some(({ can, step }) => can.parking && step.kind !== "source");
    this.#mostRows = parks ? PARKED_AT_ONCE : Infinity;
    this.#rows = Math.min(this.#mostRows, nodes.every(({ isStrict }) => isStrict) ? Infinity : BATCH_ROWS);
  }

  /** Another thread takes a block whole, so it gets none while the parts are small. */
  limit(threads: Threads): Threads {
    return {
      ...threads,
      count: this.#mostRows < BATCH_ROWS ? 1 : threads.count,
      isPaused: () => this.#rows < BATCH_ROWS,
    };
  }

  async admit(intake: Intake, send: (part: Intake) => Promise<void>): Promise<void> {
    for (const part of partsOf(intake, () => this.#rows)) {
      await send(part);
      const [failed, stored] = this.#counts();
      const fitting = failed > this.#failed ? rowsOf(part) * FAILED_AT_ONCE / (failed - this.#failed) : Infinity;
      this.#rows = Math.min(Math.max(Math.ceil(fitting), FAILED_AT_ONCE), 2 * this.#rows, this.#mostRows);
      this.#failed = failed;
      if (stored - this.#storedAtPause < STORED_PER_PAUSE) continue;
      this.#storedAtPause = stored;
      await this.flush?.();
    }
  }

  #counts(): [failed: number, stored: number] {
    const sum = (count: (node: Node) => number) => this.nodes.reduce((sum, node) => sum + count(node), 0);
    return [sum(({ counts }) => counts.failed), sum(({ counts }) => counts.parked + counts.deadLetters)];
  }
}
