import { heap, ReusedArena } from "../../bytes/arena.ts";
import { ByteWriter, PADDING } from "../../bytes/bytes.ts";
import type { Value } from "../../data/value.ts";
import { buildVector } from "./build.ts";
import type { Codec } from "./codecs.ts";
import { columnOf } from "./columns.ts";
import { type Frame, type Heading, readFrame, readOriginals, type Vectors } from "./frames.ts";
import { type ColumnChunk, OPTIONAL, type SchemaElement } from "./metadata.ts";
import { originalAt } from "./originals.ts";
import { writePages } from "./page_writer.ts";
import { type Field, isNumber, isSameType, type Type } from "./types.ts";
import { take, type Vector } from "./vector.ts";

/** The frames of a spool that are to become one row group. It survives `structuredClone`. */
export interface GroupJob {
  spool: string;
  frames: Frame[];
  fields: Field[];
  codec: Codec;
}

export interface EncodedGroup {
  bytes: Uint8Array;
  rowCount: number;
  /** Their offsets are into `bytes`. */
  chunks: ColumnChunk[];
  /** Of the file, without its root. */
  schema: SchemaElement[];
}

/** The values of a frame's column, from its `originals` if those are given. It has no vector if they are all null. */
export function valuesOf(frame: Frame, name: string, vector: Vector | undefined, originals?: Vector): Value[] {
  if (originals) return Array.from({ length: frame.rowCount }, (_, row) => originalAt(originals, row));
  const column = vector && columnOf(typeIn(frame, name), vector);
  return Array.from({ length: frame.rowCount }, (_, row) => column ? column.value(row) : null);
}

// Their memory serves one row group after another, so nothing is awaited while they are in use.
const groupRoom = new ReusedArena(), columnRoom = new ReusedArena(), out = new ByteWriter();

export async function encodeGroup(job: GroupJob): Promise<EncodedGroup> {
  const { spool, frames, fields, codec } = job;
  const nesting = fields.some(({ type }) => type.is !== "leaf") ? await import("./nested_writer.ts") : undefined;
  using file = Deno.openSync(spool);
  groupRoom.reset();
  const readers = frames.map((frame) => readerOf(file, frame));
  out.at = 0;
  const columns = fields.map(({ name, type }) => {
    const vectors = readers.map((read) => read({ name, type }));
    if (type.is !== "leaf") return nesting!.writeNested(out, { name, type }, codec, vectors);
    columnRoom.reset();
    const chunk = writePages(out, { name, leaf: type, codec }, vectors, columnRoom);
    return { chunks: [chunk], schema: [{ name, repetition: OPTIONAL, ...type }] };
  });
  return {
    bytes: out.written().slice(),
    rowCount: frames.reduce((sum, frame) => sum + frame.rowCount, 0),
    chunks: columns.flatMap(({ chunks }) => chunks),
    schema: columns.flatMap(({ schema }) => schema),
  };
}

/** Gives a frame's vector for a field, in the field's type. Each is made when asked for, as all at once may not fit. */
function readerOf(spool: Deno.FsFile, frame: Frame): (field: Field) => Vector {
  const vectors = readFrame(spool, frame, groupRoom.bytes(frame.size + PADDING));
  let originals: Vectors | undefined;
  return ({ name, type }) => {
    const vector = vectors(name);
    if (!vector) return take(type, buildVector(type, [null], heap), new Int32Array(frame.rowCount), heap);
    if (isSameType(typeIn(frame, name), type)) return vector;
    const asWritten = isNumber(type) ? undefined : (originals ??= readOriginals(spool, frame))(name);
    return buildVector(type, valuesOf(frame, name, vector, asWritten), heap);
  };
}

const typesByName = new WeakMap<Heading, Map<string, Type>>();

function typeIn({ heading }: Frame, name: string): Type {
  const index = () => new Map(heading.columns.map(({ name, type }) => [name, type]));
  return typesByName.getOrInsertComputed(heading, index).get(name)!;
}
