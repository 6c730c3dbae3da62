import { isJsonSpace } from "../../data/json_read.ts";
import { chunksOf } from "../../storage/streams.ts";
import { SoharaError } from "../../util/errors.ts";
import type { ExistingFile, Writer } from "../format_type.ts";
import type { WriteOptions } from "../options.ts";
import { withColumns } from "../rows/with_columns.ts";
import { jsonEncoder } from "./encoder.ts";
import { CLOSE_ARRAY, OPEN_ARRAY } from "./syntax.ts";

/** How far from the end of a file the last item of its array may end. */
const TAIL_BYTES = 4096;

export function jsonWriter({ columns }: WriteOptions, asArray: boolean): Writer {
  return { encoder: withColumns(columns, jsonEncoder(asArray)), rewrite: asArray ? openArray : undefined };
}

/** The array up to the end of its last item, or nothing if it has none. */
async function* openArray({ name, open }: ExistingFile): AsyncGenerator<Uint8Array> {
  let tail = new Uint8Array();
  for await (const chunk of chunksOf(await open())) {
    const joined = new Uint8Array(tail.length + chunk.length);
    joined.set(tail);
    joined.set(chunk, tail.length);
    if (joined.length > TAIL_BYTES) yield joined.subarray(0, -TAIL_BYTES);
    tail = joined.subarray(-TAIL_BYTES);
  }
  const lastBefore = (end: number) => tail.subarray(0, end).findLastIndex((byte) => !isJsonSpace(byte));
  const closing = lastBefore(tail.length);
  if (tail[closing] !== CLOSE_ARRAY) {
    throw new SoharaError(`can't append to ${name}, which is no JSON array; use JSON Lines instead`);
  }
  const last = lastBefore(closing);
  if (tail[last] !== OPEN_ARRAY) yield tail.subarray(0, last + 1);
}
