import type { ByteWriter } from "../../bytes/bytes.ts";
import type { ByteRange } from "../../contracts/storage.ts";
import { type OtherField, type StructSpec, ThriftReader, writeThrift } from "./thrift.ts";

// The parts of a Parquet file that say where things are, as far as Sohara uses them.

export const MAGIC: Uint8Array = new TextEncoder().encode("PAR1");

/** How values are stored. */
export const BOOLEAN = 0, INT32 = 1, INT64 = 2, INT96 = 3, FLOAT = 4, DOUBLE = 5, BYTES = 6, FIXED_BYTES = 7;

/** How pages spell them. */
export const PLAIN = 0, PLAIN_DICTIONARY = 2, RLE = 3, RLE_DICTIONARY = 8, DELTA_BYTES = 7;
export const DELTAS = [5, 6, DELTA_BYTES];
export const DATA_PAGE = 0, DICTIONARY_PAGE = 2;

/** How often a field occurs. */
export const REQUIRED = 0, OPTIONAL = 1, REPEATED = 2;

type Mark = Record<never, never>;
export type TimeUnit = "millis" | "micros" | "nanos";

export interface TimeAnnotation {
  isUtc: boolean;
  unit: Partial<Record<TimeUnit, Mark>>;
}

/** What stored values mean. It has one member. */
export interface Logical
  extends Partial<Record<"text" | "map" | "list" | "enum" | "date" | "json" | "uuid" | "half", Mark>> {
  decimal?: { scale: number; precision: number };
  time?: TimeAnnotation;
  timestamp?: TimeAnnotation;
  integer?: { bits: number; isSigned: boolean };
  /** One that is not known here, such as `GEOMETRY`. It is kept for a copy of the column. */
  other?: OtherField;
}

export interface Annotated {
  physical: number;
  /** Of `FIXED_BYTES`. */
  length?: number;
  /** The older way to say what `logical` does, with `scale` and `precision`. */
  converted?: number;
  scale?: number;
  precision?: number;
  logical?: Logical;
}

/** A node of the schema's tree, which is listed depth first. */
export interface SchemaElement extends Partial<Annotated> {
  name: string;
  repetition?: number;
  childCount?: number;
}

/** The pages of one leaf of the schema in one row group. */
export interface ColumnChunk {
  physical: number;
  encodings: number[];
  path: string[];
  codec: number;
  valueCount: number;
  plainSize: number;
  size: number;
  dataOffset: number;
  dictionaryOffset?: number;
  statistics?: Statistics;
}

export interface Statistics {
  nullCount?: number;
  max?: Uint8Array;
  min?: Uint8Array;
  isMaxExact?: boolean;
  isMinExact?: boolean;
}

export interface RowGroup {
  columns: { fileOffset: number; chunk: ColumnChunk; encryption?: Mark }[];
  plainSize: number;
  rowCount: number;
}

export interface Footer {
  version: number;
  schema: SchemaElement[];
  rowCount: number;
  groups: RowGroup[];
  entries?: { key: string; value?: string }[];
  createdBy?: string;
  /** One for each leaf. Readers ignore statistics without it. */
  orders?: { byType: Mark }[];
}

interface PageValues {
  valueCount: number;
  encoding: number;
}

export interface PageHeader {
  type: number;
  plainSize: number;
  size: number;
  checksum?: number;
  data?: PageValues & { definitionEncoding: number; repetitionEncoding: number };
  dictionary?: PageValues;
  dataV2?: PageValues & { definitionSize: number; repetitionSize: number; isCompressed?: boolean };
}

const TIME: StructSpec = {
  1: ["isUtc", "bool"],
  2: ["unit", { 1: ["millis", {}], 2: ["micros", {}], 3: ["nanos", {}] }],
};

const SCHEMA_ELEMENT: StructSpec = {
  1: ["physical", "i32"],
  2: ["length", "i32"],
  3: ["repetition", "i32"],
  4: ["name", "text"],
  5: ["childCount", "i32"],
  6: ["converted", "i32"],
  7: ["scale", "i32"],
  8: ["precision", "i32"],
  10: ["logical", {
    1: ["text", {}],
    2: ["map", {}],
    3: ["list", {}],
    4: ["enum", {}],
    5: ["decimal", { 1: ["scale", "i32"], 2: ["precision", "i32"] }],
    6: ["date", {}],
    7: ["time", TIME],
    8: ["timestamp", TIME],
    10: ["integer", { 1: ["bits", "i8"], 2: ["isSigned", "bool"] }],
    12: ["json", {}],
    14: ["uuid", {}],
    15: ["half", {}],
    keepsOther: true,
  }],
};

