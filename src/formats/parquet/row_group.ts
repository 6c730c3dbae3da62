// Turns some frames of a spool into a row group.

import { ByteWriter } from "../../bytes/bytes.ts";
import type { Cells } from "../../data/cells.ts";
import { firstRows } from "../../data/rows.ts";
import { kernels } from "../../kernels/built/parquet_read.ts";
import { addressOf, copyInside, type KernelArena, withScratch } from "../../kernels/memory.ts";
import { type Codec, CODECS } from "./codecs.ts";
import { type CodedCells, dictionaryOf } from "./dictionary.ts";
import { decodeChunk } from "./frame_pages.ts";
import { FrameReader } from "./frame_reader.ts";
import type { Frame } from "./frames.ts";
import { type ColumnChunk, OPTIONAL, type SchemaElement } from "./metadata.ts";
import { type Chunk, ChunkWriter } from "./page_writer.ts";
import { type Field, hasCells } from "./types.ts";
import { bitAt, type Coded, isNullAt, nullsOf, storedCells, take } from "./vector.ts";

/** It survives `structuredClone`. */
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

/** A dictionary is kept if it has fewer entries than this fraction of the values. */
const MAX_DISTINCT = 0.75;

/** The group's bytes lie in `arena`. */
export async function encodeGroup(
  { spool, frames, fields, codec }: GroupJob,
  arena: KernelArena,
): Promise<EncodedGroup> {
  const nesting = fields.some(({ type }) => type.is !== "leaf") ? await import("./nested_writer.ts") : undefined;
  using file = Deno.openSync(spool);
  const out = new ByteWriter(frames.reduce((sum, { size }) => sum + size, 2 ** 16), arena);
  const columns = withScratch((frameArena) => {
    const readers = frames.map((frame) => new FrameReader(file, frame, frameArena));
    return fields.map((field) =>
      withScratch((scratch) => {
        const { name, type } = field;
        if (type.is !== "leaf") {
          const vectors = readers.map((reader) => reader.coded(field, scratch))
            .map(({ entries, codes }) => codes ? take(type, entries, codes, scratch) : entries);
          return nesting!.writeNested(out, field, codec, vectors);
        }
        const writer = new ChunkWriter(out, type, codec, scratch);
        if (hasCells(type)) writeValues(writer, field, readers);
        else writer.booleans(booleanCodes(readers.map((reader) => reader.coded(field, scratch)), scratch));
        return { chunks: [writer.finish(name)], schema: [{ name, repetition: OPTIONAL, ...type }] };
      })
    );
  });
  return {
    bytes: out.written(),
    rowCount: frames.reduce((sum, frame) => sum + frame.rowCount, 0),
    chunks: columns.flatMap(({ chunks }) => chunks),
    schema: columns.flatMap(({ schema }) => schema),
  };
}

/** A chunk has a dictionary only if no frame has given up on one. Otherwise finished pages are copied. */
function writeValues(writer: ChunkWriter, field: Field, readers: FrameReader[]): void {
  const { leaf, codec, arena } = writer;
  const parts = readers.map((reader): Chunk | CodedCells => {
    const paged = reader.chunk(field);
    if (paged?.chunk.codec === CODECS[codec] && paged.chunk.dictionaryOffset === undefined) return paged;
    const { entries, codes } = paged ? decodeChunk(leaf, paged, arena) : reader.coded(field, arena);
    return { cells: storedCells(leaf, entries, firstRows(entries.length), arena), codes };
  });
  const dictionary = parts.every((part) => "cells" in part) && dictionaryOf(parts, arena);
  if (dictionary) {
    const { entries, codes } = dictionary, valueCount = codes.length - nullsOf(codes, arena).nullCount;
    if (entries.length / 2 < MAX_DISTINCT * valueCount) return writer.dictionary(dictionary);
  }
  const waiting: CodedCells[] = [];
  for (const part of [...parts, undefined]) {
    if (part && "cells" in part) waiting.push(part);
    else {
      if (waiting.length > 0) writer.plain(joined(waiting.splice(0), arena));
      if (part) writer.copy(part);
    }
  }
}

/** A cell for each row of the parts. */
function joined(parts: CodedCells[], arena: KernelArena): Cells {
  const all = arena.uint32(parts.reduce((sum, { cells, codes }) => sum + (codes ? 2 * codes.length : cells.length), 0));
  let at = 0;
  for (const { cells, codes } of parts) {
    if (codes) kernels.gatherCells(addressOf(cells), addressOf(codes), codes.length, addressOf(all) + 4 * at);
    else copyInside(cells, all.subarray(at));
    at += codes ? 2 * codes.length : cells.length;
  }
  return all;
}

function booleanCodes(parts: Coded[], arena: KernelArena): Int32Array {
  const all = arena.int32(parts.reduce((sum, { entries, codes }) => sum + (codes ?? entries).length, 0));
  let at = 0;
  for (const { entries, codes = firstRows(entries.length) } of parts) {
    for (let i = 0; i < codes.length; i++) {
      all[at++] = isNullAt(entries, codes[i]) ? 0 : 1 + Number(bitAt(entries.values, codes[i]));
    }
  }
  return all;
}
