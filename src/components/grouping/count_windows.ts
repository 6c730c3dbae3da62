import type { Batch } from "../../data/batch.ts";
import type { Output } from "../../contracts/output.ts";
import type { WatchedOutput } from "./failures.ts";
import { Changelog } from "./changelog.ts";
import { Windows } from "./windows.ts";

/** Windows over the records of each key, which are numbered from 0. A window ends behind its last record. */
export class CountWindows extends Windows {
  /** How many records each key has had. */
  readonly #counts = new Changelog("counts", { numbers: 1, cells: 0 }, this.context.state);

  open(): void {
    const blobs = this.context.state.takeBlobs();
    this.groups.restore(blobs);
    this.#counts.restore(blobs);
  }

  override save(): void {
    super.save();
    this.#counts.save();
  }

  /** Of a key's unfinished windows only the oldest leaves, and only if it has a record that no result has covered. */
  async end(out: Output): Promise<void> {
    const { size, every } = this.span;
    const hasUncovered = (id: number) => this.startOf(id) === 0 || this.endOf(id) > this.startOf(id) - every + size;
    await this.emit(this.groups.table.ids().filter(hasUncovered), out);
    this.groups.clear();
    this.#counts.clear();
  }

  protected async take(input: Batch, out: WatchedOutput): Promise<void> {
    const { batch, partial } = this.groups.reader.read(input, out);
    const { size, every } = this.span, counts = this.#counts.table;
    const full: number[] = [];
    for (let index = 0; index < batch.size && batch.rows[index] < out.fatalRow; index++) {
      // A key's first record has nothing to conflict with, so a record that fails never opens a count.
      const key = counts.open(partial.keys, index), position = counts.number(0, key);
      const first = Math.max(0, this.firstStart(position));
      const error = this.conflict(partial, index, first, position);
      if (error) {
        out.fail(batch, batch.rows[index], error);
        continue;
      }
      counts.numbers(0)[key]++;
      counts.touch(key);
      for (let start = first; start <= position; start += every) {
        const id = this.add(partial, index, start, position + 1);
        if (position + 1 === start + size) full.push(id);
      }
    }
    if (full.length > 0) await this.emit(Int32Array.from(full), out);
    this.groups.checkMemory("or use a window of time, which forgets idle keys", counts);
  }

  protected spell(position: number): number {
    return position;
  }
}
