// What a workbook knows of its totals, beyond what their text shows. Their stored numbers may be stale or 0, or count only
// the rows that a filter shows, so they need not add up.
import { totalLabelOf } from "../csv/wording.ts";
import { columnLetters, parseRange, type Range } from "./range.ts";
import type { Sheet } from "./workbook.ts";
import { parsePart } from "./xml.ts";

const SUM_OF_COLUMN = /^(?:_xlfn\.)?(?:SUM|SUBTOTAL|AGGREGATE)\((?:\d+, ?)*\$?([A-Z]+)\$?\d+:\$?\1\$?(\d+)\)$/;

/** By their rows, the cells that the sheet's tables declare as their totals. */
export async function declaredTotals(sheet: Sheet): Promise<Map<number, Range[]>> {
  const totals = new Map<number, Range[]>();
  for (const part of await sheet.tables()) {
    await parsePart(part, {
      open(tag, attributes) {
        if (tag !== "table") return;
        const { ref = "", totalsRowCount = "0" } = attributes();
        if (totalsRowCount === "0" || !/^[A-Z]+\d+:[A-Z]+\d+$/.test(ref)) return;
        const range = parseRange(ref);
        totals.getOrInsert(range.bottom, []).push(range);
      },
    });
  }
  return totals;
}

/** Whether a cell's formula does nothing but add up cells above it. */
export function sumsCellsAbove(formula: string, row: number, column: number): boolean {
  const [, letters, bottom] = SUM_OF_COLUMN.exec(formula) ?? [];
  return letters !== undefined && letters === columnLetters(column) && Number(bottom) < row;
}

/** A label further along the line may belong to a small table beside the records. */
export function beginsWithTotalLabel(line: string): boolean {
  return !!totalLabelOf(/^\t*"([^"]*)"/.exec(line)?.[1].trim() ?? "");
}
