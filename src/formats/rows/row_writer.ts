import type { ByteWriter } from "../../bytes/bytes.ts";
import { type Column, GatheredColumn, needleOf, NumberColumn } from "../../data/column.ts";
import { type CellWriter, type Copy, type MarkedRows, OWN_ROWS, partFor, type Step } from "./row_code.ts";
import { EVERY_BYTE } from "./words.ts";

/** Where a column's cells lie: `mark` is the index within a row of the mark for their start, and their end follows. */
export interface RawCells {
  rows: MarkedRows;
  copy: Copy;
  mark: number;
}

/** A column whose cells may be copied as they are, into JSON or into CSV with this delimiter. JSON may be `stored`. */
export interface Copyable {
  raw(output: "json" | number, stored?: boolean): RawCells | undefined;
}

export interface Field {
  /** What is written before the value. */
  prefix: string;
  column: Column;
}

export type RowWriter = (row: number, out: ByteWriter) => void;

/** Writes each field through `writeCell`. */
export function plainRowWriter(fields: Field[], writeCell: CellWriter): RowWriter {
  const prefixes = fields.map(({ prefix }) => needleOf(prefix));
  return (row, out) => {
    for (let i = 0; i < fields.length; i++) {
      out.copyText(prefixes[i].view, 0, prefixes[i].length);
      writeCell(fields[i].column, row, out);
    }
  };
}

/** Fewer rows than this don't repay compiling, and nor do more fields. */
const FEW_ROWS = 32, MANY_FIELDS = 1000;
/** A longer function takes the optimiser longer than it saves. */
const FIELDS_PER_PART = 12;

/**
 * Writes as `plainRowWriter` does. Untouched cells are most of most outputs, and a call for each costs more than
 * copying it, so for many rows code is compiled that copies the ordinary ones.
 */
export function rowWriter(
  fields: Field[],
  output: "json" | number,
  writeCell: CellWriter,
  rowCount: number,
  stored = false,
): RowWriter {
  if (rowCount < FEW_ROWS || fields.length > MANY_FIELDS) return plainRowWriter(fields, writeCell);
  const columns = fields.map(({ column }) => column);
  const found = columns.map(rawFinder(output, rowCount, stored));
  const rows = found.find((raw) => raw && raw.mark !== OWN_ROWS)?.rows ?? NO_ROWS;
  const raws = found.map((raw) => !raw || raw.mark === OWN_ROWS || raw.rows.marks === rows.marks ? raw : ownOf(raw));
  const source = { rows, ownRows: raws.map((raw) => raw?.rows), columns, writeCell };
  const delimiters = output === "json" ? 0 : Math.imul(output, EVERY_BYTE);
  const steps: Step[] = [];
  fields.forEach(({ prefix }, column) => {
    const raw = raws[column], last = steps.at(-1);
    if (
      raw?.copy === "bareCsvToCsv" && last?.copy === raw.copy && last.mark !== OWN_ROWS &&
      raw.mark === last.mark + last.width
    ) last.width++;
    else steps.push({ column, prefix, copy: raw?.copy, mark: raw?.mark ?? 0, width: 1, delimiters });
  });
  const parts = Array.from(
    { length: Math.ceil(steps.length / FIELDS_PER_PART) },
    (_, i) => partFor(steps.slice(i * FIELDS_PER_PART, (i + 1) * FIELDS_PER_PART)),
  );
  return (row, out) => {
    for (let i = 0; i < parts.length; i++) parts[i](source, row, out);
  };
}

/** `rowCount` rows are to be written. */
function rawFinder(
  output: "json" | number,
  rowCount: number,
  stored: boolean,
): (column: Column) => RawCells | undefined {
  /** The columns of a table share their marks, and still do once those are gathered. */
  const gathered: { from: Int32Array; rows: Int32Array; marks: Int32Array }[] = [];
  return function rawOf(column): RawCells | undefined {
    if (column instanceof NumberColumn && column.others.length === 0) return neverQuoted(output);
    if (!(column instanceof GatheredColumn)) {
      return "raw" in column ? (column as Copyable).raw(output, stored) : undefined;
    }
    const { columns: [first], rows, parts } = column;
    const raw = rows.length > 4 * rowCount || parts?.some(Boolean) ? undefined : rawOf(first);
    if (!raw || raw.copy === "writeText") return raw;
    const from = raw.rows.marks;
    if (raw.mark + 1 >= Math.max(raw.rows.stride, 2)) return undefined;
    let known = gathered.find((each) => each.from === from && each.rows === rows);
    if (!known) gathered.push(known = { from, rows, marks: gatherMarks(raw.rows, rows) });
    return { ...raw, rows: { ...raw.rows, marks: known.marks, stride: known.marks.length / rows.length } };
  };
}

function gatherMarks({ marks, stride }: MarkedRows, rows: Int32Array): Int32Array {
  // With a stride of 1, a cell ends where the next begins.
  const width = Math.max(stride, 2), result = new Int32Array(rows.length * width);
  for (let row = 0, at = 0; row < rows.length; row++) {
    for (let mark = rows[row] * stride, end = mark + width; mark < end; mark++) result[at++] = marks[mark];
  }
  return result;
}

function ownOf({ rows, copy, mark }: RawCells): RawCells {
  return { rows: { ...rows, marks: rows.marks.subarray(mark) }, copy, mark: OWN_ROWS };
}

const NO_ROWS: MarkedRows = {
  bytes: new Uint8Array(),
  view: new DataView(new ArrayBuffer(0)),
  marks: new Int32Array(),
  stride: 0,
};

/** For a column that has no bytes to copy, but whose `writeText` gives what the output needs. */
export const WRITTEN_CELLS: RawCells = { rows: NO_ROWS, copy: "writeText", mark: OWN_ROWS };

/** A number or a time has none of the usual delimiters, and so needs no quotes in CSV. */
export function neverQuoted(output: "json" | number): RawCells | undefined {
  return output !== "json" && ",;|\t".includes(String.fromCharCode(output)) ? WRITTEN_CELLS : undefined;
}
