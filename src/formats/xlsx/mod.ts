import type { FormatType } from "../format_type.ts";

export const xlsx: FormatType = {
  name: "xlsx",
  title: "Excel",
  // Workbooks with macros and templates are read by their signature. Excel would refuse one written under such a name.
  extensions: ["xlsx"],
  mediaType: /spreadsheetml|ms-excel\.(sheet|template)\.macroenabled/,
  // A zip archive that begins with a part of an Office document.
  // deno-lint-ignore no-control-regex
  signature: /^PK\x03\x04[^]{26}(\[Content_Types\]\.xml|_rels\/|docProps\/|xl\/)/,
  isBinary: true,
  isDelimited: true,
  hasSheets: true,
  needsClosing: "a workbook",
  translator: async () => (await import("./translator.ts")).sheetAsText,
  streamingReader: async () => (await import("./reader.ts")).sheetReader,
  writer: async (options) => await (await import("./writer.ts")).xlsxWriter(options),
  async *assemble(spool) {
    yield* (await import("./assemble.ts")).assemble(spool);
  },
};
