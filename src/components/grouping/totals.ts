import type { EmitsBlocks, EventScoped } from "../../contracts/capabilities.ts";
import { Batch } from "../../data/batch.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { placeOf } from "../../data/lineage.ts";
import type { BlockSource } from "../../contracts/source.ts";
import type { Lifecycle, Operator, SplitOperator } from "../../contracts/step.ts";
import type { Output, Report } from "../../contracts/output.ts";
import { EMPTY_KEY } from "./group_table.ts";
import type { Groups } from "./groups.ts";
import type { PartialResult } from "./partial.ts";
import { placeAt, PlaceTracker } from "./places.ts";
import { resultBlocks } from "./result_blocks.ts";

const ADVICE = "or aggregate by window or by fewer fields";

/** Lays out the groups as records. */
type BlocksOf = (groups: Groups) => BlockSource;

/** An aggregate without a window: over the whole input. */
export function createTotals(groups: Groups, blocksOf?: BlocksOf): Operator | SplitOperator<PartialResult> {
  // A conflict arises only once the batch is gone, so it can end a run but can't be handled as its record's error.
  const isChecked = groups.mayFailRecords && !groups.context.isStrict;
  return isChecked ? new CheckedTotals(groups, blocksOf) : new SplitTotals(groups, blocksOf);
}

abstract class Totals implements Lifecycle, EventScoped, EmitsBlocks {
  readonly blockSource: BlockSource;

  constructor(readonly groups: Groups, blocksOf: BlocksOf = resultBlocks) {
    this.blockSource = blocksOf(groups);
  }

  open(): void {
    this.groups.restore(this.groups.context.state.takeBlobs());
  }

  save(): void {
    this.groups.save();
  }

  async endEvent(out: Output): Promise<void> {
    if (this.groups.table.count > 0) await this.#emit(out);
  }

  async end(out: Output): Promise<void> {
    this.openGrandTotal();
    await this.#emit(out);
  }

  /** Without `group_by` there is one result even for no records, as in SQL. */
  protected openGrandTotal(): void {
    const { spec, table } = this.groups;
    if (spec.groupBy.size === 0 && table.count === 0) table.touch(table.open(EMPTY_KEY, 0));
  }

  /** Adds the records one at a time, and leaves out those that conflict with their groups. */
  protected addEach(partial: PartialResult, count: number, refuse: (index: number, error: RecordError) => void): void {
    const { groups } = this;
    for (let index = 0; index < count; index++) {
      const error = groups.conflict(partial, index, partial.keys, index);
      if (error) refuse(index, error);
      else groups.add(partial, index, partial.keys, index);
    }
  }

  async #emit(out: Output): Promise<void> {
    await out.emitBlocks();
    this.groups.clear();
  }
}

class SplitTotals extends Totals implements SplitOperator<PartialResult> {
  readonly #tracker = new PlaceTracker(this.groups.spec.reductions);
  /** The first record that was seen to hold another kind of value than those before it. */
  #firstChange?: string;

  prepare(input: Batch, report: Report): PartialResult {
    const { batch, partial } = this.groups.reader.read(input, report);
    return { ...partial, places: this.#tracker.note(batch, partial) };
  }

  accept(partial: PartialResult, out: Output): void {
    const { places } = partial;
    this.openGrandTotal();
    if (places) {
      this.#firstChange ??= placeOf(placeAt(places, places.firstChange));
      this.addEach(partial, places.lines.length, (index, error) => {
        out.fail(Batch.of([null], () => placeAt(places, index)), 0, error);
      });
    } else this.#addAll(partial);
    this.groups.checkMemory(ADVICE);
  }

  /** The thread that prepared the batch may not have met the other kind of value. */
  #addAll(partial: PartialResult): void {
    try {
      this.groups.addAll(partial);
    } catch (error) {
      const where = this.#firstChange ? `. The kinds of value first differ at ${this.#firstChange}` : "";
      throw error instanceof RecordError ? new SoharaError(error.message + where) : error;
    }
  }
}

class CheckedTotals extends Totals implements Operator {
  readonly keepsNoBatch = true;

  process(input: Batch, out: Output): void {
    const { batch, partial } = this.groups.reader.read(input, out);
    this.openGrandTotal();
    this.addEach(partial, batch.size, (index, error) => out.fail(batch, batch.rows[index], error));
    this.groups.checkMemory(ADVICE);
  }
}

/** An aggregate without a window on input that never ends: each event is aggregated by itself. */
export class EventTotals extends CheckedTotals {
  override end(out: Output): Promise<void> {
    return this.endEvent(out);
  }
}
