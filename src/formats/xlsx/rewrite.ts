// A workbook can't be added to, so `append` writes it again with its records first.
import { heap } from "../../bytes/arena.ts";
import { withPadding } from "../../bytes/bytes.ts";
import type { Report } from "../../contracts/output.ts";
import { withRandomAccess } from "../../storage/streams.ts";
import { SoharaError } from "../../util/errors.ts";
import { chunkOf, Decoder } from "../blocks/decoder.ts";
import type { ExistingFile } from "../format_type.ts";
import type { ZipEntry } from "../zip/reader.ts";
import { type EncoderSettings, XlsxEncoder } from "./encoder.ts";
import { type NamedSheet, partsAround, valuesIn, WORKBOOK_PATH } from "./parts.ts";
import { parseRange } from "./range.ts";
import { sheetReader } from "./reader.ts";
import { filledSheets, lookupsOf, textOf } from "./translator.ts";
import { listed, openWorkbook, type Sheet, type Workbook } from "./workbook.ts";

const MAX_OWN_PART_BYTES = 2 ** 26;

/** Turns a workbook back into the frames of a spool. */
export async function* framesOfWorkbook(
  { name, open }: ExistingFile,
  settings: EncoderSettings,
): AsyncGenerator<Uint8Array> {
  using file = await withRandomAccess(await open());
  const workbook = await openWorkbook(file, name).catch(() => undefined);
  const sheets = workbook && await ownSheets(workbook).catch(() => undefined);
  if (!sheets) {
    throw new SoharaError(
      `can't append to ${name}: another program has saved it, and its formulas and formats would be lost. ` +
        "Write another file",
    );
  }
  const lookups = await lookupsOf(workbook);
  for (const sheet of sheets) {
    const encoder = new XlsxEncoder({ ...settings, sheet: sheet.value, columns: undefined });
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
    if (isEmpty && settings.sheet === sheet.value) yield encoder.end(true);
  }
}

/** A flow that rewrites its input would lose the sheets that it has not read. Each of its sources reads one. */
export async function refuseLosingSheets({ name, open }: ExistingFile, sourceCount: number): Promise<void> {
  using file = await withRandomAccess(await open());
  // Its source reports a file that is no workbook.
  const workbook = await openWorkbook(file, name).catch(() => undefined);
  if (!workbook || workbook.sheets.length <= sourceCount) return;
  const filled = await filledSheets(workbook.sheets, await lookupsOf(workbook));
  if (filled.length <= sourceCount) return;
  throw new SoharaError(
    `can't replace ${name}: it has the sheets ${
      listed(filled)
    }, and those that the flow does not read would be lost. ` +
      "Write another file",
  );
}

/** Its sheets, if it has just the parts that Sohara would give it. Every other program rewrites these when it saves. */
async function ownSheets({ sheets, parts }: Workbook): Promise<(Sheet & NamedSheet)[] | undefined> {
  const values = valuesIn(await xmlIn(parts.get(WORKBOOK_PATH)));
  const named = sheets.map((sheet, index) => ({ ...sheet, value: values.get(index) ?? sheet.name }));
  const expected = Object.entries(partsAround(named));
  for (const [path, xml] of expected) if (await xmlIn(parts.get(path.toLowerCase())) !== xml) return undefined;
  return parts.size === expected.length + sheets.length ? named : undefined;
}

async function xmlIn(part: ZipEntry | undefined): Promise<string> {
  return part && part.size <= MAX_OWN_PART_BYTES ? await new Response(ReadableStream.from(part.chunks())).text() : "";
}
