// The files of one seed. Each is written when a job first needs it.

import { existsSync } from "node:fs";
import { quote, shell } from "../measure.ts";
import { duckdb, duckdbScan } from "./peers.ts";
import { LOOKUP_ROWS, type Schema } from "./schema.ts";
import { writeCsv, writeJsonLines } from "./write.ts";

const WRITERS = {
  "table.csv": (path, { columns, rows, dialect, cellSeed }) => writeCsv(path, columns, rows, dialect, cellSeed),
  "table.jsonl": (path, { columns, rows, dialect, cellSeed }) => writeJsonLines(path, columns, rows, dialect, cellSeed),
  "events.jsonl": (path, { events: { root, hasVaryingOrder }, rows, dialect, cellSeed }) =>
    writeJsonLines(path, root.fields, rows, { ...dialect, omitsNulls: true, hasVaryingOrder }, cellSeed),
  "lookup.csv": (path, { lookup, dialect, cellSeed }) =>
    writeCsv(path, [lookup.key, ...lookup.details], LOOKUP_ROWS, dialect, cellSeed),
  "table.parquet": (path, { columns, parquet }, inputs) => {
    const options = `format parquet, compression ${parquet.codec}, row_group_size ${parquet.groupRows}`;
    shell(duckdb(`copy (from ${duckdbScan(inputs.path("table.csv"), columns)}) to '${path}' (${options})`));
  },
} satisfies Record<string, (path: string, schema: Schema, inputs: Inputs) => void>;

export type InputName = keyof typeof WRITERS;

export const COMPRESSIONS = { gzip: "gz", zstd: "zst" };
export type Compression = keyof typeof COMPRESSIONS;

export class Inputs {
  constructor(readonly folder: string, readonly schema: Schema) {
    Deno.mkdirSync(folder, { recursive: true });
  }

  path(name: InputName, compression?: Compression): string {
    if (!compression) return writeOnce(`${this.folder}/${name}`, (path) => WRITERS[name](path, this.schema, this));
    const compress = (path: string): string => shell(`${compression} -1 < ${quote(this.path(name))} > ${quote(path)}`);
    return writeOnce(`${this.folder}/${name}.${COMPRESSIONS[compression]}`, compress);
  }
}

/** Calls `write` unless the file is there, and gives its path. */
export function writeOnce(path: string, write: (path: string) => void): string {
  if (existsSync(path)) return path;
  const partial = `${path}.${Deno.pid}.part`;
  write(partial);
  // Otherwise the kernel would write the file back while a job is timed.
  shell(`sync ${quote(partial)}`);
  Deno.renameSync(partial, path);
  return path;
}
