// Writes the cells of some columns as rows. `out` must lie in kernel memory.
import { ByteWriter, PADDING } from "../bytes/bytes.ts";
import { kernels } from "../kernels/built/write_rows.ts";
import { CONSTANTS } from "../kernels/constants.ts";
import { addressOf, type KernelArena } from "../kernels/memory.ts";
import { type Cells, Kind, setCell } from "./cells.ts";
import { toJson } from "./json_write.ts";

/** A row of JSON is the prefix and the cell of each field, and then the suffix. */
export interface JsonRow {
  fields: { prefix: string; cells: Cells }[];
  suffix: string;
}

/** An object with these members, of which there is at least one. */
export function objectRow(names: readonly string[], cellsOf: (name: string) => Cells): JsonRow {
  const fields = names.map((name, i) => ({ prefix: `${i ? "," : "{"}${toJson(name)}:`, cells: cellsOf(name) }));
  return { fields, suffix: "}" };
}

/** Gives where each row ends in `out`. */
export function writeJsonRows(
  { fields, suffix }: JsonRow,
  count: number,
  out: ByteWriter,
  scratch: KernelArena,
): Uint32Array {
  const texts = [...fields.map(({ prefix }) => prefix), suffix];
  const bytes = new ByteWriter(texts.reduce((room, text) => room + 3 * text.length, 0), scratch);
  const table = scratch.uint32(3 * texts.length), ends = scratch.uint32(count);
  texts.forEach((text, index) => {
    const start = bytes.at;
    bytes.text(text);
    table[3 * index] = index < fields.length ? addressOf(fields[index].cells) : 0;
    table[3 * index + 1] = addressOf(bytes.bytes) + start;
    table[3 * index + 2] = bytes.at - start;
  });
  writeAll(
    count,
    out,
    scratch,
    (row, output) =>
      kernels.writeJsonRows(addressOf(table), fields.length, row, count, CONSTANTS, output, addressOf(ends)),
  );
  return ends;
}

/** Each row as one cell. */
export function jsonRowCells(row: JsonRow, count: number, arena: KernelArena): Cells {
  const out = new ByteWriter(24 * row.fields.length * count, arena), cells = arena.uint32(2 * count);
  const ends = writeJsonRows(row, count, out, arena), address = addressOf(out.bytes);
  for (let index = 0, start = 0; index < count; start = ends[index++]) {
    setCell(cells, index, address + start, ends[index] - start, Kind.JSON);
  }
  return cells;
}

/** RFC 4180 with LF line ends. There is at least one column. */
export function writeCsvRows(columns: Cells[], delimiter: number, out: ByteWriter, scratch: KernelArena): void {
  const table = scratch.uint32(columns.length), count = columns[0].length / 2;
  columns.forEach((cells, index) => table[index] = addressOf(cells));
  writeAll(
    count,
    out,
    scratch,
    (row, output) => kernels.writeCsvRows(addressOf(table), columns.length, row, count, delimiter, output),
  );
}

/** Calls a kernel until it has written all rows, and makes more room each time that it stops. */
function writeAll(
  count: number,
  out: ByteWriter,
  scratch: KernelArena,
  write: (row: number, output: number) => number,
): void {
  const output = scratch.uint32(3);
  for (let row = 0;; out.reserve(out.bytes.length - out.at)) {
    output[0] = addressOf(out.bytes);
    output[1] = out.at;
    output[2] = out.bytes.length - PADDING;
    row = write(row, addressOf(output));
    out.at = output[1];
    if (row === count) return;
  }
}
