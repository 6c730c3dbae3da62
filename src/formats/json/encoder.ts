import type { Batch } from "../../core/batch.ts";
import { ByteWriter } from "../../core/bytes.ts";
import { type Column, type Needle, needleOf } from "../../core/column.ts";
import { toJson } from "../../core/json_write.ts";
import { Shape } from "../../core/shape.ts";
import type { Encoder } from "../format.ts";
import { plainFraming, writeRows } from "../framing.ts";

/** For each shape, what stands before each value: `{"a":`, then `,"b":`. */
const prefixesByShape = new WeakMap<Shape, Needle[]>();

function prefixesOf(shape: Shape): Needle[] {
  let prefixes = prefixesByShape.get(shape);
  if (!prefixes) {
    prefixes = shape.names.map((name, index) => needleOf(`${index ? "," : "{"}${toJson(name)}:`));
    prefixesByShape.set(shape, prefixes);
  }
  return prefixes;
}

/** Gives the function that writes one of the batch's records as compact JSON, or with `stored` in the codec's form. */
export function recordWriter(batch: Batch, out: ByteWriter, stored = false): (row: number) => void {
  const { shapes, shapeOf, whole, isEdited } = batch.backing;
  if (whole && !isEdited) return (row) => whole.writeJson(row, out, stored);
  const prefixes: Needle[][] = [], columns: Column[][] = [];
  return (row) => {
    const index = shapeOf ? shapeOf[row] : 0, shape = shapes[index];
    if (shape === Shape.BARE) return whole!.writeJson(row, out, stored);
    const before = prefixes[index] ??= prefixesOf(shape);
    const fields = columns[index] ??= shape.names.map((name) => batch.column(name));
    if (fields.length === 0) out.byte(0x7b);
    for (let field = 0; field < fields.length; field++) {
      out.copyText(before[field].view, 0, before[field].length);
      fields[field].writeJson(row, out, stored);
    }
    out.byte(0x7d);
  };
}

/** JSON Lines, or with `asArray` one array with an item on each line. */
export function jsonEncoder(asArray: boolean): Encoder {
  let bytesPerRow = 128;
  const encode: Encoder["encode"] = (batch, report) => {
    const out = new ByteWriter(Math.ceil(batch.size * bytesPerRow * 1.1), batch.arena);
    const write = recordWriter(batch, out);
    writeRows(batch, report, out, (row) => {
      if (asArray) out.text(",\n");
      write(row);
      if (!asArray) out.byte(0x0a);
    });
    if (batch.size > 0) bytesPerRow = Math.min(out.at / batch.size, 4096);
    return out.written();
  };
  if (!asArray) return { ...plainFraming, encode };
  const utf8 = new TextEncoder();
  return {
    ...plainFraming,
    encode,
    begin: (encoded) => [utf8.encode("["), encoded.subarray(1)],
    end: (isEmpty) => utf8.encode(isEmpty ? "[]\n" : "\n]\n"),
  };
}
