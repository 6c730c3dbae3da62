import type { EventScoped } from "../../contracts/capabilities.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { MemoryLimits } from "../../contracts/memory_limits.ts";
import type { Output } from "../../contracts/output.ts";
import type { Operator } from "../../contracts/step.ts";
import type { Batch } from "../../data/batch.ts";
import type { Selection } from "../../expr/selector.ts";
import { Partitions } from "./partitions.ts";

/** Passes the first records of each key. A key's one number counts them. */
export class LimitBy implements Operator, EventScoped {
  readonly keepsNoBatch = true;
  readonly #partitions: Partitions;

  constructor(readonly count: number, by: Selection[], limits: MemoryLimits, context: StepContext) {
    this.#partitions = new Partitions({ by, layout: { numbers: 1, cells: 0 }, limits }, context);
  }

  open(): void {
    this.#partitions.restore();
  }

  process(input: Batch, out: Output): Promise<void> {
    const partitions = this.#partitions, { batch, columns } = partitions.readKeys(input, out);
    const ids = partitions.open(batch, columns), counts = partitions.table.numbers(0);
    const { rows } = batch, kept = batch.arena.int32(rows.length);
    let size = 0;
    for (let index = 0; index < rows.length; index++) if (counts[ids[index]]++ < this.count) kept[size++] = rows[index];
    partitions.checkMemory("or limit by fewer fields");
    out.filtered(rows.length - size);
    return out.emit(batch.select(kept.subarray(0, size)));
  }

  save(): void {
    this.#partitions.save();
  }

  endEvent(): void {
    this.#partitions.clear();
  }
}
