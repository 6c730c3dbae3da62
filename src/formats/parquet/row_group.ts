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

/** It keeps its memory from one row group to the next. */
export class GroupEncoder {
  readonly #frames = new ReusedArena();
  readonly #column = new ReusedArena();
  readonly #out = new ByteWriter();

  async encode(job: GroupJob): Promise<EncodedGroup> {
    const { frames, fields, codec } = job, batches = this.#read(job), out = this.#out;
    const chunks: ColumnChunk[] = [], schema: SchemaElement[] = [];
    out.at = 0;
    for (const [index, { name, type }] of fields.entries()) {
      const vectors = batches.map((vectors) => vectors[index]);
      if (type.is === "leaf") {
        this.#column.reset();
        chunks.push(writePages(out, { name, leaf: type, codec }, vectors, this.#column));
        schema.push({ name, repetition: OPTIONAL, ...type });
      } else {
        const nested = (await import("./nested_writer.ts")).writeNested(out, { name, type }, codec, vectors);
        chunks.push(...nested.chunks);
        schema.push(...nested.schema);
      }
    }
    const rowCount = frames.reduce((sum, frame) => sum + frame.rowCount, 0);
    return { bytes: out.written().slice(), rowCount, chunks, schema };
  }

  /** For each frame, a vector for each field, in the field's type. */
  #read({ spool, frames, fields }: GroupJob): Vector[][] {
    using file = Deno.openSync(spool);
    this.#frames.reset();
    return frames.map((frame) => {
      const vectors = readFrame(file, frame, this.#frames.bytes(frame.size + PADDING));
      let originals: Map<string, Vector> | undefined;
      return fields.map(({ name, type }) => {
        const vector = vectors.get(name);
        if (vector && isSameType(typeIn(frame, name), type)) return vector;
        const asWritten = isNumber(type) ? undefined : (originals ??= readOriginals(file, frame)).get(name);
        return buildVector(type, valuesOf(frame, name, vector, asWritten), heap);
      });
    });
  }
}

function typeIn({ heading }: Frame, name: string): Type {
  return heading.columns.find((column) => column.name === name)!.type;
}
