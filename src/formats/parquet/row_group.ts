import { heap, ReusedArena } from "../../core/arena.ts";
import { ByteWriter, PADDING } from "../../core/bytes.ts";
import type { Value } from "../../core/value.ts";
import { buildVector } from "./build.ts";
import type { Codec } from "./codecs.ts";
import { columnOf } from "./columns.ts";
import { type Frame, readFrame, readOriginals } from "./frames.ts";
import { type ColumnChunk, OPTIONAL, type SchemaElement } from "./metadata.ts";
import { originalAt } from "./originals.ts";
import { writePages } from "./page_writer.ts";
import { type Field, isNumber, isSameType, type Type } from "./types.ts";
import type { Vector } from "./vector.ts";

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
  const { frames, fields, codec } = job;
  const nesting = fields.some(({ type }) => type.is !== "leaf") ? await import("./nested_writer.ts") : undefined;
  const batches = batchesOf(job);
  out.at = 0;
  const columns = fields.map(({ name, type }, index) => {
    const vectors = batches.map((vectors) => vectors[index]);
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

/** For each frame, a vector for each field, in the field's type. */
function batchesOf({ spool, frames, fields }: GroupJob): Vector[][] {
  using file = Deno.openSync(spool);
  groupRoom.reset();
  return frames.map((frame) => {
    const vectors = readFrame(file, frame, groupRoom.bytes(frame.size + PADDING));
    let originals: Map<string, Vector> | undefined;
    return fields.map(({ name, type }) => {
      const vector = vectors.get(name);
      if (vector && isSameType(typeIn(frame, name), type)) return vector;
      const asWritten = isNumber(type) ? undefined : (originals ??= readOriginals(file, frame)).get(name);
      return buildVector(type, valuesOf(frame, name, vector, asWritten), heap);
    });
  });
}

function typeIn({ heading }: Frame, name: string): Type {
  return heading.columns.find((column) => column.name === name)!.type;
}
