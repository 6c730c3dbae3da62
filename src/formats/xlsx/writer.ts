import type { Writer, WriterOptions } from "../format_type.ts";
import { DEFAULT_SHEET, type EncoderSettings, XlsxEncoder } from "./encoder.ts";
import { framesOf } from "./frames.ts";
import { WorkbookLayout } from "./layout.ts";

/** Packing takes most of the time, so threads would only take memory, unless the input is far more than a sheet holds. */
const MOSTLY_FILTERED_BYTES = 2 ** 29;

export async function xlsxWriter(options: WriterOptions): Promise<Writer> {
  const types = new Map(await options.inputTypes?.());
  for (const { name, type } of options.schema ?? []) types.set(name, { declared: type });
  const isText = (name: string) => (types.get(name) as { declared?: string }).declared === "string";
  const settings: EncoderSettings = {
    sheet: options.sheet ?? DEFAULT_SHEET,
    columns: options.columns,
    textFields: new Set(types.keys().filter(isText)),
    hasHeader: options.header !== false,
    mayOverflow: !!options.roll,
  };
  return {
    encoder: new XlsxEncoder(settings),
    threadsFrom: MOSTLY_FILTERED_BYTES,
    async *rewrite(existing) {
      yield* (await import("./rewrite.ts")).framesOfWorkbook(existing, settings);
    },
    async checkReplacing(input, sourceCount) {
      await (await import("./rewrite.ts")).refuseLosingSheets(input, sourceCount);
    },
    limitChecker() {
      const layout = new WorkbookLayout();
      return (encoded) => {
        for (const { heading } of framesOf(encoded)) layout.sheetFor(heading).add(heading);
      };
    },
  };
}
