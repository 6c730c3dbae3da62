// A workbook can't be added to, so `append` writes it again with its records first.
import { heap } from "../../bytes/arena.ts";
import { withPadding } from "../../bytes/bytes.ts";
import type { Report } from "../../contracts/output.ts";
import { withRandomAccess } from "../../storage/streams.ts";
import { SoharaError } from "../../util/errors.ts";
import { chunkOf, Decoder } from "../blocks/decoder.ts";
import type { ExistingFile } from "../format_type.ts";
import { type EncoderSettings, XlsxEncoder } from "./encoder.ts";
import { partsAround } from "./parts.ts";
import { parseRange } from "./range.ts";
import { sheetReader } from "./reader.ts";
import { lookupsOf, textOf } from "./translator.ts";
import { openWorkbook, type Workbook } from "./workbook.ts";

/** Turns a workbook back into the frames of a spool. */
export async function* framesOfWorkbook(
  { name, open }: ExistingFile,
  settings: EncoderSettings,
): AsyncGenerator<Uint8Array> {
  using file = await withRandomAccess(await open());
  const workbook = await openWorkbook(file, name).catch(() => undefined);
  if (!workbook || !await isOwn(workbook)) {
    throw new SoharaError(
      `can't append to ${name}: another program has saved it, and its formulas and formats would be lost. ` +
        "Write another file",
    );
  }
  const lookups = await lookupsOf(workbook);
  for (const sheet of workbook.sheets) {
    const encoder = new XlsxEncoder({ ...settings, sheet: sheet.name, columns: undefined });
    const reader = sheetReader({ header: settings.hasHeader, skip_rows: 0, extra_rows: "keep" });
    const decoder = new Decoder(reader, { source: "", position: 0, timestamp: 0, file: name }, () => {});
    let isEmpty = true;
    const framesIn = (text: Uint8Array, isLast: boolean) => {
      const piece = decoder.decode(chunkOf(withPadding(text), text.length, isLast), heap);
      if (piece?.rejects?.length) throw new SoharaError(`can't append to ${name}: ${piece.rejects[0].error.message}`);
      // What has been in a cell fits into one again.
      const frames = piece ? encoder.encode(piece.batch, {} as Report) : new Uint8Array();
      isEmpty &&= frames.length === 0;
      return frames;
    };
    for await (const text of textOf(sheet, lookups, parseRange())) yield framesIn(text, false);
    yield framesIn(new Uint8Array(), true);
    // A sheet without records stands only for the lack of any other.
    if (isEmpty && settings.sheet === sheet.name) yield encoder.end(true);
  }
}

/** Whether it has just the parts that Sohara would give it. Every other program rewrites these when it saves. */
async function isOwn({ sheets, parts }: Workbook): Promise<boolean> {
  const expected = Object.entries(partsAround(sheets.map(({ name }) => name)));
  for (const [path, xml] of expected) {
    const part = parts.get(path.toLowerCase());
    if (!part || part.size > 4 * xml.length) return false;
    if (await new Response(ReadableStream.from(part.chunks())).text() !== xml) return false;
  }
  return parts.size === expected.length + sheets.length;
}
