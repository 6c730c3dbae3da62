import type { StepState } from "../../contracts/state.ts";
import { Changelog } from "./changelog.ts";
import type { KeySpans } from "./group_table.ts";

// A group's numbers: a time that it has reached and when that record was stored, for its first and its latest such record.
// With the latest alone, a group that always has newer records would never move.
const FIRST_TIME = 0, FIRST_STORED = 1, TIME = 2, STORED = 3, NUMBERS = 4;

/**
 * The times that groups have reached in a partition which is read ahead of others. Those may still give earlier records of
 * the same groups, so a time moves a watermark only once all partitions have been read up to the record that had it.
 */
export class DeferredTimes {
  readonly #changelog: Changelog;

  constructor(state: StepState) {
    this.#changelog = new Changelog("deferred", { numbers: NUMBERS, cells: 0 }, state);
  }

  get isEmpty(): boolean {
    return this.#changelog.table.count === 0;
  }

  restore(blobs: ReadonlyMap<string, Uint8Array>): void {
    this.#changelog.restore(blobs);
  }

  save(): void {
    this.#changelog.save();
  }

  add(keys: KeySpans, index: number, time: number, storedAt: number): void {
    const { table } = this.#changelog, { nextId } = table, id = table.open(keys, index), isNew = id === nextId;
    table.numbers(TIME)[id] = isNew ? time : Math.max(table.number(TIME, id), time);
    table.numbers(STORED)[id] = isNew ? storedAt : Math.max(table.number(STORED, id), storedAt);
    if (isNew) this.#makeFirst(id);
    table.touch(id);
  }

  /** Hands over the times of the records that were stored before `storedUntil`, each with its group's key. */
  release(storedUntil: number, reach: (key: KeySpans, time: number) => void): void {
    const { table } = this.#changelog, bounds = new Uint32Array(2);
    for (const id of table.ids()) {
      if (table.number(FIRST_STORED, id) >= storedUntil) continue;
      const isLast = table.number(STORED, id) < storedUntil;
      bounds.set([table.keyStart(id), table.keyStart(id + 1)]);
      reach({ view: table.keyView, bounds }, table.number(isLast ? TIME : FIRST_TIME, id));
      if (isLast) table.remove(id);
      else {
        this.#makeFirst(id);
        table.touch(id);
      }
    }
    this.#changelog.compact();
  }

  #makeFirst(id: number): void {
    const { table } = this.#changelog;
    table.numbers(FIRST_TIME)[id] = table.number(TIME, id);
    table.numbers(FIRST_STORED)[id] = table.number(STORED, id);
  }
}
