import { memoryOptions } from "../../contracts/memory_limits.ts";
import { opt } from "../../contracts/options.ts";
import type { Output, Report } from "../../contracts/output.ts";
import type { SplitOperator } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import type { Batch } from "../../data/batch.ts";
import { numberKeys } from "../../data/key_table.ts";
import { type Keys, keysOf } from "../../data/keys.ts";
import { keyOption } from "../../expr/selector.ts";
import { pack, type Packed } from "../../formats/packed/pack.ts";
import { fieldUseOf } from "../../expr/field_use.ts";
import { Reservoir } from "./reservoir.ts";

export default defineStep({
  kind: "transform",
  type: "tail",
  main: "count",
  summary: "Passes the last records, in their order.",
  details: "They leave when the input ends, or under `serve` when the event does.",
  example: "tail: 10",
  options: {
    count: opt.integer("How many records pass.", { min: 1 }),
    by: opt.list(keyOption(), "Pass so many for each value of these fields, patterns or expressions.").optional(),
    ...memoryOptions,
  },
  fieldUse: ({ by = [] }, step) => fieldUseOf(step, by),
  isStateless: true,
  needsWholeRun: true,
  create: ({ count, by = [], ...limits }, context) => new Tail(count, by, limits, context),
});

/** The last records of each key in a batch, and how many the batch had. */
interface Candidates extends Packed {
  keys: Keys;
  offered: number;
}

/** A partition's records take its slots in turn. */
class Tail extends Reservoir implements SplitOperator<Candidates> {
  prepare(input: Batch, report: Report): Candidates {
    const { batch, columns } = this.partitions.readKeys(input, report);
    const last = columns.length === 0
      ? batch.slice(-this.count)
      : lastOfEach(batch, keysOf(batch, columns), this.count);
    return { ...pack(last), keys: keysOf(last, columns), offered: batch.size };
  }

  accept(candidates: Candidates, out: Output): void {
    const ids = this.partitions.openAll(candidates.keys), counts = this.partitions.table.numbers(0);
    const slots = new Int32Array(ids.length), ordinals = new Float64Array(ids.length), first = this.advance(ids.length);
    for (let index = 0; index < ids.length; index++) {
      const slot = slots[index] = counts[ids[index]];
      counts[ids[index]] = slot + 1 < this.count ? slot + 1 : 0;
      ordinals[index] = first + index;
    }
    this.hold(candidates, { ids, slots, ordinals }, candidates.offered, out);
  }
}

function lastOfEach(batch: Batch, keys: Keys, count: number): Batch {
  const { rows, arena } = batch, ids = arena.int32(rows.length), kept = arena.int32(rows.length);
  const seen = new Int32Array(numberKeys(keys, ids));
  let start = rows.length;
  for (let index = rows.length - 1; index >= 0; index--) if (seen[ids[index]]++ < count) kept[--start] = rows[index];
  return batch.select(kept.subarray(start));
}
