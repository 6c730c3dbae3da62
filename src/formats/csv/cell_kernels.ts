// Types the ordinary cells of a column all at once, as `typedCell` would one by one.
import type { Cells, Spelling } from "../../data/cells.ts";
import { kernels } from "../../kernels/built/typing.ts";
import { CONSTANTS } from "../../kernels/constants.ts";
import { addressOf, type KernelArena } from "../../kernels/memory.ts";
import { firstRows } from "../../data/rows.ts";
import { type CsvColumn, holdsPlainNumbers, notationIn } from "./typing.ts";

const POINT = 0x2e, COMMA = 0x2c;

/** Turns cells of text into those of the column's type, and gives the indexes of the ones that it has left. */
export function typeCells(cells: Cells, column: CsvColumn, spelling: Spelling, arena: KernelArena): Int32Array {
  const { type, notation } = column, address = addressOf(cells), count = cells.length / 2;
  const left = (kernel: (cells: number, count: number, rest: number) => number) => {
    const rest = arena.int32(count);
    return rest.subarray(0, kernel(address, count, addressOf(rest)));
  };
  // Text is written alike with and without a notation.
  const showsNotation = spelling === "stored" || spelling === "key";
  if (type === "date") return showsNotation ? left(kernels.otherThanIso) : firstRows(0);
  if (type === "string") return showsNotation && notation ? left(kernels.withDigitGroup) : firstRows(0);
  if (type === "unknown") return left(kernels.filled);
  if (type === "bool") {
    return left((cells, count, rest) =>
      kernels.asBooleans(cells, count, spelling !== "text", spelling === "key", CONSTANTS, rest)
    );
  }
  if (!holdsPlainNumbers(column)) return firstRows(count);
  const asNumbers = spelling === "key" ? kernels.asNumberKeys : kernels.asNumbers;
  return left((cells, count, rest) => asNumbers(cells, count, notationIn(column) === "point", rest));
}

/** Sets `numbers` by row for the cells that are plain numbers, and gives the indexes of the cells that it has left. */
export function readPlainNumbers(
  cells: Cells,
  column: CsvColumn,
  rows: Int32Array,
  numbers: Float64Array,
  scratch: KernelArena,
): Int32Array {
  const notation = notationIn(column), point = notation === "point" ? POINT : notation === "comma" ? COMMA : 0xff;
  const inside = scratch.import(numbers), rest = scratch.int32(rows.length);
  const left = kernels.readNumbers(
    addressOf(cells),
    addressOf(scratch.importOnce(rows)),
    rows.length,
    point,
    CONSTANTS,
    addressOf(inside),
    addressOf(rest),
  );
  if (inside !== numbers) numbers.set(inside);
  return rest.subarray(0, left);
}
