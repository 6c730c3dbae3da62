import type { Batch } from "../../data/batch.ts";
import { decodeText } from "../../bytes/bytes.ts";
import { encodeValue } from "../../data/codec.ts";
import { parseJson } from "../../data/json_read.ts";
import type { Provenance } from "../../data/lineage.ts";
import type { Fields, Value } from "../../data/value.ts";
import { wrapperOf } from "../../data/wrapper.ts";

/** The part of the provenance that the rows of a batch usually share. `metadata` is in the codec's form. */
export type Origin = Pick<Provenance, "source" | "timestamp" | "file"> & { metadata?: string };

/** A batch's provenance by index into its rows. */
export interface SplitLineage {
  origin: Origin;
  positions: Float64Array;
  /** 0 for none. */
  lines: Int32Array;
  /** For the few rows that have more to say: an encoded object of those parts of their provenance. */
  rests: Uint8Array[];
}

const PARTS = [
  "source",
  "timestamp",
  "file",
  "metadata",
  "path",
  "run",
  "position",
  "line",
  "hops",
  "trace",
  "order",
  "event",
  "rank",
] as const;

export function splitLineage({ rows, lineage, arena }: Batch): SplitLineage {
  const positions = arena.float64(rows.length), lines = arena.int32(rows.length), rests: Uint8Array[] = [];
  if (rows.length === 0) return { origin: { source: "", timestamp: 0 }, positions, lines, rests };
  const { source, timestamp, file, metadata } = lineage(rows[0]);
  for (let i = 0; i < rows.length; i++) {
    const own = lineage(rows[i]);
    const position = positions[i] = typeof own.position === "number" ? own.position : 0;
    const line = (lines[i] = (own.line ?? 0) | 0) || undefined;
    if (
      own.source === source && own.timestamp === timestamp && own.file === file && own.metadata === metadata &&
      own.path === undefined && own.run === undefined && own.position === position && own.line === line &&
      own.hops === undefined && own.event === undefined
    ) continue;
    const usual: Provenance = { source, timestamp, file, metadata, position, line }, rest: Fields = new Map();
    for (const part of PARTS) if (own[part] !== usual[part]) rest.set(part, wrapperOf(own[part]));
    rests[i] = encodeValue(rest);
  }
  const encoded = metadata && encodeValue(metadata);
  const origin = { source, timestamp, file, metadata: encoded && decodeText(encoded, 0, encoded.length) };
  return { origin, positions, lines, rests };
}

/** Rows of one origin get the same object, so that they still share an origin when they are packed again. */
const metadataOf = new WeakMap<Origin, Fields>();

export function unpackProvenance(origin: Origin, position: number, line: number, rest: Value): Provenance {
  const { source, timestamp, file } = origin;
  if (origin.metadata && !metadataOf.has(origin)) metadataOf.set(origin, parseJson(origin.metadata, true) as Fields);
  const metadata = origin.metadata ? metadataOf.get(origin) : undefined;
  const provenance = { source, position, timestamp, file, line: line || undefined, metadata };
  if (rest instanceof Map) rest.forEach((value, part) => Object.assign(provenance, { [part]: value ?? undefined }));
  return provenance;
}
