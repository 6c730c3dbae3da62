import { type Arena, heap } from "../../core/arena.ts";
import { ByteWriter } from "../../core/bytes.ts";
import { decodeValue } from "../../core/codec.ts";
import { Column } from "../../core/column.ts";
import { isDigit } from "../../core/json_read.ts";
import { DECIMAL_SUFFIX } from "../../core/json_write.ts";
import type { Value } from "../../core/value.ts";
import type { Cells } from "./cells.ts";

/** Values in the codec's form. Value `i` spans `bounds[i]` to `bounds[i + 1]`, and is `null` if that is nothing. */
export interface Packed {
  bytes: Uint8Array;
  /** Of `bytes`, which are padded. */
  view: DataView;
  bounds: Float64Array;
}

export function pack(count: number, write: (index: number, out: ByteWriter) => void, arena: Arena = heap): Packed {
  const out = new ByteWriter(16 * count, arena);
  const bounds = arena.float64(count + 1);
  bounds[0] = 0;
  for (let index = 0; index < count; index++) {
    write(index, out);
    bounds[index + 1] = out.at;
  }
  return { bytes: out.bytes, view: out.view, bounds };
}

export function unpack({ bytes, bounds }: Packed, index: number): Value {
  return bounds[index] === bounds[index + 1] ? null : decodeValue(bytes.subarray(bounds[index], bounds[index + 1]));
}

/** Packed values on their way out. JSON output copies them without building them. */
export class PackedColumn extends Column {
  constructor(readonly packed: Packed) {
    super();
  }

  value(row: number): Value {
    return unpack(this.packed, row);
  }

  override writeJson(row: number, out: ByteWriter, stored: boolean): void {
    const { bytes, view, bounds } = this.packed;
    const start = bounds[row], end = bounds[row + 1];
    if (start < end && (stored || !mayHoldDecimal(bytes, start, end))) out.copyText(view, start, end);
    else super.writeJson(row, out, stored);
  }
}

const COMMA = 0x2c, OPEN_BRACKET = 0x5b, CLOSE_BRACKET = 0x5d, CLOSE_BRACE = 0x7d;

function mayHoldDecimal(bytes: Uint8Array, start: number, end: number): boolean {
  for (let at = start + 1; at < end; at++) {
    if (bytes[at] !== DECIMAL_SUFFIX || !isDigit(bytes[at - 1])) continue;
    const next = bytes[at + 1];
    if (at + 1 === end || next === COMMA || next === CLOSE_BRACKET || next === CLOSE_BRACE) return true;
  }
  return false;
}

const comma = new ByteWriter();
comma.byte(COMMA);

/** Adds a value in the codec's form to a cell that holds the items of an array. */
export function appendItem(cells: Cells, cell: number, from: DataView, start: number, end: number): void {
  if (cells.length(cell) > 0) cells.append(cell, comma.view, 0, 1);
  cells.append(cell, from, start, end);
}

/** The arrays that `appendItem` has built in these cells. */
export function arraysOf(cells: Cells, list: readonly number[]): Column {
  return new PackedColumn(pack(list.length, (index, out) => {
    out.byte(OPEN_BRACKET);
    cells.copyTo(list[index], out);
    out.byte(CLOSE_BRACKET);
  }));
}
