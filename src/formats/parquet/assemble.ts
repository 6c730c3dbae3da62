import manifest from "../../../package.json" with { type: "json" };
import { ByteWriter } from "../../bytes/bytes.ts";
import { listFrames } from "./frames.ts";
import { entriesFor } from "./geo.ts";
import { encodeGroups } from "./group_threads.ts";
import { fieldsOf, groupsOf } from "./layout.ts";
import { MAGIC, moved, type RowGroup, type SchemaElement, writeFooter } from "./metadata.ts";
import type { GroupJob } from "./row_group.ts";
import { leavesOf } from "./types.ts";

/** The bytes of the Parquet file that holds the records of a spool. They don't depend on the number of threads. */
export async function* assemble(spool: string, threadCount = 1): AsyncGenerator<Uint8Array> {
  const jobs = jobsOf(spool), { fields } = jobs[0], groups: RowGroup[] = [];
  let schema: SchemaElement[] = [], size = MAGIC.length;
  yield MAGIC;
  for await (const group of encodeGroups(jobs, threadCount)) {
    const { bytes, chunks, rowCount } = group;
    schema = group.schema;
    if (rowCount === 0) continue;
    const columns = chunks.map((chunk) => ({ fileOffset: 0, chunk: moved(chunk, size) }));
    groups.push({ columns, plainSize: chunks.reduce((sum, { plainSize }) => sum + plainSize, 0), rowCount });
    size += bytes.length;
    yield bytes;
  }
  const out = new ByteWriter();
  writeFooter(out, {
    version: 1,
    schema: [{ name: "schema", childCount: fields.length }, ...schema],
    rowCount: groups.reduce((sum, { rowCount }) => sum + rowCount, 0),
    groups,
    entries: entriesFor(fields),
    createdBy: `sohara version ${manifest.version}`,
    orders: fields.flatMap(({ type }) => leavesOf(type)).map(() => ({ byType: {} })),
  });
  yield out.written();
}

function jobsOf(spool: string): GroupJob[] {
  using file = Deno.openSync(spool);
  const frames = listFrames(file), fields = fieldsOf(file, frames), codec = frames.at(-1)?.heading.codec ?? "snappy";
  return groupsOf(frames).map((frames) => ({ spool, frames, fields, codec }));
}
