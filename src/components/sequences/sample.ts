import type { StepContext } from "../../contracts/context.ts";
import { type MemoryLimits, memoryOptions } from "../../contracts/memory_limits.ts";
import { opt } from "../../contracts/options.ts";
import type { Output } from "../../contracts/output.ts";
import type { Operator } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import type { Batch } from "../../data/batch.ts";
import { keyOption, type Selection } from "../../expr/selector.ts";
import { pack } from "../../formats/packed/pack.ts";
import { SoharaError } from "../../util/errors.ts";
import { mix } from "../../util/hash.ts";
import { fieldUseOf } from "../../expr/field_use.ts";
import { Reservoir } from "./reservoir.ts";

export default defineStep({
  kind: "transform",
  type: "sample",
  main: "count",
  summary: "Passes records that are chosen at random, in their order.",
  details: "With `count` they leave when the input ends, or under `serve` when the event does. With `fraction` the " +
    "step streams. The choice depends only on the seed and on how many records came before.",
  example: "{ type: sample, count: 100, seed: 1 }",
  options: {
    count: opt.number("How many records pass. Each has the same chance.", { min: 0 }).optional().refine(wholeCount),
    fraction: opt.number("In place of `count`: each record's chance to pass.", { min: 0, max: 1 }).optional(),
    by: opt.list(keyOption(), "Pass `count` records for each value of these fields, patterns or expressions.")
      .optional(),
    seed: opt.integer("The same seed picks the same records of an input. Default: a new one each time.").optional(),
    ...memoryOptions,
  },
  check({ count, fraction, by }) {
    if ((count === undefined) === (fraction === undefined)) {
      throw new SoharaError('a sample takes either "count", such as 100, or "fraction", such as 0.01');
    }
    if (by && !count) throw new SoharaError('"by" needs "count". A fraction gives every group the same chance already');
  },
  fieldUse: ({ by = [] }, step) => fieldUseOf(step, by),
  isStateless: ({ count, seed }) => count !== undefined || seed === undefined,
  needsWholeRun: ({ count, seed }) => count !== undefined || seed !== undefined,
  create({ count, fraction, by = [], seed, ...limits }, context) {
    if (count === undefined) return passFraction(fraction!, randomOf(seed), context);
    return new Sample(count, randomOf(seed), by, limits, context);
  },
});

/** Vitter's algorithm R: a record takes the place of an earlier one with the chance that it belongs in the sample. */
class Sample extends Reservoir implements Operator {
  readonly keepsNoBatch = true;

  constructor(
    count: number,
    readonly random: (ordinal: number) => number,
    by: Selection[],
    limits: MemoryLimits,
    context: StepContext,
  ) {
    super(count, by, limits, context);
  }

  process(input: Batch, out: Output): void {
    const { batch, columns } = this.partitions.readKeys(input, out), { rows, arena } = batch;
    const ids = this.partitions.open(batch, columns),
      counts = this.partitions.table.numbers(0),
      first = this.advance(rows.length);
    const chosen = arena.int32(rows.length), slots = arena.int32(rows.length), ordinals = arena.float64(rows.length);
    let size = 0;
    for (let index = 0; index < rows.length; index++) {
      const place = counts[ids[index]]++,
        slot = place < this.count ? place : Math.floor(this.random(first + index) * (place + 1));
      if (slot >= this.count) continue;
      ids[size] = ids[index];
      slots[size] = slot;
      ordinals[size] = first + index;
      chosen[size++] = rows[index];
    }
    const packed = pack(batch.select(chosen.subarray(0, size)));
    this.hold(packed, { ids: ids.subarray(0, size), slots, ordinals }, rows.length, out);
  }
}

function wholeCount(count: number): number {
  if (Number.isInteger(count) && count > 0) return count;
  throw new SoharaError("it must be a whole number from 1. For a share of the records, write { fraction: 0.1 }");
}

/** In the step's state: how many records it has had. */
const SEEN = "#seen";

function passFraction(fraction: number, random: (ordinal: number) => number, { state }: StepContext): Operator {
  return {
    keepsNoBatch: true,
    process(batch, out) {
      let ordinal = state.get(SEEN) as number ?? 0;
      const kept = batch.where(() => random(ordinal++) < fraction);
      state.set(SEEN, ordinal);
      out.filtered(batch.size - kept.size);
      return out.emit(kept);
    },
  };
}

const WORD = 2 ** 32;

/** Gives a record a number from 0 up to 1. With a seed it is a hash of the ordinal, so a resumed run needs only that. */
function randomOf(seed?: number): (ordinal: number) => number {
  if (seed === undefined) return () => Math.random();
  const key = mix(mix(seed / WORD | 0) + seed + 0x9e3779b9 | 0);
  return (ordinal) => {
    const high = mix(mix(ordinal ^ key) + key + (ordinal / WORD | 0) | 0), low = mix(high + ordinal | 0);
    return ((high >>> 0) + (low >>> 11) / 2 ** 21) / WORD;
  };
}
