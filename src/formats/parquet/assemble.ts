import manifest from "../../../package.json" with { type: "json" };
import { ByteWriter } from "../../core/bytes.ts";
import { listFrames } from "./frames.ts";
import { encodeGroups } from "./group_threads.ts";
import { fieldsOf, groupsOf, unrepeatedColumns } from "./layout.ts";
import {
  type ColumnChunk,
  INT64,
  isLeaf,
  MAGIC,
  type RowGroup,
  type SchemaElement,
  startOf,
  writeFooter,
} from "./metadata.ts";
import type { GroupJob } from "./row_group.ts";
import { type Leaf, leavesOf, meaningOf } from "./types.ts";

/** The bytes of the Parquet file that holds the records of a spool. They don't depend on the number of threads. */
export async function* assemble(spool: string, threadCount = 1): AsyncGenerator<Uint8Array> {
  const jobs = jobsOf(spool), leaves = jobs[0].fields.flatMap(({ type }) => leavesOf(type));
  const groups: RowGroup[] = [];
  let schema: SchemaElement[] = [], size = MAGIC.length;
  yield MAGIC;
  for await (const { bytes, footer } of encodeGroups(jobs, threadCount)) {
    schema = footer.schema;
    for (const group of footer.groups) {
      const last = group.columns.at(-1)!.chunk, pages = bytes.subarray(MAGIC.length, startOf(last) + last.size);
      const shift = size - MAGIC.length;
      const columns = group.columns.map(({ chunk }, index) => ({
        fileOffset: 0,
        chunk: moved(chunk, shift, leaves[index]),
      }));
      groups.push({ ...group, columns });
      size += pages.length;
      yield pages;
    }
  }
  const out = new ByteWriter(), annotations = leaves.values();
  writeFooter(out, {
    version: 1,
    schema: schema.map((element) =>
      isLeaf(element) ? { name: element.name, repetition: element.repetition, ...annotations.next().value } : element
    ),
    rowCount: groups.reduce((sum, { rowCount }) => sum + rowCount, 0),
    groups,
    createdBy: `sohara version ${manifest.version}`,
    orders: leaves.map(() => ({ byType: {} })),
  });
  yield out.written();
}

function jobsOf(spool: string): GroupJob[] {
  using file = Deno.openSync(spool);
  const frames = listFrames(file), fields = fieldsOf(file, frames), codec = frames.at(-1)?.heading.codec ?? "snappy";
  const largest = frames.reduce((a, b) => b.rowCount > a.rowCount ? b : a, frames[0]);
  const plain = largest ? unrepeatedColumns(file, largest) : [];
  return groupsOf(frames).map((frames) => ({ spool, frames, fields, codec, plain }));
}

function moved(chunk: ColumnChunk, shift: number, leaf: Leaf): ColumnChunk {
  return {
    ...chunk,
    physical: leaf.physical,
    dataOffset: chunk.dataOffset + shift,
    dictionaryOffset: chunk.dictionaryOffset && chunk.dictionaryOffset + shift,
    statistics: sortsAsStored(leaf) ? chunk.statistics : undefined,
  };
}

/** The least and greatest values were found among the stored ones, and readers would skip rows by wrong ones. */
function sortsAsStored(leaf: Leaf): boolean {
  const meaning = meaningOf(leaf);
  if (meaning.kind === "integer") return meaning.isSigned;
  if (meaning.kind === "decimal") return leaf.physical <= INT64;
  return meaning.kind === "float" ? !leaf.length : meaning.kind !== "int96" && meaning.kind !== "interval";
}
