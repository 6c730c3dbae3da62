import type { StepContext } from "../../../contracts/context.ts";
import type { MemoryLimits } from "../../../contracts/memory_limits.ts";
import { type Report, SILENT_REPORT } from "../../../contracts/output.ts";
import type { Batch } from "../../../data/batch.ts";
import { objectsOf, reportingOn } from "../../../expr/rows.ts";
import type { Selection } from "../../../expr/selector.ts";
import { Partitions } from "../partitions.ts";
import { PhaseRunner, type Progress } from "./phase.ts";
import type { Phase } from "./program.ts";

/** What a window computes. */
export interface WindowSpec {
  partitionBy: readonly Selection[];
  phases: readonly Phase[];
  limits: MemoryLimits;
}

/** Records in the window's order. `peers` is by row, and is needed for ranks. */
export interface OrderedBatch {
  batch: Batch;
  peers?: Float64Array;
}

/** Sets a window's fields on records that come in their order. */
export class WindowEvaluator {
  readonly #runners: PhaseRunner[];
  readonly #partitions: Partitions;

  constructor({ partitionBy, phases, limits }: WindowSpec, context: StepContext) {
    const layout = { numbers: 0, cells: 0 }, signature = phases.map(({ calls }) => calls.map(({ title }) => title));
    this.#runners = phases.map((phase) => new PhaseRunner(phase, layout, context, limits));
    this.#partitions = new Partitions({ by: partitionBy, layout, limits, signature }, context);
    this.#open();
  }

  /** Whether a record may cost as much as its whole frame. It then gets few at a time, so that a stop need not wait. */
  get isSlow(): boolean {
    return this.#runners.some(({ functions }) => functions.some(({ isSlow }) => isSlow));
  }

  get #parts(): PhaseRunner["parts"] {
    return this.#runners.flatMap(({ parts }) => parts);
  }

  restore(): void {
    this.#partitions.restore();
    this.#open();
  }

  save(): void {
    const parts = this.#parts;
    this.#partitions.save((id) => parts.forEach(({ reducer }) => reducer?.complete?.(id)));
  }

  /** Forgets the partitions, but not what previews have found. */
  rewind(): void {
    this.#partitions.clear();
    this.#open();
  }

  /**
   * Goes through all records once for each phase that needs later records. The earlier phases are applied again each
   * time, and their failures are left for `apply` to report.
   */
  async preview(pass: () => AsyncIterable<OrderedBatch>): Promise<void> {
    for (const [index, runner] of this.#runners.entries()) {
      if (!runner.functions.some(({ preview }) => preview)) continue;
      for await (const ordered of pass()) {
        runner.preview(this.#advance(ordered, this.#runners.slice(0, index), SILENT_REPORT), SILENT_REPORT);
        this.#checkMemory();
      }
      for (const each of runner.functions) each.endPreview?.();
      this.rewind();
    }
  }

  apply(ordered: OrderedBatch, report: Report): Pick<Progress, "batch" | "assigned"> {
    const progress = this.#advance(ordered, this.#runners, reportingOn(ordered.batch, report));
    this.#checkMemory();
    return progress;
  }

  #advance({ batch: input, peers }: OrderedBatch, runners: readonly PhaseRunner[], report: Report): Progress {
    const { batch, columns } = this.#partitions.readKeys(objectsOf(input, report), report);
    const { rows, arena, backing: { rowCount } } = batch, byIndex = this.#partitions.open(batch, columns);
    const ids = rows.length === rowCount ? byIndex : arena.int32(rowCount);
    if (ids !== byIndex) { for (let index = 0; index < rows.length; index++) ids[rows[index]] = byIndex[index]; }
    const progress: Progress = { batch, ids, peers, results: new Map(), assigned: [] };
    for (const runner of runners) runner.apply(progress, report);
    return progress;
  }

  #open(): void {
    for (const runner of this.#runners) runner.open(this.#partitions.table);
  }

  #checkMemory(): void {
    const also = { keyCount: 0, byteSize: 0 };
    for (const { reducer, byteSize = 0 } of this.#parts) {
      also.keyCount = Math.max(also.keyCount, reducer?.index?.size ?? 0);
      also.byteSize += byteSize + (reducer?.index?.byteSize ?? 0);
    }
    this.#partitions.checkMemory("or use fewer partitions or shorter frames", also);
  }
}
