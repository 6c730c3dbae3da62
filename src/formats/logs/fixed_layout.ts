// Where the columns of a fixed-width input lie, and what they are called.
import { show } from "../../data/json_write.ts";
import { countByte } from "../../kernels/search.ts";
import { SoharaError } from "../../util/errors.ts";
import { looseName } from "../../util/suggest.ts";
import { describeColumns } from "../csv/columns.ts";
import { type Chunk, newlineOf, type Skipped } from "../format.ts";
import type { ReadOptions } from "../options.ts";
import type { Bounds } from "./grammar.ts";
import { textsOf } from "./lines.ts";
import type { TableLayout } from "./table.ts";

/** The places between two columns, from the first up to the last. If those are the same, a column ends just there. */
type Gap = [first: number, last: number];

export interface FixedLayout extends TableLayout {
  /** Behind each column. Unless the options gave the widths, the last has none, and takes the rest of the line. */
  gaps: Gap[];
  header?: string;
  /** A `|` stands at the start of each column but the first, as psql writes it. */
  hasBars?: boolean;
}

/** A line such as `----- ---` under a header. */
export const RULER = /^[ +]*(--|==)[-=+ ]*$/;

/** How database shells end a result, as in `(2 rows affected)`. */
export const ROW_COUNT = /^(\(\d+ (rows?|row\(s\))( affected)?\)|\d+ (rows?|record\(s\)) selected\.)$/;

/** A header is looked for in so many lines. */
const MOST_TITLE_LINES = 10;

export function layOutColumns(
  chunk: Chunk,
  bounds: Bounds,
  options: ReadOptions,
): { layout: FixedLayout; taken: number; skipped: Skipped[] } {
  if (options.multiline) throw new SoharaError("fixed-width records have one line each; leave out `multiline`");
  const { widths } = options, given = widths instanceof Map ? [...widths.keys()] : options.columns;
  const lines = textsOf(chunk, bounds).map((line) => line.replace(/^\f/, "").trimEnd());
  const hasHeader = options.header ?? !given, top = titleLength(chunk, bounds, lines, hasHeader, options);
  const [first = "", ...below] = lines.slice(top), ruler = RULER.test(below[0] ?? "") ? below[0] : undefined;
  const bars = widths ? undefined : barsIn(first, ruler);
  const gaps = widths ? gapsBehind([...widths.values()]) : bars ?? gapsIn(first, ruler, below, hasHeader);

  const characters = Array.from(first), ends = [...gaps.map(([, last]) => last), ...widths ? [] : [Infinity]];
  const cells = ends.map((end, index) =>
    characters.slice(index === 0 ? 0 : ends[index - 1] + +!!bars, end).join("").trim()
  );
  if (!widths && first && (cells.length === 1 || (hasHeader && cells.some((name) => name.includes("  "))))) {
    if (!chunk.isLast && below.length === 0) return { layout: { columns: [], gaps }, taken: lines.length, skipped: [] };
    throw new SoharaError(
      "the columns can't be told apart by the spaces that all lines share. Set `widths`, as in [8, 20, 6], " +
        "`skip_rows` if a title stands above the header, or a `pattern` if long values shift the others, as in `ps`",
    );
  }
  if (given && first && given.length !== cells.length) {
    throw new SoharaError(`\`columns\` has ${given.length} names, but the lines have ${cells.length} columns`);
  }
  const isHeader = options.header ??
    (!given || given.every((name, i) => looseName(name) === looseName(cells[i] ?? "")));
  const names = given ?? (first ? cells.map((cell) => isHeader ? cell : "") : []);
  const layout = {
    columns: describeColumns(names, [], options, false),
    gaps,
    hasBars: !!bars,
    header: isHeader ? first.trim() : undefined,
  };
  const isNoted = top > 0 && options.skip_rows === undefined;
  const skipped = isNoted ? [{ start: bounds[0], what: `the title ${show(lines[0].trim())}` }] : [];
  return { layout, taken: top + (isHeader ? 1 + +!!ruler : 0), skipped };
}

/** How many lines with text stand above the header: those above the one with a ruler under it, or above a blank line. */
function titleLength(chunk: Chunk, bounds: Bounds, lines: string[], hasHeader: boolean, options: ReadOptions): number {
  const newline = newlineOf(chunk), between = (from: number, to: number) => countByte(chunk.bytes, from, to, newline);
  if (options.skip_rows !== undefined) {
    let index = 0, above = between(chunk.start, bounds[0] ?? chunk.start);
    while (above < options.skip_rows && ++index < lines.length) {
      above += between(bounds[2 * index - 2], bounds[2 * index]);
    }
    return index;
  }
  if (!hasHeader) return 0;
  const opening = lines.slice(0, MOST_TITLE_LINES), hasColumns = (line: string) => /\S {2,}\S/.test(line);
  const isTitle = (count: number) => !opening.slice(0, count).some((line) => hasColumns(line) && !RULER.test(line));
  const ruled = opening.findIndex((line, index) =>
    !RULER.test(line) && hasColumns(line) && RULER.test(lines[index + 1] ?? "")
  );
  if (ruled > 0 && isTitle(ruled)) return ruled;
  const apart = opening.findIndex((_, index) => index > 0 && between(bounds[2 * index - 1], bounds[2 * index]) > 1);
  return apart > 0 && isTitle(apart) && hasColumns(lines[apart]) ? apart : 0;
}

function gapsBehind(widths: number[]): Gap[] {
  let end = 0;
  return widths.map((width) => [end += width, end]);
}

/** The places at which the ruler has a `+` and the header a `|`, if those part the columns. */
function barsIn(header: string, ruler = ""): Gap[] | undefined {
  if (!/^-+(\+-+)+$/.test(ruler)) return undefined;
  const characters = Array.from(header), bars = Array.from(ruler.matchAll(/\+/g), ({ index }): Gap => [index, index]);
  return bars.every(([place]) => characters[place] === "|") ? bars : undefined;
}

/** The gaps in the ruler if it has some, and else the places that are blank in every line. */
function gapsIn(first: string, ruler: string | undefined, below: string[], hasHeader: boolean): Gap[] {
  const runsOf = (line: string) =>
    Array.from(line.matchAll(/\S+/g), ({ index, 0: run }): Gap => [index, index + run.length]);
  const masked = (line: string) => Array.from(line, (character) => character === " " ? " " : "x");
  let runs = runsOf(ruler ?? "");
  if (runs.length < 2) {
    const header = masked(first), body: string[] = [];
    for (const line of below.filter((line) => line !== first && !RULER.test(line) && !ROW_COUNT.test(line.trim()))) {
      let place = 0;
      for (const character of line) {
        body[place] = character === " " ? body[place] ?? " " : "x";
        place++;
      }
    }
    const all = Array.from(
      { length: Math.max(header.length, body.length) },
      (_, at) => header[at] === "x" ? "x" : body[at] ?? " ",
    );
    runs = runsOf(all.join(""));
    if (hasHeader) runs = withWordsJoined(runs, header, body);
  }
  return runs.slice(1).map(([start], index) => [runs[index][1], start]);
}

/** Words that happen to line up make no column: neither those under no name, nor the end of a name above no values. */
function withWordsJoined(runs: Gap[], header: string[], body: string[]): Gap[] {
  const columns: Gap[] = [];
  for (const [start, end] of runs) {
    const has = (line: string[]) => line.slice(start, end).includes("x"), before = columns.at(-1);
    const endsName = !has(body) && body.length > 0 && header[start - 2] === "x";
    if (before && (!has(header) || endsName)) before[1] = end;
    else columns.push([start, end]);
  }
  return columns;
}
