import type { Batch } from "../../data/batch.ts";
import { type Bounds, ConstantColumn, GatheredColumn, NULL_COLUMN } from "../../data/column.ts";
import { firstRows } from "../../data/rows.ts";
import type { Value } from "../../data/value.ts";
import { type CsvColumn, typedCell } from "../../formats/csv/typing.ts";

/** What a `key=value` folder says of a file's records. It survives `structuredClone`, which a value need not. */
export interface FolderCell {
  column: CsvColumn & { name: string };
  text: string | null;
}

export function valueOf({ column, text }: FolderCell): Value {
  return text === null ? null : typedCell(text, column);
}

export class FolderColumn extends ConstantColumn {
  override get bounds(): Bounds {
    return { mayHaveNulls: this.constant === null, only: this.constant };
  }
}

/** Whether the file itself has the column. Among several CSV files, each gets the others' columns as `NULL_COLUMN`. */
export function hasOwn(batch: Batch, name: string): boolean {
  return batch.column(batch.match(name)) !== NULL_COLUMN;
}

/** A record that has such a field keeps it, since a folder's name may be a rougher form of it. */
export function withFolderColumns(batch: Batch, cells: readonly FolderCell[]): Batch {
  for (const cell of cells) {
    const name = batch.match(cell.column.name), column = new FolderColumn(valueOf(cell)), before = batch;
    if (!hasOwn(batch, name)) batch = batch.with(name, column);
    else if (!batch.backing.shapes.every((shape) => shape.has(name))) {
      const rows = firstRows(batch.backing.rowCount), parts = rows.map((row) => Number(before.shape(row).has(name)));
      batch = batch.with(name, new GatheredColumn([column, batch.column(name)], rows, parts));
    }
  }
  return batch;
}
