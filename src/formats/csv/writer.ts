import { partsOf } from "../../util/file_bytes.ts";
import type { Writer } from "../format_type.ts";
import type { WriteOptions } from "../options.ts";
import { CsvEncoder } from "./encoder.ts";

export function csvWriter(options: WriteOptions, delimiters: string): Writer {
  const encoder = new CsvEncoder(options, delimiters[0]);
  return {
    encoder,
    prepareAppend: async (existing, isFirst) =>
      await (await import("./appending.ts")).followFile(encoder, existing, isFirst, delimiters),
    widening: {
      encoderFor(batch) {
        const wider = encoder.widenedFor(batch);
        return wider && { encoder: wider, columns: wider.share()!.columns };
      },
      widen: (columns, rows) => encoder.widen(columns, rows),
      complete: (spool) => encoder.completed(partsOf(spool)),
    },
  };
}
