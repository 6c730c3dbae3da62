import { UsageError } from "../util/errors.ts";
import { flowFiles, isFolder } from "../flow/files.ts";

const DATA_FILE = /\.(csv|tsv|jsonl|ndjson|parquet|gz|zst)$/i;

/** Refuses what people name by mistake where one flow file belongs. */
export function flowFile(path: string): string {
  if (isFolder(path)) {
    throw new UsageError(`${path} is a folder; name one flow file in it, such as ${flowFiles([path])[0]}`);
  }
  if (DATA_FILE.test(path)) {
    throw new UsageError(`${path} is data and no flow; the flow comes first, as in: sohara run flow.yaml ${path}`);
  }
  return path;
}
