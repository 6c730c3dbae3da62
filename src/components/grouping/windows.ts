import { heap } from "../../bytes/arena.ts";
import type { Batch } from "../../data/batch.ts";
import { type Column, ValueColumn } from "../../data/column.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { RecordError } from "../../util/errors.ts";
import type { Operator } from "../../contracts/step.ts";
import type { Output } from "../../contracts/output.ts";
import type { Value } from "../../data/value.ts";
import { type WatchedOutput, watchFailures } from "./failures.ts";
import { NumberedKey } from "./group_table.ts";
import { type AggregateSpec, Groups } from "./groups.ts";
import type { PartialResult } from "./partial.ts";
import { emitGroups } from "./results.ts";

/** In records or in milliseconds. A window starts at each multiple of `every`, which is at most `size`. */
export interface Span {
  size: number;
  every: number;
}

/** Overlapping windows multiply a batch, so closing and the memory limits are seen to after this many additions. */
const ADDITIONS_PER_SLICE = 65_536;

// A group's own numbers.
const START = 0, END = 1;

/** An aggregate with a group for each key and window. Records have a position: their number, or their time. */
export abstract class Windows implements Operator {
  readonly keepsNoBatch = true;
  protected readonly groups: Groups;
  readonly #key = new NumberedKey();
  readonly #mayConflict: boolean;

  constructor(spec: AggregateSpec, readonly span: Span, readonly context: StepContext) {
    this.groups = new Groups(spec, 2, context);
    this.#mayConflict = this.groups.mayConflict;
  }

  /** Adds the records to their windows, and emits the windows that this closes. */
  protected abstract take(batch: Batch, out: WatchedOutput): Promise<void>;

  /** How a position reads in a result. */
  protected abstract spell(position: number): Value;

  async process(batch: Batch, output: Output): Promise<void> {
    const out = watchFailures(output);
    const rowsPerSlice = Math.ceil(ADDITIONS_PER_SLICE * this.span.every / this.span.size);
    for (let start = 0; start < batch.size; start += rowsPerSlice) {
      await this.take(batch.slice(start, start + rowsPerSlice), out);
    }
  }

  save(): void {
    this.groups.save();
  }

  /** The start of the earliest window that covers a position. */
  protected firstStart(position: number): number {
    return (Math.floor((position - this.span.size) / this.span.every) + 1) * this.span.every;
  }

  protected startOf(id: number): number {
    return this.groups.table.number(START, id);
  }

  protected endOf(id: number): number {
    return this.groups.table.number(END, id);
  }

  /** Why a record can't join the windows that start from `first` to `position`, if there is a reason. */
  protected conflict(partial: PartialResult, index: number, first: number, position: number): RecordError | undefined {
    for (let start = first; this.#mayConflict && start <= position; start += this.span.every) {
      const error = this.groups.conflict(partial, index, this.#key.of(partial.keys, index, start), 0);
      if (error) return error;
    }
  }

  /** Adds a record to one window, and returns the group's id. */
  protected add(partial: PartialResult, index: number, start: number, end: number): number {
    const id = this.groups.add(partial, index, this.#key.of(partial.keys, index, start), 0);
    this.groups.table.numbers(START)[id] = start;
    this.groups.table.numbers(END)[id] = end;
    return id;
  }

  /** Emits the groups in this order and forgets them. */
  protected async emit(ids: Int32Array, out: Output): Promise<void> {
    await emitGroups(
      this.context,
      out,
      ids,
      (part) =>
        this.groups.columns(this.groups.labels(part, heap), this.groups.results(part, heap), [
          ["window_start", this.#spellAll(Array.from(part, (id) => this.startOf(id)))],
          ["window_end", this.#spellAll(Array.from(part, (id) => this.endOf(id)))],
        ]),
    );
    for (const id of ids) this.groups.table.remove(id);
    this.groups.compact();
  }

  #spellAll(positions: readonly number[]): Column {
    let spelt: Value = null;
    return new ValueColumn(
      positions.map((position, i) => position === positions[i - 1] ? spelt : spelt = this.spell(position)),
    );
  }
}
