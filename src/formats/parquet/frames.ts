import type { Arena } from "../../bytes/arena.ts";
import { ByteWriter, decodeLeniently, PADDING, viewOf } from "../../bytes/bytes.ts";
import { SoharaError } from "../../util/errors.ts";
import type { Codec } from "./codecs.ts";
import { readAt } from "../../util/file_bytes.ts";
import { spread } from "./sparse.ts";
import { childrenOf, TEXT, type Type } from "./types.ts";
import type { Vector } from "./vector.ts";

// A Parquet file has one schema, which is known only once the last record has come. Until then its records wait in a
// spool, as one frame after another, each with the types that its own rows need. A spool can be cut back to the end of
// any frame and added to, which is all that checkpoints and `roll` ask of a format.
//
// A frame is six 32-bit numbers (the version, the row count, the sizes of the next three parts, and 0), a `Heading` as
// JSON, the columns' vectors, and those of their originals. A vector is six numbers (its length, its null count, the
// sizes of its three buffers, and 0), those buffers, and its children. Each part is padded to a multiple of 8 bytes.

/** Checkpoints keep spools, so a change to the layout needs a new one. */
const VERSION = 1;
const PREFIX_BYTES = 24;

export interface Heading {
  codec: Codec;
  /**
   * One that `isBlank` has only nulls and no vector, and its type counts only if no frame has values for it. One that
   * `hasOriginals` also keeps its values as they came, in case later frames make it text. One that `isRare`
   * has only some rows in its vectors, and behind each of them the `places` of those rows.
   */
  columns: { name: string; type: Type; isBlank?: true; hasOriginals?: boolean; isRare?: boolean }[];
}

export interface Frame {
  heading: Heading;
  rowCount: number;
  /** Where its vectors lie in the spool. */
  start: number;
  size: number;
  /** Of the originals, which follow. */
  originalsSize: number;
}

/** Gives the vector of a column, if it has one. */
export type Vectors = (name: string) => Vector | undefined;

const aligned = (size: number) => Math.ceil(size / 8) * 8;

export function writeFrame(
  heading: Heading,
  rowCount: number,
  vectors: Vector[],
  originals: Vector[],
  arena: Arena,
): Uint8Array {
  const json = new TextEncoder().encode(JSON.stringify(heading)), sizes = [sizeOf(vectors), sizeOf(originals)];
  const out = new ByteWriter(PREFIX_BYTES + aligned(json.length) + sizes[0] + sizes[1], arena);
  writePrefix(out, [VERSION, rowCount, json.length, ...sizes, 0]);
  writePadded(out, json);
  writeVectors(out, [...vectors, ...originals]);
  return out.written();
}

function sizeOf(vectors: Vector[]): number {
  return vectors.reduce(
    (sum, { validity, offsets, values, children }) =>
      sum + PREFIX_BYTES + aligned(validity.length) + aligned(offsets.byteLength) + aligned(values.length) +
      sizeOf(children),
    0,
  );
}

function writeVectors(out: ByteWriter, vectors: Vector[]): void {
  for (const { length, nullCount, validity, offsets, values, children } of vectors) {
    writePrefix(out, [length, nullCount, validity.length, offsets.byteLength, values.length, 0]);
    writePadded(out, validity);
    writePadded(out, new Uint8Array(offsets.buffer, offsets.byteOffset, offsets.byteLength));
    writePadded(out, values);
    writeVectors(out, children);
  }
}

function writePrefix(out: ByteWriter, numbers: number[]): void {
  numbers.forEach((number, index) => out.view.setUint32(out.at + 4 * index, number, true));
  out.at += PREFIX_BYTES;
}

function writePadded(out: ByteWriter, bytes: Uint8Array): void {
  out.append(bytes);
  while (out.at % 8 !== 0) out.byte(0);
}

/** Frames with equal headings share the object. */
export function listFrames(spool: Deno.FsFile): Frame[] {
  const frames: Frame[] = [], headings = new Map<string, Heading>();
  for (let at = 0, end = spool.statSync().size; at < end;) {
    const [version, rowCount, headingSize, size, originalsSize] = new Uint32Array(
      readAt(spool, at, new Uint8Array(PREFIX_BYTES)).buffer,
    );
    if (version !== VERSION) {
      throw new SoharaError("the records that wait to become Parquet are damaged, or are from a later release");
    }
    const json = decodeLeniently(readAt(spool, at + PREFIX_BYTES, new Uint8Array(headingSize)), 0, headingSize);
    if (!headings.has(json)) headings.set(json, JSON.parse(json));
    const start = at + PREFIX_BYTES + aligned(headingSize);
    frames.push({ heading: headings.get(json)!, rowCount, start, size, originalsSize });
    at = start + size + originalsSize;
  }
  return frames;
}

/** The vectors of the frame's columns that are not blank, by name. They lie in `room`, which must be padded. */
export function readFrame(spool: Deno.FsFile, frame: Frame, room: Uint8Array): Vectors {
  const columns = frame.heading.columns.filter(({ isBlank }) => !isBlank);
  return vectorsIn(readAt(spool, frame.start, room.subarray(0, frame.size)), columns, frame.rowCount);
}

/** The originals of the frame's columns that have them, by name. */
export function readOriginals(spool: Deno.FsFile, frame: Frame): Vectors {
  const columns = frame.heading.columns.filter(({ hasOriginals }) => hasOriginals);
  const bytes = new Uint8Array(frame.originalsSize + PADDING).subarray(0, frame.originalsSize);
  return vectorsIn(
    readAt(spool, frame.start + frame.size, bytes),
    columns.map((column) => ({ ...column, type: TEXT })),
    frame.rowCount,
  );
}

function vectorsIn(bytes: Uint8Array, columns: Heading["columns"], rowCount: number): Vectors {
  const view = viewOf(bytes);
  let at = 0;
  const next = (type: Type): Vector => {
    const [length, nullCount, ...sizes] = [0, 4, 8, 12, 16].map((offset) => view.getUint32(at + offset, true));
    at += PREFIX_BYTES;
    const [validity, marks, values] = sizes.map((size) =>
      bytes.subarray(at, (at += aligned(size)) - aligned(size) + size)
    );
    const offsets = new Int32Array(marks.buffer, marks.byteOffset, marks.length / 4);
    return { length, nullCount, validity, offsets, values, children: childrenOf(type).map(next) };
  };
  const stored = new Map(
    columns.map(({ name, type, isRare }) => [name, { type, vector: next(type), places: isRare && next(TEXT) }]),
  );
  return (name) => {
    const column = stored.get(name);
    return column?.places ? spread(column.type, column.vector, column.places, rowCount) : column?.vector;
  };
}
