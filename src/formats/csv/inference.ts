// How a column gets its type and notation, from the rows at the start of an input. docs/values.md states the rules.
import type { Column } from "../../data/column.ts";
import { firstRows } from "../../data/rows.ts";
import { kernels } from "../../kernels/built/typing.ts";
import { addressOf, type KernelArena, withScratch } from "../../kernels/memory.ts";
import type { DateOrder, DecimalMark, Notation } from "../../data/notation.ts";
import { looseName } from "../../util/suggest.ts";
import type { Chunk, Head } from "../format.ts";
import type { ReadOptions } from "../options.ts";
import type { CsvDialect } from "./dialect.ts";
import { scanCsv } from "./scan.ts";
import { Tally } from "./tally.ts";
import type { CsvColumn } from "./typing.ts";

const COMMA = 0x2c, SEMICOLON = 0x3b;

/** Gives the columns of a head their types, by all the whole rows that follow it in the chunk. */
export function withTypes<H extends Head<CsvDialect>>(head: H, chunk: Chunk, options: ReadOptions): H {
  const { dialect } = head, tallies = talliesOf({ ...chunk, start: head.end }, dialect, options);
  const { columns, isTentative } = inferTypes(dialect, tallies, options);
  return { ...head, dialect: { ...dialect, columns }, isTentative };
}

/** There is no tally for a column whose cells have nothing to decide. See `Head.isTentative`. */
export function inferTypes(
  dialect: CsvDialect,
  tallies: (Tally | undefined)[],
  options: ReadOptions,
): { columns: CsvColumn[]; isTentative: boolean } {
  const declaredMark = markIn(options), hasMarks = options.thousands !== undefined;
  const everywhere = new Map(options.allColumns?.map((column) => [looseName(column.name!), column]));
  const types = dialect.columns.map(({ name, type, isDeclared }, index) => {
    const own = isDeclared ? undefined : tallies[index]?.type(hasMarks), all = own && everywhere.get(looseName(name!));
    if (!all) return own ?? type;
    return own === "number" && all.hasCodes ? "string" : own === "unknown" ? all.type : own;
  });
  const marks = new Set<DecimalMark>(), orders = new Set<DateOrder>();
  tallies.forEach((tally, index) => {
    const mark = tally && holdsNumbers(types[index]) && ownMark(tally, dialect.delimiter);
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
    const isPlain = notation === "point" && !tally.hasAmbiguous.comma, hasCodes = type === "string" && tally.hasCodes;
    const dateOrder = type === "unknown" ? options.date_order : undefined;
    const keepsSpelling = type !== "string" && !column.isDeclared && !hasMarks && options.decimal !== ",";
    const flags = { hasCodes: hasCodes || undefined, keepsSpelling: keepsSpelling || undefined };
    const fitting = holdsNumbers(type) && { units: tally.units, unfit: tally.unfit };
    return { ...column, type, notation: isPlain ? undefined : notation, dateOrder, ...flags, ...fitting };
  });
  const isTentative = tallies.some((tally, index) => {
    const { type, notation } = columns[index], isGiven = type === "date" ? options.date_order : declaredMark;
    // A point that goes with the delimiter is seldom overturned, and is what clean streams have.
    return tally && (type === "unknown" || (tally.isInDoubt && notation && !isGiven));
  });
  return { columns, isTentative };
}

/**
 * What two files show of one column: whether it has codes, and its type for a file in which it is empty. They share no
 * notation, since they may come from different countries.
 */
export function pooled(a: CsvColumn, b: CsvColumn): CsvColumn {
  const types = [a.type, b.type].filter((type) => type !== "unknown"), hasCodes = a.hasCodes || b.hasCodes;
  const type = hasCodes ? "string" : types.includes("number") ? "number" : types.sort().at(0) ?? "unknown";
  return { name: a.name, type, hasCodes };
}

function holdsNumbers(type: CsvColumn["type"]): boolean {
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
function likelyMark(tally: Tally, others: Set<DecimalMark>, delimiter: number): Notation {
  const { hasAmbiguous, hasAmbiguousMoney } = tally;
  if (others.size > 1 || (others.has("comma") && delimiter === COMMA)) return "number";
  if (others.size === 1) return [...others][0];
  if (delimiter === SEMICOLON) return hasAmbiguous.comma && !hasAmbiguous.point ? "comma" : "number";
  return hasAmbiguousMoney || (delimiter !== COMMA && hasAmbiguous.comma) ? "number" : "point";
}

/** Whether a column's cells have something to decide. */
export function isOpen({ name, type, isDeclared }: CsvColumn, { infer }: ReadOptions): boolean {
  return name !== null && (isDeclared ? type !== "string" && type !== "bool" : infer !== false);
}

function talliesOf(chunk: Chunk, dialect: CsvDialect, options: ReadOptions): (Tally | undefined)[] {
  if (!dialect.columns.some((column) => isOpen(column, options))) return dialect.columns.map(() => undefined);
  const columns = dialect.columns.map(({ name }): CsvColumn => ({ name, type: "string" }));
  return withScratch((scratch) => {
    const inside = { ...chunk, bytes: scratch.import(chunk.bytes) };
    const { backing } = scanCsv(inside, { ...dialect, columns, hasOwnTypes: false }, 0, scratch);
    const rows = scratch.import(firstRows(backing.rowCount));
    return dialect.columns.map((column) =>
      isOpen(column, options)
        ? withScratch((scratch) => tallyOf(backing.column(column.name!), rows, dialect, scratch))
        : undefined
    );
  });
}

/** A kernel counts plain numbers, so that a clean column costs little however many rows it has. */
export function tallyOf(column: Column, rows: Int32Array, { hasOwnTypes }: CsvDialect, scratch: KernelArena): Tally {
  const tally = new Tally(), cells = column.cells(rows, scratch, "text"), counts = scratch.int32(4);
  for (let row = 0; row < rows.length && !tally.hasEnough; row++) {
    row = kernels.countPlain(addressOf(cells), row, rows.length, addressOf(counts));
    // The point in the numbers of a sheet says nothing of the mark in its text.
    if (hasOwnTypes) tally.addPlain(counts[0] + counts[1] + counts[2], 0, 0, counts[3]);
    else tally.addPlain(counts[0], counts[1], counts[2], counts[3]);
    if (row < rows.length) tally.add(column.value(row) as string);
  }
  return tally;
}
