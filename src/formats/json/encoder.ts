import type { Batch } from "../../data/batch.ts";
import type { ByteWriter } from "../../bytes/bytes.ts";
import { type JsonRow, objectRow, writeJsonRows } from "../../data/row_writer.ts";
import type { KernelArena } from "../../kernels/memory.ts";
import type { Encoder } from "../format.ts";
import { encodeRows, plainFraming } from "../rows/framing.ts";

/** Gives the function that writes one of the batch's records as compact JSON, or with `stored` in the codec's form. */
export function recordWriter(batch: Batch, out: ByteWriter, stored = false): (row: number) => void {
  const whole = batch.whole();
  return (row) => whole.writeJson(row, out, stored);
}

/** Records that all have the same fields are written straight from their columns. */
function recordRow(batch: Batch, rows: Int32Array, scratch: KernelArena): JsonRow {
  const { shapes: [{ names }], shapeOf, whole, isEdited } = batch.backing;
  if (shapeOf || names.length === 0 || (whole && !isEdited)) {
    return { fields: [{ prefix: "", cells: batch.whole().cells(rows, scratch, "json") }], suffix: "" };
  }
  return objectRow(names, (name) => batch.column(name).cells(rows, scratch, "json"));
}

/** JSON Lines, or with `asArray` one array with an item on each line. */
export function jsonEncoder(asArray: boolean): Encoder {
  let bytesPerRow = 256;
  const encode: Encoder["encode"] = (batch, report) => {
    const encoded = encodeRows(batch, report, bytesPerRow, (rows, out, scratch) => {
      const row = recordRow(batch, rows, scratch);
      if (asArray) row.fields[0].prefix = `,\n${row.fields[0].prefix}`;
      else row.suffix += "\n";
      writeJsonRows(row, rows.length, out, scratch);
    });
    if (batch.size > 0) bytesPerRow = Math.min(encoded.length / batch.size, 4096);
    return encoded;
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
