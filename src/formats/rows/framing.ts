import type { Batch } from "../../data/batch.ts";
import type { ByteWriter } from "../../bytes/bytes.ts";
import { RecordError } from "../../util/errors.ts";
import type { Report } from "../../contracts/output.ts";
import type { Encoder } from "../format.ts";

/** For formats that are just one record after another. */
export const plainFraming: Omit<Encoder, "encode"> = {
  share: () => true,
  adopt: () => {},
  begin: (encoded) => [encoded],
  end: () => new Uint8Array(),
};

/** Writes every row. One that fails is reported and leaves no bytes behind. */
export function writeRows(batch: Batch, report: Report, out: ByteWriter, write: (row: number) => void): void {
  const { rows } = batch;
  let index = 0, start = 0;
  while (index < rows.length) {
    try {
      for (; index < rows.length; index++) {
        start = out.at;
        write(rows[index]);
      }
    } catch (error) {
      if (!(error instanceof RecordError)) throw error;
      out.at = start;
      report.fail(batch, rows[index++], error);
    }
  }
}
