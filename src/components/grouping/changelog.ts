import { ByteWriter } from "../../bytes/bytes.ts";
import { SoharaError } from "../../util/errors.ts";
import type { StepState } from "../../contracts/state.ts";
import { GroupTable, type Layout } from "./group_table.ts";

/** Opens every segment. */
const FORMAT_VERSION = 1;
const SEGMENT_BYTES = 2 ** 20;
/** What the store spends on a blob besides its bytes, so that a heap of tiny segments is rewritten too. */
const SEGMENT_OVERHEAD = 256;
/** A changelog below this size is not worth rewriting. */
const SMALL_JOURNAL = 16 * 1024;

/**
 * Keeps a `GroupTable` in a step's state, as blobs named `name/0`, `name/1` and so on. A commit appends the groups that
 * changed. Once most of the changelog is out of date it is written afresh, which costs no more than those appends did.
 */
export class Changelog {
  /** Replaced by `compact` and `clear`. */
  table: GroupTable;
  #segmentCount = 0;
  #byteSize = 0;
  #needsRewrite = true;

  constructor(readonly name: string, layout: Layout, readonly state: StepState) {
    this.table = new GroupTable(layout);
  }

  restore(blobs: ReadonlyMap<string, Uint8Array>): void {
    const entries = new ByteWriter();
    for (let segment; (segment = blobs.get(`${this.name}/${this.#segmentCount}`)); this.#segmentCount++) {
      if (segment[0] !== FORMAT_VERSION) {
        throw new SoharaError("this step's stored state was written by a newer version of Sohara. Upgrade to go on");
      }
      entries.at = 0;
      entries.append(segment.subarray(1));
      this.table.readEntries(entries);
      this.#byteSize += segment.length + SEGMENT_OVERHEAD;
    }
    if (this.#segmentCount === 0) return;
    this.#needsRewrite = false;
    this.table.tracksChanges = true;
    this.compact();
  }

  /** Gives back the memory of removed groups once there is enough of it. Ids change, but keep their order. */
  compact(): void {
    const old = this.table;
    if (!old.needsCompacting) return;
    this.#replaceTable();
    const entry = new ByteWriter();
    for (const id of old.ids()) {
      entry.at = 0;
      old.writeEntry(id, entry, true);
      this.table.readEntries(entry);
    }
    old.close();
  }

  clear(): void {
    this.table.close();
    this.#replaceTable();
  }

  /** `complete` is called with each group before it is written. */
  save(complete?: (id: number) => void): void {
    const changed = this.table.takeChanged();
    this.table.tracksChanges = true;
    if (!this.#needsRewrite && this.#byteSize < SMALL_JOURNAL + 2 * this.table.byteSize) {
      return this.#append(changed, false, complete);
    }
    while (this.#segmentCount > 0) this.state.setBlob(`${this.name}/${--this.#segmentCount}`, null);
    this.#byteSize = 0;
    this.#needsRewrite = false;
    this.#append(this.table.ids(), true, complete);
  }

  #replaceTable(): void {
    const { layout, tracksChanges } = this.table;
    this.table = Object.assign(new GroupTable(layout), { tracksChanges });
    this.#needsRewrite = true;
  }

  #append(ids: Int32Array, isWhole: boolean, complete?: (id: number) => void): void {
    if (complete) ids.forEach(complete);
    const out = new ByteWriter();
    for (let next = 0; next < ids.length; out.at = 0) {
      out.byte(FORMAT_VERSION);
      while (next < ids.length && out.at < SEGMENT_BYTES) this.table.writeEntry(ids[next++], out, isWhole);
      this.state.setBlob(`${this.name}/${this.#segmentCount++}`, out.written().slice());
      this.#byteSize += out.at + SEGMENT_OVERHEAD;
    }
  }
}
