// How a column gets its type and notation, from the rows at the start of an input. docs/values.md states the rules.
import { heap } from "../../core/arena.ts";
import { shortNumber } from "../../core/json_read.ts";
import type { DateOrder, DecimalMark, Notation } from "../../core/notation.ts";
import type { Chunk, Head } from "../format.ts";
import type { ReadOptions } from "../options.ts";
import type { Cells } from "./cells.ts";
import type { CsvDialect } from "./dialect.ts";
import { scanCsv } from "./scan.ts";
import { Tally } from "./tally.ts";
import type { CsvColumn } from "./typing.ts";

const COMMA = 0x2c, POINT = 0x2e, SEMICOLON = 0x3b, MINUS = 0x2d, ZERO = 0x30;

/** Gives the columns of a head their types, by all the whole rows that follow it in the chunk. */
export function withTypes<H extends Head<CsvDialect>>(head: H, chunk: Chunk, options: ReadOptions): H {
  const { dialect } = head, tallies = talliesOf({ ...chunk, start: head.end }, dialect, options);
  const declaredMark = markIn(options), hasMarks = options.thousands !== undefined;
  const types = dialect.columns.map(({ type }, index) =>
    dialect.columns[index].isDeclared ? type : tallies[index]?.type(hasMarks) ?? type
  );
  const marks = new Set<DecimalMark>(), orders = new Set<DateOrder>();
  tallies.forEach((tally, index) => {
    const mark = tally && isOfNumbers(types[index]) && ownMark(tally, dialect.delimiter);
    if (mark) marks.add(mark);
    if (tally?.order && types[index] === "date") orders.add(tally.order);
  });

  const columns = dialect.columns.map((column, index): CsvColumn => {
    const tally = tallies[index], type = types[index];
    if (!tally) return declaredMark === "comma" && type === "string" ? { ...column, notation: "comma" } : column;
    if (type === "date") {
      const shared = orders.size === 1 && !tally.mayBeYearFirst ? [...orders][0] : "date";
      return { ...column, type, notation: options.date_order ?? tally.order ?? shared };
    }
    const notation = declaredMark ?? ownMark(tally, dialect.delimiter) ?? likelyMark(tally, marks, dialect.delimiter);
    return notation === "point" && !tally.hasAmbiguous.comma ? { ...column, type } : { ...column, type, notation };
  });
  return { ...head, dialect: { ...dialect, columns } };
}

function isOfNumbers(type: CsvColumn["type"]): boolean {
  return type === "number" || type === "int" || type === "float" || type === "decimal";
}

function markIn({ decimal, thousands }: ReadOptions): DecimalMark | undefined {
  if (decimal) return decimal === "," ? "comma" : "point";
  return thousands === "." ? "comma" : thousands === "," ? "point" : undefined;
}

/** The mark that most of a column's cells have. */
function ownMark({ marks: { point, comma } }: Tally, delimiter: number): DecimalMark | undefined {
  if (point + comma === 0) return undefined;
  return comma > point || (comma === point && delimiter === SEMICOLON) ? "comma" : "point";
}

/** For a column whose own cells don't tell: that of the other columns, or else the one that goes with the delimiter. */
function likelyMark({ hasAmbiguous }: Tally, others: Set<DecimalMark>, delimiter: number): Notation {
  if (others.size > 1 || (others.has("comma") && delimiter === COMMA)) return "number";
  if (others.size === 1) return [...others][0];
  if (delimiter === SEMICOLON) return hasAmbiguous.comma && !hasAmbiguous.point ? "comma" : "number";
  return delimiter !== COMMA && hasAmbiguous.comma ? "number" : "point";
}

/** By column. There is none for a column whose cells have nothing to decide. */
function talliesOf(chunk: Chunk, dialect: CsvDialect, { infer }: ReadOptions): (Tally | undefined)[] {
  const isOpen = ({ name, type, isDeclared }: CsvColumn) =>
    name !== null && (isDeclared ? type !== "string" && type !== "bool" : infer !== false);
  if (!dialect.columns.some(isOpen)) return dialect.columns.map(() => undefined);
  const columns = dialect.columns.map(({ name }): CsvColumn => ({ name, type: "string" }));
  const { backing } = scanCsv(chunk, { ...dialect, columns }, 0, heap);
  return dialect.columns.map((column) =>
    isOpen(column) ? tallyOf(backing.column(column.name!) as Cells, backing.rowCount) : undefined
  );
}

/** Plain numbers are counted from their bytes, so that a clean column costs little however many rows it has. */
function tallyOf(cells: Cells, rowCount: number): Tally {
  const { bytes, marks, stride, index, dialect: { nulls } } = cells, tally = new Tally();
  for (let row = 0; row < rowCount; row++) {
    let plain = 0, withPoint = 0;
    for (; row < rowCount && nulls.length === 0; row++) {
      const start = marks[row * stride + index], end = marks[row * stride + index + 1] - 1;
      if (end <= start) continue;
      const kind = plainKind(bytes, start, end);
      if (kind < 0) break;
      plain++;
      withPoint += kind;
    }
    tally.addPlain(plain, withPoint);
    if (row < rowCount) tally.add(cells.text(row) ?? "");
    if (tally.hasEnough) break;
  }
  return tally;
}

/** 0 for a whole number, 1 for one whose point can't set off thousands, and -1 for any other cell. */
function plainKind(bytes: Uint8Array, start: number, end: number): number {
  if (Number.isNaN(shortNumber(bytes, start, end))) return -1;
  const first = bytes[start] === MINUS ? start + 1 : start;
  if (end - first > 4 && end - first < 8 && bytes[end - 4] === POINT && bytes[first] !== ZERO) return -1;
  for (let at = end - 2; at > first; at--) if (bytes[at] === POINT) return 1;
  return 0;
}
