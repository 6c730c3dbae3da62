// What `sohara describe` shows to people.

import { toText } from "../../data/json_write.ts";
import type { Fields, Value } from "../../data/value.ts";
import type { ReadingFacts } from "../../formats/format.ts";
import { cut, printable, widthOf } from "../../formats/table/layout.ts";
import { terminalWidth } from "../../util/terminal.ts";
import { type Cell, formatTable } from "../table.ts";
import { formatCount, plural } from "../text.ts";

const BARS = "▁▂▃▄▅▆▇█", LONGEST_VALUE = 24, MOST_NAMED_FILES = 3, LEAST_ROOM = 24;

export function describeInWords(inputs: ReadingFacts[], records: number, columns: Fields[]): string[] {
  const size = `${plural(records, "record")}, ${plural(columns.length, "column")}`;
  return [...readingLines(inputs), size, ...columns.length > 0 ? ["", ...columnLines(columns)] : []];
}

/** One for all the files that were read alike. */
function readingLines(inputs: ReadingFacts[]): string[] {
  return Array.from(Map.groupBy(inputs, ({ file: _, ...facts }) => inWords(facts)), ([facts, alike]) => {
    const more = alike.length > MOST_NAMED_FILES ? ` and ${formatCount(alike.length - MOST_NAMED_FILES)} more` : "";
    return `${alike.slice(0, MOST_NAMED_FILES).map(({ file }) => file).join(", ")}${more}: ${facts}`;
  });
}

function inWords({ format, compression, encoding, ...rest }: ReadingFacts): string {
  const named = Object.entries(rest).map(([name, value]) =>
    `${name.replaceAll("_", " ")} ${/^\w+$/.test(String(value)) ? value : JSON.stringify(value)}`
  );
  return [format, compression === "none" ? undefined : compression, encoding, ...named].filter(Boolean).join(", ");
}

/** A table. On a terminal that is too narrow for it, the histograms and the commonest values get a second one. */
function columnLines(columns: Fields[]): string[] {
  const short = (value: Value | undefined, width = LONGEST_VALUE) => cut(printable(toText(value ?? null)), width);
  const figures: Cell[][] = [
    ["column", "type", "blanks", "distinct", "min", "max", "mean"],
    ...columns.map((column) => [
      short(column.get("column"), 2 * LONGEST_VALUE),
      typeOf(column),
      column.get("blanks") as number,
      column.get("distinct_is_exact")
        ? column.get("distinct") as number
        : `~${formatCount(column.get("distinct") as number)}`,
      short(column.get("min")),
      short(column.get("max")),
      short(rounded(column.get("mean")!)),
    ]),
  ];
  const spread: Cell[][] = [
    ["histogram", "commonest"],
    ...columns.map((column) => [
      sparkline(column.get("histogram") as Fields[] | null),
      (column.get("commonest") as Fields[]).filter((each) => each.get("count") !== 1).slice(0, 3).map((each) =>
        `${short(each.get("value"))} (${formatCount(each.get("count") as number)}${each.get("is_exact") ? "" : "+"})`
      ).join(", "),
    ]),
  ];
  const width = terminalWidth() ?? Infinity,
    withoutCommonest = formatTable(figures.map((row, i) => [...row, spread[i][0]]));
  const fits = withoutCommonest.every((line) => widthOf(line) + LEAST_ROOM <= width);
  const lines = fits
    ? formatTable(figures.map((row, i) => [...row, ...spread[i]]))
    : [...formatTable(figures), "", ...formatTable(spread.map((row, i) => [figures[i][0], ...row]))];
  return lines.map((line) => cut(line, width));
}

/** A mixed column has the count of each type but its commonest, as in `integer, 2 text`. */
function typeOf(column: Fields): string {
  if (column.get("type") !== "mixed") return column.get("type") as string;
  const types = [...column.get("types") as Map<string, number>];
  return types.map(([type, count], index) => index === 0 ? type : `${formatCount(count)} ${type}`).join(", ");
}

function rounded(mean: Value): Value {
  if (typeof mean !== "number") return mean;
  return Math.abs(mean) >= 1000 ? Math.round(10 * mean) / 10 : Number(mean.toPrecision(4));
}

/** Only an empty bin is blank. */
function sparkline(bins: Fields[] | null): string {
  const counts = bins?.map((bin) => bin.get("count") as number) ?? [], most = Math.max(...counts);
  return counts.map((count) => count === 0 ? " " : BARS[Math.ceil(BARS.length * count / most) - 1]).join("");
}
