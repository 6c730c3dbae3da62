import { heap } from "../../bytes/arena.ts";
import type { Report } from "../../contracts/output.ts";
import { countedLineage } from "../../data/lineage.ts";
import { withRandomAccess } from "../../storage/streams.ts";
import type { ExistingFile, Writer, WriterOptions } from "../format_type.ts";
import { DECLARED, ParquetEncoder } from "./encoder.ts";
import type { Type } from "./types.ts";

export async function parquetWriter(options: WriterOptions): Promise<Writer> {
  const inputTypes = new Map<string, Type[]>();
  for (const [name, type] of await options.inputTypes?.() ?? []) {
    inputTypes.set(name, "declared" in type ? DECLARED[type.declared] : [type.native as Type]);
  }
  return {
    encoder: new ParquetEncoder(options, options.schema, inputTypes),
    rewrite: (existing) => framesOf(existing, new ParquetEncoder({ compression: options.compression })),
  };
}

/** Turns a file back into the frames of a spool. */
async function* framesOf({ name, open }: ExistingFile, encoder: ParquetEncoder): AsyncGenerator<Uint8Array> {
  const { parquetReader: reader } = await import("./reader.ts");
  using file = await withRandomAccess(await open());
  const input = await reader.open(file, name, {});
  for await (const part of input.parts(0, () => heap)) {
    // A file without fields was written with this one column, as readers need one.
    if (part.rowCount === 0 && input.columns.every(({ name }) => name === "empty")) return;
    // Rows that were read from Parquet can't fail.
    const frame = encoder.encode(reader.decode(part, countedLineage(name, 0, 0), heap, heap), {} as Report);
    yield frame.length > 0 ? frame : encoder.end(true);
  }
}