export const COLUMN_CHUNK: StructSpec = {
  1: ["physical", "i32"],
  2: ["encodings", ["i32"]],
  3: ["path", ["text"]],
  4: ["codec", "i32"],
  5: ["valueCount", "i64"],
  6: ["plainSize", "i64"],
  7: ["size", "i64"],
  9: ["dataOffset", "i64"],
  11: ["dictionaryOffset", "i64"],
  12: ["statistics", {
    3: ["nullCount", "i64"],
    5: ["max", "bytes"],
    6: ["min", "bytes"],
    7: ["isMaxExact", "bool"],
    8: ["isMinExact", "bool"],
  }],
};

const FOOTER: StructSpec = {
  1: ["version", "i32"],
  2: ["schema", [SCHEMA_ELEMENT]],
  3: ["rowCount", "i64"],
  4: ["groups", [{
    1: ["columns", [{ 2: ["fileOffset", "i64"], 3: ["chunk", COLUMN_CHUNK], 8: ["encryption", {}] }]],
    2: ["plainSize", "i64"],
    3: ["rowCount", "i64"],
  }]],
  5: ["entries", [{ 1: ["key", "text"], 2: ["value", "text"] }]],
  6: ["createdBy", "text"],
  7: ["orders", [{ 1: ["byType", {}] }]],
};

const PAGE_VALUES: StructSpec = { 1: ["valueCount", "i32"], 2: ["encoding", "i32"] };

export const PAGE_HEADER: StructSpec = {
  1: ["type", "i32"],
  2: ["plainSize", "i32"],
  3: ["size", "i32"],
  4: ["checksum", "i32"],
  5: ["data", { ...PAGE_VALUES, 3: ["definitionEncoding", "i32"], 4: ["repetitionEncoding", "i32"] }],
  7: ["dictionary", PAGE_VALUES],
  8: ["dataV2", {
    1: ["valueCount", "i32"],
    4: ["encoding", "i32"],
    5: ["definitionSize", "i32"],
    6: ["repetitionSize", "i32"],
    7: ["isCompressed", "bool"],
  }],
};

/** The footer's length and the magic bytes, with which a file ends. */
export const TAIL_BYTES = 8;

const ALWAYS_NULL = 11;

export function readFooter(bytes: Uint8Array): Footer {
  const footer = new ThriftReader(bytes).struct<Footer>(FOOTER);
  for (const element of footer.schema) {
    // That a column is always null must not be said of a copy, which may be given values.
    const { logical = {} } = element;
    if (Object.keys(logical).length === 0 || logical.other?.id === ALWAYS_NULL) delete element.logical;
  }
  return footer;
}

/** Writes all that follows the last page of a file. */
export function writeFooter(out: ByteWriter, footer: Footer): void {
  const start = out.at;
  writeThrift(out, FOOTER, footer);
  out.uint32(out.at - start);
  out.append(MAGIC);
}

/** Where the chunk's first page is. Some writers give 0 or less for a dictionary that they don't have. */
export function startOf({ dataOffset, dictionaryOffset = 0 }: ColumnChunk): number {
  return dictionaryOffset >= MAGIC.length && (dictionaryOffset < dataOffset || !dataOffset)
    ? dictionaryOffset
    : dataOffset;
}

export function rangeOf(chunk: ColumnChunk): ByteRange {
  return { start: startOf(chunk), end: startOf(chunk) + chunk.size };
}

/** A page of an unknown type has none. */
export function valuesIn({ data, dataV2, dictionary }: Partial<PageHeader>): PageValues | undefined {
  return data ?? dataV2 ?? dictionary;
}

export function moved(chunk: ColumnChunk, distance: number): ColumnChunk {
  const { dataOffset, dictionaryOffset } = chunk;
  return {
    ...chunk,
    dataOffset: dataOffset + distance,
    dictionaryOffset: dictionaryOffset === undefined ? undefined : dictionaryOffset + distance,
  };
}

export function isLeaf(element: SchemaElement): element is SchemaElement & Annotated {
  return !element.childCount && element.physical !== undefined;
}
