// A Parquet file has one schema, which is known only once the last record has come. Until then its records wait in a
// spool, as one frame after another, each with the types that its own rows need. A spool can be cut back to the end of
// any frame and added to, which is all that checkpoints and `roll` ask of a format.
//
// A frame is six 32-bit numbers (the version, the row count, the sizes of the next three parts, and 0), a `Heading` as
// JSON, the columns' vectors, and those of their originals. A vector is six numbers (its length, its null count, the
// sizes of its three buffers, and 0), those buffers, and its children. Each part is padded to a multiple of 8 bytes.

import type { Arena } from "../../bytes/arena.ts";
import { ByteWriter, decodeLeniently, viewOf } from "../../bytes/bytes.ts";
import type { KernelArena } from "../../kernels/memory.ts";
import { SoharaError } from "../../util/errors.ts";
import { readAt } from "../../util/file_bytes.ts";
import type { Codec } from "./codecs.ts";
import { append } from "./page_writer.ts";
import { childrenOf, TEXT, type Type } from "./types.ts";
import type { Vector } from "./vector.ts";

/** Checkpoints keep spools, so a change to the layout needs a new one. Version 1 has no `isPaged` and no `hasScales`. */
const VERSION = 2;
const PREFIX_BYTES = 24;

export interface Heading {
  codec: Codec;
  columns: FrameColumn[];
}

export interface FrameColumn {
  name: string;
  type: Type;
  /** It has only nulls and no vector, and its type counts only if no frame has values for it. */
  isBlank?: true;
  /** The values of its vector are a column chunk: the metadata, and then the pages. */
  isPaged?: true;
  /** It also keeps its values as they came, in case later frames make it text. */
  hasOriginals?: boolean;
  /** Its originals are only a byte for each number, which says how many places that had. */
  hasScales?: true;
  /** Its vectors have only some rows, and behind each of them is one with the places of those rows. */
  isRare?: boolean;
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

/** What a frame holds of a column, or of its originals. */
export interface StoredColumn {
  column: FrameColumn;
  vector: Vector;
  places?: Vector;
}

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
  append(out, bytes);
  while (out.at % 8 !== 0) out.byte(0);
}

/** Frames with equal headings share the object. */
export function listFrames(spool: Deno.FsFile): Frame[] {
  const frames: Frame[] = [], headings = new Map<string, Heading>();
  for (let at = 0, end = spool.statSync().size; at < end;) {
    const [version, rowCount, headingSize, size, originalsSize] = new Uint32Array(
      readAt(spool, at, new Uint8Array(PREFIX_BYTES)).buffer,
    );
    if (version < 1 || version > VERSION) {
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

/** The frame's columns that are not blank, by name. */
export function readFrame(spool: Deno.FsFile, { heading, start, size }: Frame, arena: KernelArena) {
  const columns = heading.columns.filter(({ isBlank }) => !isBlank);
  return columnsIn(readAt(spool, start, arena.bytes(size)), columns, ({ type }) => type);
}

/** The originals of the frame's columns that have them, by name. */
export function readOriginals(spool: Deno.FsFile, { heading, start, size, originalsSize }: Frame, arena: KernelArena) {
  const columns = heading.columns.filter(({ hasOriginals }) => hasOriginals);
  return columnsIn(readAt(spool, start + size, arena.bytes(originalsSize)), columns, () => TEXT);
}

function columnsIn(
  bytes: Uint8Array,
  columns: FrameColumn[],
  typeOf: (column: FrameColumn) => Type,
): Map<string, StoredColumn> {
  const view = viewOf(bytes);
  let at = 0;
  const buffer = (size: number) => bytes.subarray(at, (at += aligned(size)) - aligned(size) + size);
  const next = (type: Type): Vector => {
    const prefix = (at += PREFIX_BYTES) - PREFIX_BYTES,
      word = (index: number) => view.getUint32(prefix + 4 * index, true);
    const validity = buffer(word(2)), offsetBytes = buffer(word(3)), values = buffer(word(4));
    const offsets = new Int32Array(bytes.buffer, offsetBytes.byteOffset, offsetBytes.length / 4);
    return { length: word(0), nullCount: word(1), validity, offsets, values, children: childrenOf(type).map(next) };
  };
  return new Map(columns.map((column) => {
    const vector = next(typeOf(column));
    return [column.name, { column, vector, places: column.isRare ? next(TEXT) : undefined }];
  }));
}
