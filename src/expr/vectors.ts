// Evaluates the commonest expressions a column at a time, with kernels. Generated code takes the rows that they leave,
// so it alone decides on odd values and makes the errors.
import type { ByteWriter } from "../bytes/bytes.ts";
import type { Batch } from "../data/batch.ts";
import { type Cells, Kind, writeCells } from "../data/cells.ts";
import type { Column } from "../data/column.ts";
import { doubleOf } from "../data/number.ts";
import { firstRows } from "../data/rows.ts";
import { kernels } from "../kernels/built/expressions.ts";
import { addressOf, KernelArena, withScratch } from "../kernels/memory.ts";
import { FUNCTIONS } from "./functions/mod.ts";
import type { TextColumn } from "./text/column.ts";
import { isWord, MAX_NEEDLES } from "./generate.ts";
import { fieldPath, literal, literalValue, type Node, type Path } from "./syntax.ts";

interface Input {
  batch: Batch;
  columnAt(path: Path): Column;
  scratch: KernelArena;
}

/** The truth of a condition for one row. */
const FALSE = 0, TRUE = 1, UNKNOWN = 2;

/** Sets `truths` by row. Here and below, all arrays lie in kernel memory. */
export type Test = (input: Input, rows: Int32Array, truths: Uint8Array) => void;

/** Sets `results` by row, to NaN for `null` too, and gives the rows that it has left. */
export type Calculation = (input: Input, rows: Int32Array, results: Float64Array) => Int32Array;

/** Fills in a column for some rows, and gives those that it has left. */
export type Fill = (input: Input, rows: Int32Array) => Int32Array;

/** The address of numbers by row, and the bytes from one to the next. */
type Operand = (input: Input, rows: Int32Array) => [address: number, step: number];

/** As the kernel `compare` wants them. */
const COMPARISONS: Record<string, number> = { "<": 1, "<=": 3, "==": 10, ">=": 6, ">": 4 };

/** Generated code is done with fewer rows than this before a kernel has been called. */
const FEW_ROWS = 64;

/** The batch's arena, if kernels are to work on it. One on the heap would have to be copied for them. */
function arenaOf({ size, arena }: Batch): KernelArena | undefined {
  return size >= FEW_ROWS && arena instanceof KernelArena ? arena : undefined;
}

/** The rows for which a condition holds. `byCode` gives them among the rows that the test has left. */
export function select(
  test: Test | undefined,
  batch: Batch,
  columnAt: Input["columnAt"],
  byCode: (rest: Batch) => Int32Array,
): Int32Array {
  const arena = arenaOf(batch);
  if (!test || !arena) return byCode(batch);
  return withScratch((scratch) => {
    const rows = scratch.import(batch.rows), truths = scratch.bytes(batch.backing.rowCount);
    test({ batch, columnAt, scratch }, rows, truths);
    const unknown = rowsWith(UNKNOWN, rows, truths, arena);
    if (unknown.length === rows.length) return byCode(batch);
    if (unknown.length > 0) byCode(batch.select(unknown)).forEach((row) => truths[row] = TRUE);
    return rowsWith(TRUE, rows, truths, arena);
  });
}

/** Runs a fill if there is one, and gives the part of the batch that is still to be done. */
export function leftBy(fill: Fill | undefined, batch: Batch, columnAt: Input["columnAt"]): Batch {
  if (!fill || !arenaOf(batch)) return batch;
  return batch.select(withScratch((scratch) => fill({ batch, columnAt, scratch }, scratch.import(batch.rows)).slice()));
}

/** For a call such as `upper(name)`. */
export function textFill(node: Node, results: TextColumn): Fill | undefined {
  const ofCells = node.is === "call" && FUNCTIONS.get(node.name)!.ofCells;
  const path = ofCells && columnPath(node.operands[0]);
  return path ? (input, rows) => ofCells(storedCells(input, path, rows), rows, results, input.scratch) : undefined;
}

const leaveAll: Test = (_, rows, truths) => mapTruths([UNKNOWN, UNKNOWN, UNKNOWN], rows, truths);

export function testOf(node: Node): Test | undefined {
  const [a, b] = node.operands;
  if (node.is === "not") {
    const test = testOf(a);
    return test && ((input, rows, truths) => {
      test(input, rows, truths);
      mapTruths([TRUE, FALSE, UNKNOWN], rows, truths);
    });
  }
  if (node.is === "and" || node.is === "or") {
    const first = testOf(a), second = testOf(b) ?? leaveAll, open = node.is === "and" ? TRUE : FALSE;
    return first && ((input, rows, truths) => {
      first(input, rows, truths);
      second(input, rowsWith(open, rows, truths, input.scratch), truths);
    });
  }
  const list = node.is === "in" && literalValue(b);
  if (Array.isArray(list)) return list.length <= MAX_NEEDLES && list.every(isWord) ? amongWords(a, list) : undefined;
  if (!(node.is in COMPARISONS)) return undefined;
  return (node.is === "==" ? equalsConstant(a, b) ?? equalsConstant(b, a) : undefined) ?? comparison(node);
}

