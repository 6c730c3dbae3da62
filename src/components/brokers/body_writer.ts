import { ByteWriter } from "../../bytes/bytes.ts";
import type { Report } from "../../contracts/output.ts";
import type { Awaitable } from "../../contracts/step.ts";
import type { Batch } from "../../data/batch.ts";
import { Shape } from "../../data/shape.ts";
import { type Encoder, LF } from "../../formats/format.ts";
import { formatOf } from "../../formats/mod.ts";
import { RecordError } from "../../util/errors.ts";
import type { MessageWriteOptions } from "./options.ts";

export interface BodyWriter {
  contentType?: string;
  /**
   * The function is called for the rows in order, apart from those that were reported as failed. It may throw a
   * `RecordError`. A body lies outside the batch's memory, and a tombstone has none.
   */
  bind(batch: Batch, report: Report): Awaitable<(row: number) => Uint8Array | null>;
}

const CONTENT_TYPES: Record<string, string> = {
  json: "application/json",
  jsonl: "application/x-ndjson",
  csv: "text/csv",
  tsv: "text/tab-separated-values",
  text: "text/plain",
};

export async function bodyWriter({ keepsTombstones, ...options }: MessageWriteOptions): Promise<BodyWriter> {
  const writer = await formatWriter(options);
  return keepsTombstones ? { ...writer, bind: (batch, report) => withTombstones(writer, batch, report) } : writer;
}

/** A record that was read from a tombstone, and is still empty, is one again. */
async function withTombstones(writer: BodyWriter, batch: Batch, report: Report) {
  const isEmpty = (shape: Shape) => shape !== Shape.BARE && shape.names.length === 0;
  if (!batch.backing.shapes.some(isEmpty)) return await writer.bind(batch, report);
  const isTombstone = (row: number) => isEmpty(batch.shape(row)) && batch.lineage(row).metadata?.get("tombstone");
  const tombstones = new Set(batch.rows.filter(isTombstone));
  const bodyOf = await writer.bind(batch.where((row) => !tombstones.has(row)), report);
  return (row: number) => tombstones.has(row) ? null : bodyOf(row);
}

async function formatWriter({ body, format, ...options }: MessageWriteOptions): Promise<BodyWriter> {
  if (body === "raw") return { bind: rawBodies };
  // A body is one value, and not an array of one.
  const newEncoder = async () => (await formatOf(format === "json" ? "jsonl" : format).writer!(options)).encoder;
  const encoder = await newEncoder(), contentType = CONTENT_TYPES[format];
  if (format === "json" || format === "jsonl") {
    return { contentType, bind: (batch, report) => jsonBodies(encoder, batch, report, format === "jsonl") };
  }
  return {
    contentType,
    async bind(batch, report) {
      // A body that names its columns need not have those of the first record.
      const { shapes, shapeOf } = batch.backing, hasOwnHeader = formatOf(format).isDelimited && options.header;
      const encoders = await Promise.all(shapes.map(({ names }) => {
        // Nor may an empty record settle that there are no columns.
        return hasOwnHeader || (names.length === 0 && encoder.awaitsColumns) ? newEncoder() : encoder;
      }));
      return wholeBodies((row) => encoders[shapeOf?.[row] ?? 0], batch, report, format);
    },
  };
}

/** The batch is written at once, and cut at its line ends. */
function jsonBodies(
  encoder: Encoder,
  batch: Batch,
  report: Report,
  keepsLineEnd: boolean,
): (row: number) => Uint8Array {
  const failed = new Set<number>(), ends = new Int32Array(batch.backing.rowCount), starts = ends.slice();
  const fail: Report["fail"] = (batch, row, error) => (failed.add(row), report.fail(batch, row, error));
  const lines = encoder.encode(batch, { ...report, fail }).slice();
  let at = 0;
  for (const row of batch.rows) {
    if (failed.size > 0 && failed.has(row)) continue;
    at = lines.indexOf(LF, starts[row] = at) + 1;
    ends[row] = keepsLineEnd ? at : at - 1;
  }
  return (row) => lines.subarray(starts[row], ends[row]);
}

/** Each body is a whole output, so that of CSV has its header. A line of text goes without its line end. */
function wholeBodies(
  encoderOf: (row: number) => Encoder,
  batch: Batch,
  report: Report,
  format: string,
): (row: number) => Uint8Array {
  const out = new ByteWriter(64 * batch.size);
  const fail: Report["fail"] = (_batch, _row, error) => {
    throw error;
  };
  return (row) => {
    const encoder = encoderOf(row);
    const encoded = encoder.encode(batch.select(Int32Array.of(row)), { ...report, fail }), start = out.at;
    for (const part of [...encoder.begin(encoded), encoder.end(false)]) out.append(part);
    return out.bytes.subarray(start, format === "text" ? out.at - 1 : out.at);
  };
}

function rawBodies(batch: Batch): (row: number) => Uint8Array {
  const column = batch.column("base64");
  return (row) => {
    try {
      return Uint8Array.fromBase64(column.value(row) as string);
    } catch (cause) {
      throw new RecordError("with `body: raw` a record needs its bytes as Base64 in the field `base64`", { cause });
    }
  };
}
