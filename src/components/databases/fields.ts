import type { Batch } from "../../data/batch.ts";
import { SoharaError } from "../../util/errors.ts";
import type { Shape } from "../../data/shape.ts";
import { didYouMean } from "../../util/suggest.ts";

/** The shapes that the batch's rows have. Fixed columns count even where there is no row. */
export function shapesOf(batch: Batch): Shape[] {
  const { shapes, shapeOf, hasFixedColumns } = batch.backing;
  if (!shapeOf) return batch.size > 0 || hasFixedColumns ? [...shapes] : [];
  return [...new Set(Array.from(batch.rows, (row) => batch.shape(row)))];
}

export function fieldsOf(batch: Batch): string[] {
  return [...new Set(shapesOf(batch).flatMap(({ names }) => names))];
}

/** The one of `names` that `name` means: itself, or else the only one that differs just in letter case. */
export function matchName(name: string, names: readonly string[]): string | undefined {
  if (names.includes(name)) return name;
  const alike = names.filter((each) => each.toLowerCase() === name.toLowerCase());
  return alike.length === 1 ? alike[0] : undefined;
}

/** The columns that the option `key` means. */
export function keyAmong(key: readonly string[], columns: readonly string[]): string[] {
  return key.map((name) => {
    const column = matchName(name, columns);
    if (column !== undefined) return column;
    throw new SoharaError(`\`key\` names "${name}", but there is no such column.${didYouMean(name, columns)}`);
  });
}
