import type { Context } from "hono";
import { isJsonSpace } from "../../data/json_read.ts";
import type { Value } from "../../data/value.ts";
import { decodeAll } from "../../formats/blocks/decoder.ts";
import { readerOf } from "../../formats/mod.ts";
import { hasBom } from "../../formats/sniff.ts";
import { UsageError } from "../../util/errors.ts";
import { bodyOf } from "./http.ts";

/** The records in a body of JSON, JSON Lines or CSV. An empty body is one empty record. */
export async function recordsBody(c: Context): Promise<Value[]> {
  const body = await bodyOf(c);
  const format = /^text\/csv\b/i.test(c.req.header("Content-Type") ?? "") ? "csv" : "json";
  if (body.every(isJsonSpace)) return [new Map()];
  const origin = { source: "", position: 0, timestamp: 0, file: "the input" };
  const bytes = body.subarray(hasBom(body) ? 3 : 0);
  const { batch, rejects: [bad] = [] } = decodeAll(await readerOf(format, { infer: true }), bytes, origin, () => {});
  if (bad) throw new UsageError(`line ${bad.provenance.line} of the input: ${bad.error.message}`);
  if (batch.size === 0) {
    throw new UsageError("the input has no records; give JSON, JSON Lines, or CSV with a header and rows");
  }
  return batch.records();
}
