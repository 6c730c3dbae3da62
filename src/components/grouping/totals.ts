import { Batch } from "../../core/batch.ts";
import type { StepContext } from "../../core/context.ts";
import { RecordError, SoharaError } from "../../core/errors.ts";
import { keysOf } from "../../core/key_table.ts";
import { countedLineage, placeOf } from "../../core/lineage.ts";
import type { Hooks, Operator, Output, Report, SplitOperator } from "../../core/step.ts";
import { isStrict } from "./failures.ts";
import { Groups, type Recipe } from "./groups.ts";
import type { Parcel } from "./parcel.ts";
import { placeAt, PlaceNoter } from "./places.ts";
import { emitGroups } from "./results.ts";

const ADVICE = "or aggregate by window or by fewer fields";

/** An aggregate without a window: over the whole input, or under `serve` over each event. */
export function createTotals(recipe: Recipe, context: StepContext): Operator | SplitOperator<Parcel> {
  const groups = new Groups(recipe, 0, context);
  const { step, host } = context;
  // An objection arises only once the batch is gone, so it can end a run but can't be handled as its record's error.
  const isChecked = host.mode === "serve" ? groups.mayObject : groups.mayBlame && !isStrict(step);
  return isChecked ? new CheckedTotals(groups) : new SplitTotals(groups);
}

abstract class Totals implements Hooks {
  constructor(readonly groups: Groups) {}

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
    if (this.groups.context.host.mode === "serve") return this.endEvent(out);
    this.openGrandTotal();
    await this.#emit(out);
  }

  /** Without `group_by` there is one result even for no records, as in SQL. */
  protected openGrandTotal(): void {
    const { recipe, table } = this.groups;
    if (recipe.groupBy.size === 0 && table.count === 0) table.touch(table.open(EMPTY_KEY, 0));
  }

  /** Adds the records one at a time, and leaves out those that their groups object to. */
  protected addEach(parcel: Parcel, count: number, refuse: (index: number, error: RecordError) => void): void {
    const { groups } = this;
    for (let index = 0; index < count; index++) {
      const error = groups.objection(parcel, index, parcel.keys, index);
      if (error) refuse(index, error);
      else groups.add(parcel, index, parcel.keys, index);
    }
  }

  async #emit(out: Output): Promise<void> {
    const { groups } = this;
    await emitGroups(groups.context, out, groups.table.ids(), (ids) => groups.columns(ids));
    groups.clear();
  }
}

class SplitTotals extends Totals implements SplitOperator<Parcel> {
  readonly #noter = new PlaceNoter(this.groups.recipe.reductions);
  /** The first record that was seen to hold another kind of value than those before it. */
  #oddOne?: string;

  prepare(input: Batch, report: Report): Parcel {
    const { batch, parcel } = this.groups.reader.read(input, report);
    return { ...parcel, places: this.#noter.note(batch, parcel) };
  }

  accept(parcel: Parcel, out: Output): void {
    const { places } = parcel;
    this.openGrandTotal();
    if (places) {
      this.#oddOne ??= placeOf(placeAt(places, places.oddOne));
      this.addEach(parcel, places.lines.length, (index, error) => {
        out.fail(Batch.of([null], () => placeAt(places, index)), 0, error);
      });
    } else this.#addAll(parcel);
    this.groups.checkMemory(ADVICE);
  }

  /** The thread that made the parcel may not have met the other kind of value. */
  #addAll(parcel: Parcel): void {
    try {
      this.groups.addAll(parcel);
    } catch (error) {
      const where = this.#oddOne ? `. The kinds of value first differ at ${this.#oddOne}` : "";
      throw error instanceof RecordError ? new SoharaError(error.message + where) : error;
    }
  }
}

class CheckedTotals extends Totals implements Operator {
  readonly keepsNoBatch = true;

  process(input: Batch, out: Output): void {
    const { batch, parcel } = this.groups.reader.read(input, out);
    this.openGrandTotal();
    this.addEach(parcel, batch.size, (index, error) => out.fail(batch, batch.rows[index], error));
    this.groups.checkMemory(ADVICE);
  }
}

/** The key of every record when there is no `group_by`. */
const EMPTY_KEY = keysOf(Batch.of([null], countedLineage("", 0, 0)), []);
