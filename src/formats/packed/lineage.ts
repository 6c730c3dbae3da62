import type { Batch } from "../../data/batch.ts";
import { decodeText } from "../../bytes/bytes.ts";
import { type Cells, Kind, writeCells } from "../../data/cells.ts";
import { encodeValue } from "../../data/codec.ts";
import { parseJson } from "../../data/json_read.ts";
import type { Provenance } from "../../data/lineage.ts";
import type { Fields, Value } from "../../data/value.ts";
import { wrapperOf } from "../../data/wrapper.ts";
import type { KernelArena } from "../../kernels/memory.ts";

/** The part of the provenance that the rows of a batch usually share. `metadata` is in the codec's form. */
export type Origin = Pick<Provenance, "source" | "timestamp" | "file"> & { metadata?: string };

/** A batch's provenance by index into its rows. */
export interface SplitLineage {
  origin: Origin;
  positions: Float64Array;
  /** 0 for none. */
  lines: Int32Array;
  /** Of a row that has other parts of a provenance: an encoded object of those. It is absent if no row has. */
  rests?: Cells;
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

export function splitLineage({ rows, lineage }: Batch, arena: KernelArena): SplitLineage {
  const positions = arena.float64(rows.length),
    lines = arena.int32(rows.length),
    others = new Map<number, Provenance>();
  if (rows.length === 0) return { origin: { source: "", timestamp: 0 }, positions, lines };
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
    others.set(i, own);
  }
  const encoded = metadata && encodeValue(metadata);
  const origin = { source, timestamp, file, metadata: encoded && decodeText(encoded, 0, encoded.length) };
  if (others.size === 0) return { origin, positions, lines };
  const rests = writeCells(arena.uint32(2 * rows.length).fill(0), Int32Array.from(others.keys()), arena, (i, out) => {
    const own = others.get(i)!, rest: Fields = new Map();
    const usual: Provenance = {
      source,
      timestamp,
      file,
      metadata,
      position: positions[i],
      line: lines[i] || undefined,
    };
    for (const part of PARTS) if (own[part] !== usual[part]) rest.set(part, wrapperOf(own[part]));
    out.append(encodeValue(rest));
    return Kind.JSON;
  });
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
