import { type Batch, FEW_SHAPES } from "../../data/batch.ts";
import { ByteWriter } from "../../bytes/bytes.ts";
import { type Column, type Needle, needleOf } from "../../data/column.ts";
import { toJson } from "../../data/json_write.ts";
import { Shape } from "../../data/shape.ts";
import type { Encoder } from "../format.ts";
import { plainFraming, writeRows } from "../rows/framing.ts";
import type { CellWriter } from "../rows/row_code.ts";
import { type RowWriter, rowWriter } from "../rows/row_writer.ts";

/** Gives the function that writes one of the batch's records as compact JSON, or with `stored` in the codec's form. */
export function recordWriter(batch: Batch, out: ByteWriter, stored = false): (row: number) => void {
  const { shapes, shapeOf, whole, isEdited } = batch.backing;
  if (whole && !isEdited) return (row) => whole.writeJson(row, out, stored);
  const writeCell = stored ? writeStored : writePlain;
  const writerOf = shapes.length > FEW_SHAPES ? sharingWriters(batch, writeCell) : ({ names }: Shape) => {
    const fields = names.map((name, i) => ({ prefix: `${i ? "," : "{"}${toJson(name)}:`, column: batch.column(name) }));
    return rowWriter(fields, "json", writeCell, batch.size, stored);
  };
  const writers: RowWriter[] = [];
  return (row) => {
    const index = shapeOf ? shapeOf[row] : 0, shape = shapes[index];
    if (shape === Shape.BARE) return whole!.writeJson(row, out, stored);
    if (shape.names.length === 0) out.byte(0x7b);
    (writers[index] ??= writerOf(shape))(row, out);
    out.byte(0x7d);
  };
}

/** For a batch that may have as many shapes as rows: what is needed to write a name is made once, for all of them. */
function sharingWriters(batch: Batch, writeCell: CellWriter): (shape: Shape) => RowWriter {
  const known = new Map<string, { label: Needle; column: Column }>();
  const memberOf = (name: string) => ({ label: needleOf(`${toJson(name)}:`), column: batch.column(name) });
  return ({ names }) => {
    const members = names.map((name) => known.getOrInsertComputed(name, memberOf));
    return (row, out) => {
      for (let i = 0; i < members.length; i++) {
        const { label, column } = members[i];
        out.byte(i === 0 ? 0x7b : 0x2c);
        out.copyText(label.view, 0, label.length);
        writeCell(column, row, out);
      }
    };
  };
}

const writePlain = (column: Column, row: number, out: ByteWriter) => column.writeJson(row, out, false);
const writeStored = (column: Column, row: number, out: ByteWriter) => column.writeJson(row, out, true);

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
