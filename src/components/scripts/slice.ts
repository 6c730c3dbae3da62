import { Batch } from "../../data/batch.ts";
import { ByteWriter, decodeText } from "../../bytes/bytes.ts";
import { RecordError } from "../../util/errors.ts";
import { gather } from "../../data/gather.ts";
import { writeJson } from "../../data/json_write.ts";
import type { Lineage } from "../../data/lineage.ts";
import { restorer } from "../../data/restore.ts";
import type { Report } from "../../contracts/output.ts";
import type { Value } from "../../data/value.ts";
import { decodeAll } from "../../formats/blocks/decoder.ts";
import { recordWriter } from "../../formats/json/encoder.ts";
import { jsonReader } from "../../formats/json/reader.ts";
import { addLongs, type Long, survivesJavaScript } from "./exact.ts";
import type { Delivery, SliceText } from "./protocol.ts";

/** A slice is parsed all at once, and then takes many times this much of the script's memory. */
const SLICE_BYTES = 192 * 2 ** 10;
const OPENING = 0x5b, COMMA = 0x2c, CLOSING = 0x5d;

/** Records of a batch, written out for a script. */
export interface Slice {
  batch: Batch;
  text: SliceText;
  /** By index into the batch's rows, the records that JavaScript might alter. */
  originals: Map<number, Value>;
}

/** The first slice of a batch, or the error if the batch's first record can't be serialised. */
export function firstSlice(batch: Batch): Slice | RecordError {
  const out = new ByteWriter(Math.min(batch.size * 256, SLICE_BYTES + 4096)), write = recordWriter(batch, out, true);
  const originals = new Map<number, Value>(), longs: Long[] = [];
  let count = 0, end = 0;
  try {
    for (; count < batch.size; count++, end = out.at) {
      out.byte(count === 0 ? OPENING : COMMA);
      write(batch.rows[count]);
      // A record that is too large for the script gets a slice of its own, so that its neighbours don't fail with it.
      if (count > 0 && out.at > SLICE_BYTES) break;
      if (survivesJavaScript(out.bytes, end + 1, out.at)) continue;
      const original = batch.record(batch.rows[count]);
      originals.set(count, original);
      addLongs(original, [count], longs);
      out.at = end + 1;
      writeJson(out, original);
    }
  } catch (error) {
    if (!(error instanceof RecordError)) throw error;
    if (count === 0) return error;
  }
  out.at = end;
  out.byte(CLOSING);
  const text = { json: decodeText(out.bytes, 0, out.at), longs: JSON.stringify(longs) };
  return { batch: batch.slice(0, count), text, originals };
}

const reader = jsonReader(true);

/** Wraps a script's output in a batch. It also gives, by line, the errors of records that exceed a limit. */
export function readRecords({ records }: Delivery): { batch: Batch; errors: Map<number, RecordError> } {
  const { batch, rejects = [] } = decodeAll(reader, records, { source: "", position: 0, timestamp: 0 }, () => {});
  return { batch, errors: new Map(rejects.map(({ provenance, error }) => [provenance.line! - 1, error])) };
}

/**
 * The results of the calls from index `first` of a slice, with their lineage. A call whose result exceeds a limit
 * fails.
 */
export function resultsOf(slice: Slice, first: number, delivery: Delivery, report: Pick<Report, "fail">): Batch {
  const { batch, errors } = readRecords(delivery);
  const rows: number[] = [], parents: number[] = [], positions: number[] = [], restored: Value[] = [];
  const parts: number[] = [];
  let line = 0, next = 0;
  delivery.counts.forEach((count, call) => {
    let size = Math.abs(count);
    const unfit = errors.size > 0 ? [...errors].filter(([at]) => at >= line && at < line + size) : undefined;
    line += size;
    if (unfit?.length) {
      next += size - unfit.length;
      size = 0;
      report.fail(slice.batch, slice.batch.rows[first + call], unfit[0][1]);
    }
    const original = slice.originals.get(first + call);
    const restore = original === undefined ? undefined : restorer(original);
    for (let position = 0; position < size; position++) {
      const row = batch.rows[next++];
      rows.push(restore ? restored.push(restore(batch.record(row))) - 1 : row);
      parts.push(restore ? 1 : 0);
      parents.push(slice.batch.rows[first + call]);
      positions.push(count < 0 ? -1 : position);
    }
  });
  const { lineage: parentLineage } = slice.batch;
  const lineage: Lineage = (row) => {
    const parent = parentLineage(parents[row]);
    return positions[row] < 0 ? parent : { ...parent, path: [...parent.path ?? [], positions[row]] };
  };
  if (restored.length === 0 && errors.size === 0) return batch.withLineage(lineage);
  return gather([batch, Batch.of(restored, lineage)], new Int32Array(rows), new Int32Array(parts)).withLineage(lineage);
}
