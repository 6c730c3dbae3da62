import type { TableSchema } from "../../contracts/database.ts";
import type { Batch } from "../../data/batch.ts";
import { toJson } from "../../data/json_write.ts";
import type { RecordError } from "../../util/errors.ts";
import { MappedRows, type Write, type WriteRules } from "./mapped_rows.ts";
import type { SelectedRows } from "./row_selector.ts";
import type { ColumnMapping, FieldMapping } from "./schema_evolution.ts";
import { inGroups, withoutUndone } from "./write_order.ts";

/** Sorts the rows of a batch into those that can't be written, and statements for the rest. */
export class WritePlan {
  readonly #writes: MappedRows;
  readonly #deletes: MappedRows;
  readonly #rekeyed: MappedRows;
  readonly #schema: TableSchema;

  /** `keyFields` maps the fields of the rows that delete. */
  constructor(
    { writes, deletes, rekeyed }: SelectedRows,
    { schema, byField }: ColumnMapping,
    keyFields: Map<string, FieldMapping>,
    readonly rules: WriteRules,
  ) {
    this.#schema = schema;
    this.#writes = new MappedRows(writes, { schema, byField }, rules, false);
    this.#deletes = new MappedRows(deletes, { schema, byField: keyFields }, rules, true);
    this.#rekeyed = new MappedRows(rekeyed, { schema, byField: keyFields }, rules, true);
  }

  /** The rows that can't be written. */
  rejects(): Map<number, RecordError> {
    return new Map([...this.#writes.rejects(), ...this.#rekeyed.rejects(), ...this.#deletes.rejects()]);
  }

  /** Statements for these rows, with the same result as one for each row in order. */
  of({ rows }: Batch): Write[] {
    if (this.#rekeyed.batch.size === 0) return this.#grouped(rows);
    const rekeyed = new Set(this.#rekeyed.batch.rows), parts: Write[][] = [];
    let start = 0;
    // A change of a key concerns two keys, and any row that refers to it, so no record may pass it.
    rows.forEach((row, index) => {
      if (!rekeyed.has(row)) return;
      parts.push(this.#grouped(rows.subarray(start, index)), [this.#keyChange(row)]);
      start = index + 1;
    });
    return [...parts, this.#grouped(rows.subarray(start))].flat();
  }

  #keyChange(row: number): Write {
    const sides = [this.#deletes, this.#rekeyed];
    const [from, to] = sides.map((side) => side.statement(Int32Array.of(row), side.operation(row, false).kind).rowSet);
    const [before, after] = sides.map(({ batch }) => toJson(batch.record(row)));
    return { mode: "delete", rowSet: from, keyChange: { from, to: before === after ? undefined : to } };
  }

  #grouped(rows: Int32Array): Write[] {
    if (rows.length === 0) return [];
    const { isUpsert, tracksChanges, hasCondition } = this.rules, writes = this.#writes, deletes = this.#deletes;
    const hasDeletes = deletes.batch.size > 0, isKeyed = isUpsert || hasDeletes;
    const comparesRows = isKeyed && (tracksChanges || hasCondition);
    if (!hasDeletes && !comparesRows && writes.kinds.size === 1) return [writes.statement(rows, [...writes.kinds][0])];
    const deleted = new Set(deletes.batch.rows);
    let operations = Array.from(rows, (row) => (deleted.has(row) ? deletes : writes).operation(row, isKeyed));
    // New rows keep their order, which a serial column records. So do deletes that may cascade to other rows.
    const mayReorder = isUpsert && !(hasDeletes && this.#schema.refersToItself);
    if (hasDeletes && mayReorder && !tracksChanges) operations = withoutUndone(operations);
    return inGroups(operations, { mayReorder, mayRepeat: !(isKeyed && tracksChanges) }).map((
      { kind, isDelete, rows },
    ) => (isDelete ? deletes : writes).statement(Int32Array.from(rows), kind));
  }
}
