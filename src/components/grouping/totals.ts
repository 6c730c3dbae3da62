import { Batch } from "../../core/batch.ts";
import type { StepContext } from "../../core/context.ts";
import { RecordError, SoharaError } from "../../core/errors.ts";
import { keysOf } from "../../core/key_table.ts";
import { countedLineage } from "../../core/lineage.ts";
import type { Hooks, Operator, Output, Report, SplitOperator } from "../../core/step.ts";
import { isStrict } from "./failures.ts";
import { Groups, type Recipe } from "./groups.ts";
import type { Parcel } from "./parcel.ts";
import { emitGroups } from "./results.ts";

const ADVICE = "or aggregate by window or by fewer fields";

/** An aggregate without a window: over the whole input, or under `serve` over each event. */
export function createTotals(recipe: Recipe, context: StepContext): Operator | SplitOperator<Parcel> {
  const groups = new Groups(recipe, 0, context);
  const { step, host } = context;
  // An objection arises only once the batch is gone, so it can end a run but can't be handled as its record's error.
  const outlivesErrors = host.mode === "serve" || !isStrict(step);
  return groups.mayObject && outlivesErrors ? new CheckedTotals(groups) : new SplitTotals(groups);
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

  async #emit(out: Output): Promise<void> {
    const { groups } = this;
    await emitGroups(groups.context, out, groups.table.ids(), (ids) => groups.columns(ids));
    groups.clear();
  }
}

class SplitTotals extends Totals implements SplitOperator<Parcel> {
  prepare(batch: Batch, report: Report): Parcel {
    return this.groups.reader.read(batch, report).parcel;
  }

  accept(parcel: Parcel): void {
    this.openGrandTotal();
    try {
      this.groups.addAll(parcel);
    } catch (error) {
      throw error instanceof RecordError ? new SoharaError(error.message) : error;
    }
    this.groups.checkMemory(ADVICE);
  }
}

class CheckedTotals extends Totals implements Operator {
  process(input: Batch, out: Output): void {
    const { groups } = this;
    const { batch, parcel } = groups.reader.read(input, out);
    this.openGrandTotal();
    for (let index = 0; index < batch.size; index++) {
      const error = groups.objection(parcel, index, parcel.keys, index);
      if (error) out.fail(batch, batch.rows[index], error);
      else groups.add(parcel, index, parcel.keys, index);
    }
    groups.checkMemory(ADVICE);
  }
}

/** The key of every record when there is no `group_by`. */
const EMPTY_KEY = keysOf(Batch.of([null], countedLineage("", 0, 0)), []);
