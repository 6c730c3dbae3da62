import type { StepContext } from "../../contracts/context.ts";
import { checkMemory, type MemoryLimits } from "../../contracts/memory_limits.ts";
import type { Report } from "../../contracts/output.ts";
import type { Batch } from "../../data/batch.ts";
import type { Column } from "../../data/column.ts";
import { type Keys, keysOf } from "../../data/keys.ts";
import { readAll, type Selection, Selector } from "../../expr/selector.ts";
import { SoharaError } from "../../util/errors.ts";
import { Changelog } from "../grouping/changelog.ts";
import type { GroupTable, Layout } from "../grouping/group_table.ts";

const SIGNATURE = "#signature";

export interface PartitionSpec {
  /** With no keys, all records are one partition. */
  by: readonly Selection[];
  layout: Layout;
  limits: MemoryLimits;
  /** What else decides the meaning of the stored state. It is plain JSON. */
  signature?: unknown;
}

/** What a step remembers for each key. It is stored with every checkpoint. */
export class Partitions {
  readonly #selectors: Selector[];
  readonly #changelog: Changelog;

  constructor(readonly spec: PartitionSpec, readonly context: StepContext) {
    this.#selectors = spec.by.map((key) => new Selector(key, context.scope));
    this.#changelog = new Changelog("partitions", spec.layout, context.state);
  }

  /** `clear` replaces it. */
  get table(): GroupTable {
    return this.#changelog.table;
  }

  restore(): void {
    const { state } = this.context, blobs = state.takeBlobs("partitions/");
    const signature = JSON.stringify([this.spec.by.map(({ source }) => source), this.spec.signature]);
    if (blobs.size > 0 && state.get(SIGNATURE) !== signature) {
      throw new SoharaError(
        "this step has stored state that was made with other keys or functions. " +
          "Put its options back, or give the step a new id to start afresh",
      );
    }
    state.set(SIGNATURE, signature);
    this.#changelog.restore(blobs);
  }

  save(complete?: (id: number) => void): void {
    this.#changelog.save(complete);
  }

  clear(): void {
    if (this.table.count > 0) this.#changelog.clear();
  }

  /** Rows whose key fails are reported, and left out of the batch that comes back. */
  readKeys(batch: Batch, report: Report): { batch: Batch; columns: Column[] } {
    return readAll(this.#selectors, batch, report);
  }

  /** The id of each row's partition, by index into the rows. All of them count as changed. */
  open(batch: Batch, keys: readonly Column[]): Int32Array {
    const ids = batch.arena.int32(batch.size);
    if (this.#selectors.length > 0) ids.set(this.openAll(keysOf(batch, keys)));
    else if (batch.size > 0) ids.fill(this.openAll(keysOf(batch.slice(0, 1), keys))[0]);
    return ids;
  }

  /** Likewise for keys that have been made. The ids are good until the next call. */
  openAll(keys: Keys): Int32Array {
    const { table } = this, ids = table.openAll(keys);
    if (table.tracksChanges) { for (let index = 0; index < ids.length; index++) table.touch(ids[index]); }
    return ids;
  }

  /** `also` is what the step holds outside the table. */
  checkMemory(advice: string, also = { keyCount: 0, byteSize: 0 }): void {
    const { count, byteSize } = this.table;
    checkMemory(this.spec.limits, Math.max(count, also.keyCount), byteSize + also.byteSize, advice);
  }
}
