import stringWidth from "string-width";
import { escapeControls } from "./terminal.ts";
import { formatCount } from "./text.ts";

export type Cell = string | number;

/** Lines of aligned columns. A column that holds a number is set to the right. */
export function formatTable(rows: readonly (readonly Cell[])[]): string[] {
  const texts = rows.map((row) => row.map(cellText));
  const columns = (rows[0] ?? []).map((_, column) => ({
    width: texts.reduce((widest, row) => Math.max(widest, stringWidth(row[column])), 0),
    isNumeric: rows.some((row) => typeof row[column] === "number"),
  }));
  return texts.map((row) =>
    row.map((text, column) => {
      const { width, isNumeric } = columns[column];
      const padding = " ".repeat(width - stringWidth(text));
      return isNumeric ? padding + text : text + padding;
    }).join("  ").trimEnd()
  );
}

function cellText(cell: Cell): string {
  return typeof cell === "number" ? formatCount(cell) : escapeControls(cell).replace(/[\t\n]/g, " ");
}
