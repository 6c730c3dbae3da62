import type { SampledRow } from "./sample.ts";
import { isFigure } from "./wording.ts";
import type { Title } from "./title.ts";

/** The upper row of a merged header goes with the title. Its names count where the lower row has none. */
export function withUpperHeader(title: Title, rows: SampledRow[]): Title {
  const isMerged = title.otherHeaderRow === undefined && isMergedHeader(rows.slice(title.rowCount));
  return isMerged ? { rowCount: title.rowCount + 1 } : title;
}

/**
 * Whether two rows are one header whose cells were merged, as `Name,Address,,Age` is with `,Street,City,`. A merged cell
 * has its text at its top left, so the lower row is filled just under the names that span several columns.
 */
function isMergedHeader([upper, lower, ...body]: SampledRow[]): boolean {
  if (body.length === 0 || lower.followsBlank || upper.width !== lower.width) return false;
  const used = [...upper.cells.keys()].filter((column) => upper.cells[column] || lower.cells[column]);
  const isSpanned = (column: number) => !upper.cells[column] || (!!lower.cells[column + 1] && !upper.cells[column + 1]);
  const hasItsShape = ({ cells }: SampledRow) => used.every((column) => !!cells[column] === isSpanned(column));
  return !!upper.cells[used[0]] && lower.filled > 1 && lower.filled < used.length && hasItsShape(lower) &&
    !body.some(hasItsShape) && lower.cells.every((cell) => !isFigure(cell) || /^\d{4}$/.test(cell));
}
