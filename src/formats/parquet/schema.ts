// From the schema in a file's footer to its columns.

import { ByteWriter } from "../../bytes/bytes.ts";
import { MAX_RECORD_BYTES } from "../../util/limits.ts";
import * as parquet from "./metadata.ts";
import type { SchemaElement } from "./metadata.ts";
import { type Field, isUtf8, type Leaf, leavesOf, meaningOf, TEXT, type Type } from "./types.ts";
import { readFields } from "./wasm.ts";

export interface InputColumn extends Field {
  /** Its part of the schema, as parquet-wasm is to see it. */
  schema: SchemaElement[];
  /** Which chunks of a row group are its own. */
  firstLeaf: number;
  leafCount: number;
}

/** The greatest levels that a leaf's values can have. */
export interface Levels {
  repetition: number;
  definition: number;
}

/** Each value of a decimal is spelt with all its places. PostgreSQL declares no more than these. */
const MAX_SCALE = 1000;
/** The older annotations. */
const MAP = 1, LIST = 3;

export function columnsOf(schema: SchemaElement[]): InputColumn[] {
  if (!schema.slice(1).every(isWellFormed)) throw new Error("a column has no name, or an impossible type");
  const leaves = schema.filter(parquet.isLeaf).map(leafOf), shown = schema.flatMap(withMapsInLists).map(asStored);
  const subtrees = subtreesOf(shown);
  const isFlat = shown.slice(1).every((element) => parquet.isLeaf(element) && element.repetition !== parquet.REPEATED);
  const fields = isFlat
    ? leaves.map((type, index) => ({ name: subtrees[index][0].name, type }))
    : readFields(emptyFile(shown), leaves);
  const names = uniqueNames(fields), given = subtreesOf(schema);
  let firstLeaf = 0;
  return fields.map((field, index) => {
    const type = annotated(field.type, given[index]), leafCount = leavesOf(type).length;
    firstLeaf += leafCount;
    return { name: names[index], type, schema: subtrees[index], firstLeaf: firstLeaf - leafCount, leafCount };
  });
}

/** For each leaf of one column's elements. */
export function levelsOf(schema: SchemaElement[]): Levels[] {
  const elements = schema.values();
  const walk = (above: Levels): Levels[] => {
    const element = elements.next().value!, { repetition, childCount = 0 } = element;
    const levels = {
      repetition: above.repetition + Number(repetition === parquet.REPEATED),
      definition: above.definition + Number(repetition !== parquet.REQUIRED),
    };
    return parquet.isLeaf(element) ? [levels] : Array.from({ length: childCount }, () => walk(levels)).flat();
  };
  return walk({ repetition: 0, definition: 0 });
}

/** A struct may have an annotation too, such as `VARIANT`. */
function annotated(type: Type, elements: SchemaElement[]): Type {
  const [{ logical }] = elements;
  if (type.is !== "struct" || !logical?.other) return type;
  const areRequired = subtreesOf(elements).map(([{ repetition }]) => repetition === parquet.REQUIRED);
  return {
    ...type,
    logical,
    fields: type.fields.map((field, index) => ({ ...field, isRequired: areRequired[index] })),
  };
}

/** In an old list of maps the map itself is repeated, which parquet-wasm refuses. The usual form has the same levels. */
function withMapsInLists(element: SchemaElement, index: number, schema: SchemaElement[]): SchemaElement[] {
  if (element.repetition !== parquet.REPEATED || element.converted !== MAP || schema[index - 1]?.converted !== LIST) {
    return [element];
  }
  return [{ name: "list", repetition: parquet.REPEATED, childCount: 1 }, { ...element, repetition: parquet.REQUIRED }];
}

function isWellFormed(element: SchemaElement): boolean {
  if (
    element.name === undefined || ![parquet.REQUIRED, parquet.OPTIONAL, parquet.REPEATED].includes(element.repetition!)
  ) return false;
  if (!parquet.isLeaf(element)) return true;
  const { physical, length = 0 } = element, meaning = meaningOf(element);
  if (meaning.kind === "decimal" && !(meaning.scale >= 0 && meaning.scale <= MAX_SCALE)) return false;
  return physical === parquet.FIXED_BYTES
    ? length > 0 && length <= MAX_RECORD_BYTES
    : physical >= parquet.BOOLEAN && physical <= parquet.BYTES;
}

function leafOf({ physical, length, converted, scale, precision, logical }: parquet.Annotated): Leaf {
  return { is: "leaf", physical, length: length || undefined, converted, scale, precision, logical };
}

/** Text stays marked as such to have its UTF-8 checked. An INT96 is stored just as 12 bytes are. */
function asStored(element: SchemaElement): SchemaElement {
  if (!parquet.isLeaf(element)) return element;
  const { name, repetition, physical, length } = element;
  if (physical === parquet.INT96) return { name, repetition, physical: parquet.FIXED_BYTES, length: 12 };
  return { name, repetition, physical, length, converted: isUtf8(element) ? TEXT.converted : undefined };
}

function emptyFile(schema: SchemaElement[]): Uint8Array {
  const out = new ByteWriter();
  out.append(parquet.MAGIC);
  parquet.writeFooter(out, { version: 1, schema, rowCount: 0, groups: [] });
  return out.written();
}

/** The elements of each top-level column. */
function subtreesOf(schema: SchemaElement[]): SchemaElement[][] {
  const subtrees: SchemaElement[][] = [];
  let missing = 0;
  for (const element of schema.slice(1)) {
    if (missing === 0) {
      subtrees.push([]);
      missing = 1;
    }
    subtrees.at(-1)!.push(element);
    missing += (element.childCount ?? 0) - 1;
  }
  return subtrees;
}

/** A repeated name becomes `x_2`, as in CSV. */
function uniqueNames(fields: Field[]): string[] {
  const taken = new Set<string>();
  return fields.map(({ name }) => {
    let unique = name;
    for (let count = 2; taken.has(unique); count++) unique = `${name}_${count}`;
    taken.add(unique);
    return unique;
  });
}
