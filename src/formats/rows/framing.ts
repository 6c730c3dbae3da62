import type { Batch } from "../../data/batch.ts";
import { ByteWriter } from "../../bytes/bytes.ts";
import { type KernelArena, makeIn, withScratch } from "../../kernels/memory.ts";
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

/** Writes some rows of a batch, or none of them if one fails. */
export type WriteRows = (rows: Int32Array, out: ByteWriter, scratch: KernelArena) => void;

/** The cells of so many rows stay in the processor's cache until they are written. */
const ROWS_AT_ONCE = 8192;

/** The bytes of a batch's rows, in its arena. A row that fails is reported and left out. */
export function encodeRows(batch: Batch, report: Report, bytesPerRow: number, write: WriteRows): Uint8Array {
  if (batch.size === 0) return new Uint8Array();
  return makeIn(batch.arena, (arena) => {
    const out = new ByteWriter(Math.ceil(batch.size * bytesPerRow * 1.1), arena);
    const writeOrHalve = (rows: Int32Array): void => {
      try {
        withScratch((scratch) => write(scratch.import(rows), out, scratch));
      } catch (error) {
        if (!(error instanceof RecordError)) throw error;
        if (rows.length === 1) return report.fail(batch, rows[0], error);
        writeOrHalve(rows.subarray(0, rows.length >> 1));
        writeOrHalve(rows.subarray(rows.length >> 1));
      }
    };
    for (let at = 0; at < batch.size; at += ROWS_AT_ONCE) writeOrHalve(batch.rows.subarray(at, at + ROWS_AT_ONCE));
    return out.written();
  });
}
