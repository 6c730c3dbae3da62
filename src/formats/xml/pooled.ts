import type { CsvColumn } from "../csv/typing.ts";

/** The paths of the fields that are lists or objects in all records, whatever one of them has. */
export interface Shapes {
  lists: string[];
  objects: string[];
}

export type Choice =
  /** Without `isSure`, more of the document may change it. */
  | { path: string[]; isSure: boolean }
  | { problem: string };

/** What the heads of documents that are read together show. It survives `structuredClone`. */
export interface AllDocuments {
  /** By the name of the root, which element is a record. */
  records: Map<string, Choice>;
  /** By the name of that element. */
  fields: Map<string, Shapes & { columns: CsvColumn[] }>;
}
