import { heap } from "../../../bytes/arena.ts";
import { ByteWriter } from "../../../bytes/bytes.ts";
import { type Batch, BATCH_ROWS } from "../../../data/batch.ts";
import { Kind } from "../../../data/cells.ts";
import type { Column } from "../../../data/column.ts";
import { hashed, joinKeys, kindsIn } from "../../../data/keys.ts";
import type { Lineage, Provenance } from "../../../data/lineage.ts";
import { hasBlankKey } from "../../../expr/selector.ts";
import { withScratch } from "../../../kernels/memory.ts";
import type { Branches } from "./branches.ts";
import { GroupIndex, NONE } from "./group_index.ts";
import { ABSENT, HAS_ORIGIN, HEAD, type JoinGroupTable, OPEN } from "./group_table.ts";

/** Puts each copy into its group: that of its own record, or with `on` that of its key. */
export class Matcher {
  /** With `on`: one record has come through two branches of the fork, with the same key, and they don't `selectRecords`. */
  carriesCopies = false;
  /** The groups that have a value for `on`. */
  readonly byKey: GroupIndex;
  /** By lineage and row: the group, plus one. Copies mostly keep their row numbers, and then need no hashing. */
  readonly #byRow = new Map<Lineage, Int32Array>();
  /** For copies with new row numbers. Groups are entered only when one of those comes, and are in it up to `#idsEnd`. */
  readonly #byId: GroupIndex;
  #idsEnd = 0;
  /** The ids of the current batch, once one of its rows has been looked up by id, and whether any row has metadata. */
  #batchIds?: { ids: Int32Array; hasMetadata: boolean };
  /** A number for each run and source, which keeps ids short. */
  readonly #series = new Map<string, number>();
  /** Where the last batch from the fork was put, while it is the last thing that came. */
  #lastOrigin?: { part: number; first: number };

  /** `run` is that of records which name none. */
  constructor(readonly table: JoinGroupTable, readonly run: string, readonly branches: Branches) {
    this.byKey = new GroupIndex(table);
    this.#byId = new GroupIndex(table);
  }

  /** Opens a group for each record that leaves the fork. */
  addOrigins(batch: Batch): void {
    const { table } = this, { rows, backing } = batch, last = this.#lastOrigin;
    // A `switch` gives one batch in several selections, whose rows are to leave in their old order.
    const isMore = last && table.parts[last.part].backing === backing &&
      !rows.some((row) => table.is(last.first + row, OPEN));
    const { part, first } = this.#lastOrigin = isMore
      ? last
      : { part: table.addPart(batch), first: table.reserve(backing.rowCount) };
    const groups = this.#groupsByRow(batch);
    for (let i = 0; i < rows.length; i++) {
      table.open(first + rows[i], part, rows[i], HAS_ORIGIN);
      groups[rows[i]] = first + rows[i] + 1;
    }
  }

