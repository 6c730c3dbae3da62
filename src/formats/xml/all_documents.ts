// Documents that are read together have one kind of record and one shape for each field, as if they were one document.
import { SoharaError } from "../../util/errors.ts";
import { pooled } from "../csv/inference.ts";
import type { CsvColumn } from "../csv/typing.ts";
import { typesIn } from "../fields/field.ts";
import type { Chunk } from "../format.ts";
import type { ReadOptions } from "../options.ts";
import type { AllDocuments } from "./pooled.ts";
import { bodyOf, readHead } from "./reader.ts";
import { Outline, RecordFinder } from "./record_finder.ts";

/** `heads` gives the first block of each document. It is called again, so that only one is held at a time. */
export async function allDocumentsOf(heads: () => AsyncIterable<Chunk>, options: ReadOptions): Promise<AllDocuments> {
  const records = options.record ? new Map() : await recordsOf(heads(), options);
  const given = { ...options, types: undefined, allDocuments: { records, fields: new Map() } };
  const found = new Map<string, { lists: Set<string>; objects: Set<string>; columns: Map<string, CsvColumn> }>();
  for await (const chunk of heads()) {
    const dialect = dialectOf(chunk, given);
    if (!dialect?.type) continue;
    const { lists, objects, columns } = found
      .getOrInsert(dialect.path.at(-1)!, { lists: new Set(), objects: new Set(), columns: new Map() });
    for (const { column, isList, isObject } of typesIn(dialect.type)) {
      const path = column.name!, before = columns.get(path);
      if (isList) lists.add(path);
      if (isObject) objects.add(path);
      columns.set(path, before ? pooled(before, column) : column);
    }
  }
  const fields = new Map(Array.from(found, ([name, { lists, objects, columns }]) => [
    name,
    { lists: [...lists], objects: [...objects], columns: [...columns.values()] },
  ]));
  return { records, fields };
}

async function recordsOf(
  heads: AsyncIterable<Chunk>,
  { isMessage = false }: ReadOptions,
): Promise<AllDocuments["records"]> {
  const byRoot = new Map<string, Outline[]>();
  for await (const chunk of heads) {
    const found = bodyOf(chunk);
    if (found) byRoot.getOrInsert(found.root, []).push(new RecordFinder(found.body).outline());
  }
  const records: AllDocuments["records"] = new Map();
  for (const [root, outlines] of byRoot) {
    const choice = Outline.chooseForAll(outlines, isMessage);
    if (choice) records.set(root, choice);
  }
  return records;
}

function dialectOf(chunk: Chunk, options: ReadOptions) {
  try {
    return readHead(chunk, options)?.dialect;
  } catch (error) {
    // The error is reported when the document is read.
    if (!(error instanceof SoharaError)) throw error;
  }
}
