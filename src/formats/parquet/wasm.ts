import * as library from "parquet-wasm/esm";
import type { Arena } from "../../bytes/arena.ts";
import { decodeLeniently, PADDING } from "../../bytes/bytes.ts";
import binary from "./binary.ts";
import type { Codec } from "./codecs.ts";
import { childrenOf, type Field, hasOffsets, type Leaf, type Type, widthOf } from "./types.ts";
import { NO_BYTES, NO_OFFSETS, type Vector } from "./vector.ts";

// All calls into parquet-wasm, which handles nested columns and the rarer encodings and codecs. Only its functions on
// files in memory are used: the streaming ones drop errors when they write, and never settle on a corrupt page. Results
// are copied straight from its memory, through Arrow's C interface.

let memory: WebAssembly.Memory;

/** Loading takes as long as all the rest of a small run. */
function loaded(): typeof library {
  memory ??= library.initSync({ module: binary() }).memory;
  return library;
}

/** Where the members of `ArrowSchema` and `ArrowArray` lie, with pointers of four bytes. */
const SCHEMA = { format: 0, name: 4, childCount: 24, children: 32 };
const ARRAY = { length: 0, nullCount: 8, offset: 16, buffers: 40, children: 44 };

function wordAt(address: number, index = 0): number {
  return new DataView(memory.buffer).getUint32(address + 4 * index, true);
}

function textAt(address: number): string {
  const bytes = new Uint8Array(memory.buffer);
  return decodeLeniently(bytes, address, bytes.indexOf(0, address));
}

/** The columns of a file. The library knows the many ways to spell a list or a map, and `leaves` are put into those. */
export function readFields(file: Uint8Array, leaves: Leaf[]): Field[] {
  using schema = loaded().readSchema(file).intoFFI();
  let leafCount = 0;
  const fieldsAt = (address: number): Field[] =>
    Array.from({ length: wordAt(address + SCHEMA.childCount) }, (_, index) => {
      const child = wordAt(wordAt(address + SCHEMA.children), index);
      return { name: textAt(wordAt(child + SCHEMA.name)), type: typeAt(child) };
    });
  const typeAt = (address: number): Type => {
    const format = textAt(wordAt(address + SCHEMA.format));
    if (format === "+s") return { is: "struct", fields: fieldsAt(address) };
    if (format === "+l" || format === "+m") {
      return { is: format === "+l" ? "list" : "map", item: fieldsAt(address)[0].type };
    }
    return leaves[leafCount++];
  };
  return fieldsAt(schema.addr());
}

/** Decodes `count` rows of a file that has one column. */
export function readVector(file: Uint8Array, type: Type, offset: number, count: number, arena: Arena): Vector {
  using batches = loaded().readParquet(file, { batchSize: count, offset, limit: count }).intoFFI();
  const vector = batches.numArrays() === 1
    ? vectorAt(wordAt(wordAt(batches.arrayAddr(0) + ARRAY.children)), type, arena)
    : undefined;
  if (vector?.length !== count) throw new Error("it has fewer values than the footer says");
  return vector;
}

function vectorAt(address: number, type: Type, arena: Arena): Vector {
  if (wordAt(address + ARRAY.offset) !== 0) throw new Error("parquet-wasm gave a slice of an array");
  const length = wordAt(address + ARRAY.length), nullCount = wordAt(address + ARRAY.nullCount);
  const buffer = (index: number, size: number) => {
    const copy = arena.bytes(size + PADDING).subarray(0, size);
    if (size > 0) copy.set(new Uint8Array(memory.buffer, wordAt(wordAt(address + ARRAY.buffers), index), size));
    return copy;
  };
  let offsets = NO_OFFSETS, values = NO_BYTES;
  if (hasOffsets(type)) {
    const bytes = buffer(1, 4 * (length + 1));
    offsets = new Int32Array(bytes.buffer, bytes.byteOffset, length + 1);
  }
  if (type.is === "leaf") {
    values = hasOffsets(type) ? buffer(2, offsets[length]) : buffer(1, length * widthOf(type) || length + 7 >> 3);
  }
  const children = childrenOf(type)
    .map((child, index) => vectorAt(wordAt(wordAt(address + ARRAY.children), index), child, arena));
  return { length, nullCount, validity: buffer(0, nullCount && length + 7 >> 3), offsets, values, children };
}

const CODECS = {
  snappy: library.Compression.SNAPPY,
  gzip: library.Compression.GZIP,
  zstd: library.Compression.ZSTD,
  none: library.Compression.UNCOMPRESSED,
};

/** Encodes an Arrow IPC stream as a file of one row group. */
export function writeFile(stream: Uint8Array, codec: Codec): Uint8Array {
  const builder = new (loaded().WriterPropertiesBuilder)()
    .setCompression(CODECS[codec])
    .setStatisticsEnabled(library.EnabledStatistics.Chunk)
    .setMaxRowGroupSize(2 ** 31 - 1);
  return library.writeParquet(library.Table.fromIPCStream(stream), builder.build());
}