  /** For a join without `on`. */
  addById(input: number, batch: Batch): void {
    const { table } = this, { rows } = batch, byRow = this.#byRow.get(batch.lineage);
    const mayBeOrigin = !byRow && isAsRead(batch);
    let part = ABSENT;
    this.#lastOrigin = this.#batchIds = undefined;
    for (let i = 0; i < rows.length; i++) {
      const row = rows[i], group = this.#ownGroup(input, batch, i, byRow);
      // A copy that was only sorted is still its origin, so its batch need not be kept, nor its fields compared.
      if (mayBeOrigin && group !== NONE && this.#hasOriginAsRead(group) && !this.#batchIds!.hasMetadata) {
        table.addCopy(group, input, table.part(group, HEAD), table.row(group, HEAD));
      } else {
        part ||= table.addPart(batch);
        table.addCopy(group === NONE ? this.#open(part, row) : group, input, part, row);
      }
    }
  }

  /** `columns` are the values of `on`. */
  addByKey(input: number, batch: Batch, columns: readonly Column[]): void {
    const { table, byKey } = this, { rows } = batch, byRow = this.#byRow.get(batch.lineage);
    const part = table.addPart(batch), keys = new Int32Array(rows.length), owns = new Int32Array(rows.length);
    const mayBeBlank = withScratch((scratch) => {
      const cells = columns.map((column) => column.cells(rows, scratch, "key"));
      byKey.keys.addAll(joinKeys(cells, rows.length, scratch), keys);
      return columns.filter((_, index) => kindsIn(cells[index]) !== 1 << Kind.NUMBER);
    });
    byKey.prefetch(keys);
    this.#lastOrigin = this.#batchIds = undefined;

    let keysAgree = true;
    for (let i = 0; i < rows.length; i++) {
      const own = owns[i] = this.branches.hasFork ? this.#ownGroup(input, batch, i, byRow) : NONE;
      const ownKey = own === NONE ? NONE : byKey.keyOf(own);
      if (ownKey === keys[i]) this.carriesCopies = !this.branches.selectRecords;
      else if (mayBeBlank.length > 0 && hasBlankKey(mayBeBlank, rows[i])) keys[i] = NONE;
      if (own !== NONE && table.count(own) > 0 && ownKey !== keys[i]) keysAgree = false;
    }
    // Where the branches carry copies, a record whose copy was filtered must not take that of another with its key.
    const prefersOwn = this.carriesCopies && keysAgree;
    for (let i = 0; i < rows.length; i++) {
      const row = rows[i], key = keys[i], own = owns[i] !== NONE && table.lacks(owns[i], input) ? owns[i] : NONE;
      const isOwnEmpty = own !== NONE && table.count(own) === 0;
      let group = prefersOwn ? own : NONE;
      if (group === NONE) group = key === NONE ? this.#unkeyedGroup(input, batch, i) : byKey.firstLacking(key, input);
      // That group's own copy is still to come.
      if (prefersOwn && group !== NONE && group !== own && table.isExpected(group, input)) group = NONE;
      if (group === NONE) group = isOwnEmpty ? own : this.#open(part, row);
      else if (group !== own && key !== NONE) {
        this.#mixIn(group, input, part, row);
        if (isOwnEmpty) table.close(own);
      }
      if (key !== NONE && table.count(group) === 0) byKey.add(key, group);
      table.addCopy(group, input, part, row);
    }
  }

  /** Notes that the input's branch keeps these copies, and will give them later. */
  expect(input: number, batch: Batch): void {
    const { table } = this, byRow = this.#byRow.get(batch.lineage);
    this.#batchIds = undefined;
    for (let i = 0; this.branches.hasFork && i < batch.size; i++) {
      let group = this.#ownGroup(input, batch, i, byRow);
      if (group === NONE) continue;
      // A record that passes the fork several times has as many groups.
      if (table.isExpected(group, input)) group = this.#ownGroup(input, batch, i);
      while (group !== NONE && (table.isExpected(group, input) || !table.lacks(group, input))) {
        group = this.#byId.next(group);
      }
      if (group !== NONE) table.expect(group, input);
    }
  }

  /** A barrier settles the groups that are there, so later records from the fork need new ones. */
  onBarrier(): void {
    this.#lastOrigin = undefined;
  }

  /** Follows a compaction of the table. */
  renumber(moved: Int32Array): void {
    const { table } = this;
    this.byKey.renumber(moved);
    this.#byId.clear();
    this.#idsEnd = 0;
    this.#byRow.clear();
    const byPart: Int32Array[] = [];
    for (let group = 0; group < table.end; group++) {
      const part = table.part(group, HEAD);
      (byPart[part] ??= this.#groupsByRow(table.parts[part]))[table.row(group, HEAD)] = group + 1;
    }
  }

  #open(part: number, row: number): number {
    const group = this.table.reserve(1);
    this.table.open(group, part, row, 0);
    return group;
  }

  /** A group of different records has no origin, and takes its provenance from that of its first input. */
  #mixIn(group: number, input: number, part: number, row: number): void {
    const { table } = this;
    table.dropOrigin(group);
    for (let earlier = 0; earlier < input; earlier++) if (table.part(group, earlier) !== ABSENT) return;
    table.point(group, HEAD, part, row);
  }

