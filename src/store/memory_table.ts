import { countWhile } from "../util/search.ts";
import type { Row, Rows, RowWrites } from "./backend.ts";

const MAX_RUN = 512;

/** Rows in memory. The ids are kept in short sorted runs, so that adding one moves few others. */
export class MemoryTable implements Rows {
  readonly #rows = new Map<string, Uint8Array>();
  /** In order, and none is empty. */
  readonly #runs: string[][] = [];

  get(ids: readonly string[]): Promise<(Uint8Array | undefined)[]> {
    return Promise.resolve(ids.map((id) => this.#rows.get(id)));
  }

  *scan(from: string, to: string, reverse = false): Generator<Row> {
    const step = reverse ? -1 : 1;
    for (let r = this.#runOf(reverse ? to : from); this.#runs[r]; r += step) {
      const run = this.#runs[r];
      for (let i = reverse ? placeOf(run, to) - 1 : placeOf(run, from); i >= 0 && i < run.length; i += step) {
        if (run[i] < from || run[i] >= to) return;
        yield [run[i], this.#rows.get(run[i])!];
      }
    }
  }

  write(writes: RowWrites): void {
    for (const [id, row] of writes) {
      if (row) {
        if (!this.#rows.has(id)) this.#addId(id);
        this.#rows.set(id, row);
      } else if (this.#rows.delete(id)) this.#removeId(id);
    }
  }

  #addId(id: string): void {
    if (this.#runs.length === 0) return void this.#runs.push([id]);
    const r = this.#runOf(id);
    const run = this.#runs[r];
    run.splice(placeOf(run, id), 0, id);
    if (run.length > MAX_RUN) this.#runs.splice(r + 1, 0, run.splice(MAX_RUN / 2));
  }

  #removeId(id: string): void {
    const r = this.#runOf(id);
    const run = this.#runs[r];
    run.splice(placeOf(run, id), 1);
    if (run.length === 0) this.#runs.splice(r, 1);
  }

  /** The last run that starts at or before `id`, or else the first. */
  #runOf(id: string): number {
    return Math.max(countWhile(this.#runs.length, (r) => this.#runs[r][0] <= id) - 1, 0);
  }
}

function placeOf(run: string[], id: string): number {
  return countWhile(run.length, (i) => run[i] < id);
}
