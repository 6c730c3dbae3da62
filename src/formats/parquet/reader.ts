import type { WholeFileReader } from "../format_type.ts";
import { batchOf } from "./backing.ts";
import { ParquetInput } from "./input.ts";
import { type Slice, slicesOf } from "./slices.ts";

export const parquetReader: WholeFileReader<Slice> = {
  async open(file, name) {
    const input = await ParquetInput.open(file, name), { size, columns } = input;
    return { size, columns, parts: (...from) => slicesOf(input, ...from) };
  },
  decode: batchOf,
};