  #hasOriginAsRead(group: number): boolean {
    return this.table.is(group, HAS_ORIGIN) && isAsRead(this.table.parts[this.table.part(group, HEAD)]);
  }

  #groupsByRow({ lineage, backing }: Batch): Int32Array {
    return this.#byRow.getOrInsertComputed(lineage, () => new Int32Array(backing.rowCount));
  }

  /** The group of the record at this index of the batch, if that can take a copy from this input. */
  #ownGroup(input: number, batch: Batch, index: number, byRow?: Int32Array): number {
    const group = byRow ? byRow[batch.rows[index]] - 1 : NONE;
    if (group !== NONE && this.table.lacks(group, input)) return group;
    if (!this.#batchIds) {
      this.#indexById();
      this.#batchIds = this.#idsOf(batch.rows, batch.lineage);
      this.#byId.prefetch(this.#batchIds.ids);
    }
    return this.#byId.firstLacking(this.#batchIds.ids[index], input);
  }

  /** A blank key matches only the record's own copies, and of those only the ones whose key is blank too. */
  #unkeyedGroup(input: number, batch: Batch, index: number): number {
    const fits = (group: number) => this.table.lacks(group, input) && this.byKey.keyOf(group) === NONE;
    let group = this.#ownGroup(input, batch, index, this.#byRow.get(batch.lineage));
    if (group === NONE || fits(group)) return group;
    for (group = this.#ownGroup(input, batch, index); group !== NONE && !fits(group);) group = this.#byId.next(group);
    return group;
  }

  #indexById(): void {
    const { table } = this;
    while (this.#idsEnd < table.end) {
      const groups: number[] = [];
      for (; this.#idsEnd < table.end && groups.length < BATCH_ROWS; this.#idsEnd++) {
        const group = this.#idsEnd;
        if (table.is(group, OPEN) && (this.branches.hasFork || this.byKey.keyOf(group) === NONE)) groups.push(group);
      }
      const { ids } = this.#idsOf(Int32Array.from(groups), (group) => table.provenance(group));
      for (let i = 0; i < ids.length; i++) this.#byId.add(ids[i], groups[i]);
    }
  }

  /** The rows' keys in `#byId`. They include the run, since groups may outlive one and the next has the same positions. */
  #idsOf(rows: Int32Array, lineage: Lineage): { ids: Int32Array; hasMetadata: boolean } {
    const out = new ByteWriter(12 * rows.length), bounds = new Uint32Array(rows.length + 1);
    let last: Provenance | undefined, series = 0, hasMetadata = false;
    for (let i = 0; i < rows.length; i++) {
      const record = lineage(rows[i]), { run, source, position, path } = record;
      if (source !== last?.source || run !== last.run) {
        series = this.#series.getOrInsert(`${run ?? this.run} ${source}`, this.#series.size);
        last = record;
      }
      out.reserve(12);
      out.view.setInt32(out.at, series, true);
      out.view.setFloat64(out.at + 4, typeof position === "number" ? position : -1);
      out.at += 12;
      if (path?.length || typeof position === "string") out.text(`${position}/${path?.join("/") ?? ""}`);
      bounds[i + 1] = out.at;
      hasMetadata ||= !!record.metadata;
    }
    const ids = new Int32Array(rows.length);
    this.#byId.keys.addAll(hashed(out.view, bounds, rows.length, heap), ids);
    return { ids, hasMetadata };
  }
}

function isAsRead({ backing }: Batch): boolean {
  return !backing.isEdited && !!backing.csv;
}
