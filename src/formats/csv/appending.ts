import { heap } from "../../bytes/arena.ts";
import { decodeLeniently } from "../../bytes/bytes.ts";
import { show } from "../../data/json_write.ts";
import { SoharaError } from "../../util/errors.ts";
import { chunkOf } from "../blocks/decoder.ts";
import { readFirstBlock } from "../blocks/file_blocks.ts";
import type { ExistingFile } from "../format_type.ts";
import type { WriteOptions } from "../options.ts";
import type { CsvEncoder, CsvHeader } from "./encoder.ts";
import { csvReader } from "./reader.ts";

/** See `Writer.prepareAppend`. A compressed file may have no text, and so no header, in spite of its size. */
export async function followFile(
  encoder: CsvEncoder,
  existing: ExistingFile,
  isFirst: boolean,
  delimiters: string,
): Promise<boolean> {
  const { columns, delimiter, marks } = await headerOf(existing, encoder.options, delimiters);
  if (columns.length === 0) return false;
  if (encoder.options.header !== false) {
    if (encoder.share() === undefined) encoder.adopt({ columns, delimiter });
    const own = encoder.share()!;
    if (JSON.stringify([own.columns, own.delimiter]) !== JSON.stringify([columns, delimiter])) {
      throw new SoharaError(
        `can't append to ${existing.name}, whose header is ${columns.join(delimiter)}; ` +
          "set `columns` and `delimiter` to match it, or write another file",
      );
    }
  }
  if (isFirst) encoder.followMarks(marks);
  const odd = marks.findIndex((mark, index) => mark && mark !== (encoder.markOf(index) ?? "point"));
  if (odd >= 0) {
    throw new SoharaError(
      `can't append to ${existing.name}, whose column ${show(columns[odd])} has a decimal ${marks[odd]}; ` +
        `set \`decimal: "${marks[odd] === "comma" ? "," : "."}"\`, or write another file`,
    );
  }
  return true;
}

async function headerOf(existing: ExistingFile, sink: WriteOptions, delimiters: string): Promise<Required<CsvHeader>> {
  const options = {
    // Without a header, the sink's delimiter is all that is known of the file.
    delimiter: sink.delimiter ?? (sink.header === false ? delimiters[0] : undefined),
    header: sink.header !== false,
    encoding: "utf-8",
    extra_rows: "keep",
  } as const;
  const input = await existing.open();
  try {
    const wanted = { name: existing.name, format: "csv", options, from: 0, arena: () => heap };
    const block = await readFirstBlock(input, wanted);
    const dialectWith = (skip_rows?: number) =>
      csvReader({ ...options, skip_rows }, delimiters).head(chunkOf(block.bytes, block.length, true))!.dialect;
    let dialect;
    try {
      dialect = dialectWith();
    } catch {
      // Where a title is in doubt, the file is taken to be as a sink writes it.
      dialect = dialectWith(0);
    }
    const columns = dialect.columns.map(({ name }, index) => name ?? `column_${index + 1}`);
    // Whole numbers are read with a point too, but allow either decimal mark.
    const hasPoints = /\d\.\d/.test(decodeLeniently(block.bytes, 0, block.length));
    const marks = dialect.columns.map(({ type, notation = "point" }) =>
      notation === "comma" || (notation === "point" && type === "number" && hasPoints) ? notation : null
    );
    return { columns, delimiter: String.fromCharCode(dialect.delimiter), marks };
  } finally {
    input.close();
  }
}
