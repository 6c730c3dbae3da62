// Pages of older writers that parquet-wasm would refuse or misread. Their chunk is written again, as
// uncompressed pages of the first version.

import { ByteWriter, viewOf } from "../../bytes/bytes.ts";
import { withScratch } from "../../kernels/memory.ts";
import { BROTLI, CODECS, expand, LZ4, zlib } from "./codecs.ts";
import { expandLz4, hasSeveralParts } from "./lz4.ts";
import { DATA_PAGE, DELTA_BYTES, PAGE_HEADER, type PageHeader, RLE, valuesIn } from "./metadata.ts";
import type { Page } from "./pages.ts";
import type { Levels } from "./schema.ts";
import { ThriftReader, writeThrift } from "./thrift.ts";

/** Those that these writers had. */
const OLD_CODECS = [...Object.values(CODECS), BROTLI, LZ4];

/** The chunk without compression, or `undefined` if parquet-wasm can have it as it is. */
export function rewritten(pages: Page[], codec: number, levels: Levels): Uint8Array | undefined {
  const isSuspect = (page: Page) =>
    (codec === LZ4 && hasSeveralParts(packedPartOf(page), page.plainSize)) || startsWithinRow(page, levels) ||
    valuesIn(page)?.encoding === DELTA_BYTES;
  if (!OLD_CODECS.includes(codec) || !pages.some(isSuspect)) return undefined;
  const out = new ByteWriter();
  for (const page of pages.filter(valuesIn)) {
    const { data, dataV2, dictionary, type } = page, body = bodyOf(page, codec, levels);
    const header: PageHeader = { type, plainSize: body.length, size: body.length, data, dictionary };
    if (dataV2) {
      header.type = DATA_PAGE;
      header.data = { ...dataV2, definitionEncoding: RLE, repetitionEncoding: RLE };
    }
    if (header.data?.encoding === DELTA_BYTES) checkFirstPrefix(body, header.data, levels);
    writeThrift(out, PAGE_HEADER, header);
    out.append(body);
  }
  return out.written();
}

function packedPartOf({ bytes, dataV2 }: Page): Uint8Array {
  return dataV2 ? bytes.subarray(dataV2.repetitionSize + dataV2.definitionSize) : bytes;
}

/** A page of the second version must start a row. Older versions of Arrow cut their pages anywhere. */
function startsWithinRow({ bytes, dataV2 }: Page, { repetition }: Levels): boolean {
  if (!dataV2?.repetitionSize || repetition === 0) return false;
  const reader = new ThriftReader(bytes), width = 32 - Math.clz32(repetition);
  reader.unsigned();
  return bytes[reader.at] % 2 ** width > 0;
}

function bodyOf(page: Page, codec: number, { repetition, definition }: Levels): Uint8Array {
  const { bytes, plainSize, dataV2 } = page;
  if (!dataV2) return expanded(codec, bytes, plainSize);
  const { repetitionSize, definitionSize, isCompressed = true } = dataV2, end = repetitionSize + definitionSize;
  const out = new ByteWriter();
  for (const [most, from, to] of [[repetition, 0, repetitionSize], [definition, repetitionSize, end]]) {
    if (most === 0) continue;
    out.uint32(to - from);
    out.append(bytes.subarray(from, to));
  }
  out.append(expanded(isCompressed ? codec : CODECS.none, packedPartOf(page), plainSize - end));
  return out.written();
}

function expanded(codec: number, bytes: Uint8Array, size: number): Uint8Array {
  if (size === 0 || (codec !== LZ4 && codec !== BROTLI)) {
    return withScratch((scratch) => expand(codec, bytes, size, scratch).slice());
  }
  const plain = codec === LZ4 ? expandLz4(bytes, size) : zlib().brotliDecompressSync(bytes, { maxOutputLength: size });
  if (plain?.length !== size) throw new Error("a page has another size than its header says");
  return plain;
}

/** Before 1.8, a page's first text could start like the last of the page before, even in another row group. */
function checkFirstPrefix(body: Uint8Array, data: NonNullable<PageHeader["data"]>, levels: Levels): void {
  const reader = new ThriftReader(body);
  for (
    const [most, encoding] of [[levels.repetition, data.repetitionEncoding], [
      levels.definition,
      data.definitionEncoding,
    ]]
  ) {
    if (most === 0) continue;
    if (encoding !== RLE) return;
    reader.at += 4 + viewOf(body).getUint32(reader.at, true);
  }
  if (reader.at === body.length) return;
  const [_blockSize, _miniblocks, count, firstPrefix] = Array.from({ length: 4 }, () => reader.unsigned());
  if (count > 0 && firstPrefix !== 0) {
    throw new Error("a page depends on the one before it, which is a fault of parquet-mr before 1.8");
  }
}
