import type { FilePart, WholeFileReader } from "../format_type.ts";
import { batchOf } from "./backing.ts";
import { ParquetInput, type Slice } from "./input.ts";

export const parquetReader: WholeFileReader<Slice & FilePart> = {
  open(file, name) {
    const input = new ParquetInput(file, name), { size, rowCount, columns } = input;
    return {
      size,
      columns,
      parts: (...from) =>
        input.slices(...from).map((slice) => ({
          ...slice,
          length: lengthOf(slice),
          progress: (slice.firstRow + slice.rowCount) / rowCount || 0,
        })),
    };
  },
  decode: batchOf,
};

function lengthOf({ columns }: Slice): number {
  return columns.flatMap(({ chunks }) => chunks).reduce((sum, { bytes }) => sum + bytes.length, 0);
}