function rowsWith(truth: number, rows: Int32Array, truths: Uint8Array, arena: KernelArena): Int32Array {
  const selected = arena.int32(rows.length);
  const count = kernels.selectRows(truth, addressOf(rows), rows.length, addressOf(truths), addressOf(selected));
  return selected.subarray(0, count);
}

function mapTruths(mapping: number[], rows: Int32Array, truths: Uint8Array): void {
  kernels.mapTruths(
    mapping.reduceRight((word, truth) => word << 8 | truth),
    addressOf(rows),
    rows.length,
    addressOf(truths),
  );
}

function equalsConstant(field: Node, constant: Node): Test | undefined {
  const value = literalValue(constant), path = columnPath(field);
  if (isWord(value)) return amongWords(field, [value]);
  if (value !== null || !path) return undefined;
  return (input, rows, truths) =>
    kernels.areNull(addressOf(storedCells(input, path, rows)), addressOf(rows), rows.length, addressOf(truths));
}

function amongWords(field: Node, words: string[]): Test | undefined {
  const path = columnPath(field);
  if (!path || !words.every((word) => word.isWellFormed())) return undefined;
  const write = (index: number, out: ByteWriter) => (out.text(words[index]), Kind.TEXT);
  return (input, rows, truths) => {
    const { scratch } = input, cells = storedCells(input, path, rows);
    const wanted = writeCells(scratch.uint32(2 * words.length), firstRows(words.length), scratch, write);
    kernels.isAmong(addressOf(cells), addressOf(rows), rows.length, addressOf(wanted), words.length, addressOf(truths));
  };
}

function comparison({ is, operands }: Node): Test | undefined {
  const [a, b] = operands.map(operandOf);
  return a && b &&
    ((input, rows, truths) =>
      kernels.compare(
        COMPARISONS[is],
        ...a(input, rows),
        ...b(input, rows),
        addressOf(rows),
        rows.length,
        addressOf(truths),
      ));
}

export function calculationOf(node: Node): Calculation | undefined {
  if (node.is === "negate") {
    return calculationOf({ ...node, is: "*", operands: [literal(-1, node.at), ...node.operands] });
  }
  if (!["+", "-", "*", "/"].includes(node.is)) return undefined;
  const [a, b] = node.operands.map(operandOf), operator = node.is.charCodeAt(0);
  return a && b && ((input, rows, results) => {
    const rest = input.scratch.int32(rows.length), operands = [...a(input, rows), ...b(input, rows)] as const;
    const left = kernels.calculate(
      operator,
      ...operands,
      addressOf(rows),
      rows.length,
      addressOf(results),
      addressOf(rest),
    );
    return rest.subarray(0, left);
  });
}

function operandOf(node: Node): Operand | undefined {
  const constant = doubleOf(literalValue(node)), path = columnPath(node);
  if (constant === constant) return ({ scratch }) => [addressOf(scratch.float64(1).fill(constant)), 0];
  const fill = path ? loader(path) : calculationOf(node);
  return fill && ((input, rows) => {
    const numbers = input.scratch.float64(input.batch.backing.rowCount);
    fill(input, rows, numbers);
    return [addressOf(numbers), Float64Array.BYTES_PER_ELEMENT];
  });
}

function loader(path: Path): (input: Input, rows: Int32Array, numbers: Float64Array) => void {
  return (input, rows, numbers) => {
    const { batch, scratch } = input, rest = scratch.int32(rows.length);
    const read = scratch.import(batch.select(rows).numbers(input.columnAt(path)));
    const left = kernels.loadNumbers(
      addressOf(read),
      addressOf(rows),
      rows.length,
      addressOf(numbers),
      addressOf(rest),
    );
    if (left === 0) return;
    // In a column that has no doubles, such as one of decimals, looking for nulls would spare little.
    const cells = left < rows.length ? addressOf(storedCells(input, path, rest.subarray(0, left))) : 0;
    kernels.settleNaNs(cells, addressOf(rest), left, addressOf(numbers));
  };
}

/** The path of a field. The whole record has none. */
function columnPath(node: Node): Path | undefined {
  const path = fieldPath(node);
  return path?.length ? path : undefined;
}

/** In this spelling, only a plain string is `TEXT`. */
function storedCells({ columnAt, scratch }: Input, path: Path, rows: Int32Array): Cells {
  return columnAt(path).cells(rows, scratch, "stored");
}
