import type { Scope } from "../../contracts/context.ts";
import type { Expression } from "../../contracts/options.ts";
import type { Report } from "../../contracts/output.ts";
import { Batch } from "../../data/batch.ts";
import { show } from "../../data/json_write.ts";
import type { Value } from "../../data/value.ts";
import { compile, type Compiled } from "../../expr/compile.ts";
import { visitRows } from "../../expr/rows.ts";
import { fieldPath } from "../../expr/syntax.ts";
import { sourceColumns, withSourceColumns } from "../../sql/source_types.ts";
import { RecordError } from "../../util/errors.ts";
import { withNewKeys } from "./key_change.ts";

/** What the records of a batch are to write and to delete. Rows are numbered as in that batch. */
export interface SelectedRows {
  writes: Batch;
  deletes: Batch;
  /** For the deletes that are a change of the key: their rows with the new key. */
  rekeyed: Batch;
  /** The records that are in neither, since an expression failed. */
  rejects: Map<number, RecordError>;
  /** For the changes of a database: the columns of their table's key. */
  sourceKey: string[];
}

/** Applies the sink's options `delete` and `row`. */
export class RowSelector {
  readonly #delete?: Compiled;
  readonly #row?: Compiled;
  readonly #isUpsert: boolean;

  constructor(options: { upsert: boolean; delete?: Expression; row?: Expression }, scope: Scope) {
    this.#delete = options.delete && compile(options.delete, scope);
    this.#isUpsert = options.upsert;
    this.#row = options.row && compile(options.row, scope);
  }

  get onlyDeletes(): boolean {
    return this.#delete?.constant === true;
  }

  select(input: Batch, out: Report): SelectedRows {
    const rejects = new Map<number, RecordError>();
    // Failures are reported later, once the records before them have been written.
    const report: Report = {
      fail: (_, row, error) => rejects.getOrInsert(row, error),
      filtered() {},
      read: (field, wasPresent) => out.read(field, wasPresent),
    };
    const partition = this.#delete?.partition(input, report), none = Batch.of([], input.lineage);
    const columns = this.#row && sourceColumns(input, fieldPath(this.#row.node)?.[0] === "old" ? "old" : "new");
    const rowsOf = (records: Batch) =>
      this.#row ? withSourceColumns(objectsFrom(this.#row, records, report), columns!) : records;
    const key = columns?.size ? input.column("key").value(input.rows[0]) : null;
    const writes = partition?.unmatched() ?? input, deletes = partition?.matched ?? none;
    // Only an upsert can write the row that follows to the one that has been kept.
    const rekeyed = this.#isUpsert ? withNewKeys(deletes, !this.#row) : none;
    return {
      // The columns of a file that only deletes must not shape the table.
      writes: writes.size === 0 && input.size > 0 ? none : rowsOf(writes),
      deletes: deletes.size === 0 ? none : rowsOf(deletes),
      rekeyed: rekeyed.size === 0 ? none : rowsOf(rekeyed),
      rejects,
      sourceKey: key instanceof Map ? [...key.keys()] : [],
    };
  }
}

function objectsFrom(expression: Compiled, records: Batch, report: Report): Batch {
  const evaluate = expression.bind(records, report), objects = new Array<Value>(records.backing.rowCount).fill(null);
  const { rows } = visitRows(records, report, (row) => {
    const value = objects[row] = evaluate(row);
    if (value instanceof Map) return;
    const isTruncation = records.column("event").value(row) === "truncated";
    const fix = isTruncation
      ? '. A truncation has no row; to empty the table, add `truncate: event == "truncated"`'
      : "";
    throw new RecordError(`\`row\` must give an object, but gives ${show(value)}${fix}`);
  });
  return Batch.of(objects, records.lineage).select(rows);
}
