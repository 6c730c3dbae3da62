import type { Arena } from "../../bytes/arena.ts";
import type { ByteRange, LoadedRanges } from "../../contracts/storage.ts";
import { KernelArena, withScratch } from "../../kernels/memory.ts";
import { CODECS } from "./codecs.ts";
import { chunksOf, damaged } from "./input.ts";
import type { InputColumn } from "./schema.ts";
import {
  type ColumnChunk,
  OPTIONAL,
  PAGE_HEADER,
  type PageHeader,
  rangeOf,
  type RowGroup,
  startOf,
} from "./metadata.ts";
import { areUsual, type PageFormat, readPages } from "./page_reader.ts";
import { bodyIn, bodyOf, checkSizes, type Page, pagesOf } from "./pages.ts";
import type { SliceColumn } from "./slices.ts";
import { SnappyWindow } from "./snappy_window.ts";
import { ThriftReader } from "./thrift.ts";
import { leavesOf } from "./types.ts";
import { codedIn, NO_BYTES } from "./vector.ts";

/** A larger row group is read in slices, so that memory does not depend on who wrote the file. */
export const SLICE = { rows: 140_000, bytes: 32 * 2 ** 20 };
/**
 * Slices grow to hold whole pages of up to this many rows. A longer one would be expanded again for each slice, so it
 * is decoded as the file is read. Such slices are larger for their rows, and so have fewer.
 */
const LONG_PAGE_ROWS = 2 ** 18, DECODED_SLICE = { rows: 2 ** 16, bytes: 4 * 2 ** 20 };

/** Where a page lies in the file, with its header. */
interface PagePlace extends ByteRange {
  firstRow: number;
  /** 0 for a dictionary. */
  rowCount: number;
  header?: PageHeader;
}

/** Reads the slices of one row group, whose chunks have been loaded. */
export class GroupReader {
  readonly #places = new Map<ColumnChunk, PagePlace[]>();
  /** The pages of long-paged columns that the next slice may need, each in its own memory. */
  readonly #expanded = new Map<PagePlace, { page: Page; close(): void }>();

  constructor(
    readonly name: string,
    readonly group: RowGroup,
    readonly columns: readonly InputColumn[],
    readonly file: LoadedRanges,
  ) {}

  [Symbol.dispose](): void {
    this.#close(this.#expanded.keys());
  }

  get #chunks(): ColumnChunk[] {
    return this.columns.flatMap((column) => chunksOf(this.group, column));
  }

  /** About how many bytes of the file so many rows take. */
  sizeOf(rowCount: number): number {
    const size = this.#chunks.reduce((sum, { size }) => sum + size, 0);
    return Math.ceil(size * rowCount / this.group.rowCount);
  }

  rowsPerSlice(): number {
    const { group: { rowCount }, columns } = this;
    const plainSize = this.#chunks.reduce((sum, { plainSize = 0 }) => sum + plainSize, 0);
    const rowsIn = ({ rows, bytes }: typeof SLICE, size: number) =>
      Math.min(rows, Math.ceil(rowCount * bytes / Math.max(size, 1)));
    // Values of a fixed length take it up once they are copied, even if they are null or repeats.
    const fixed = columns.flatMap(({ type }) => leavesOf(type)).reduce((sum, { length = 0 }) => sum + length, 0);
    const most = rowsIn({ ...SLICE, rows: Infinity }, fixed * rowCount), usual = rowsIn(SLICE, plainSize);
    if (rowCount <= Math.min(usual, most)) return rowCount;
    let pageRows = 1;
    for (const column of columns.filter(({ type }) => type.is === "leaf")) {
      for (const place of this.#placesOf(column)) pageRows = Math.max(pageRows, place.rowCount);
    }
    if (pageRows > LONG_PAGE_ROWS) return Math.min(rowsIn(DECODED_SLICE, plainSize), most);
    return Math.min(pageRows * Math.max(Math.floor(usual / pageRows), 1), most);
  }

  read(column: InputColumn, row: number, count: number, arena: Arena): Partial<SliceColumn> {
    const { type, schema } = column, { group } = this, chunks = chunksOf(group, column);
    const read: Partial<SliceColumn> = { skipped: row };
    let places: PagePlace[] | undefined;
    // Only in a flat column does a page's header tell how many rows it has.
    if (type.is === "leaf" && count < group.rowCount) {
      places = this.#placesOf(column).filter(({ firstRow, rowCount }) =>
        rowCount === 0 || (firstRow < row + count && firstRow + rowCount > row)
      );
      read.skipped = row - (places.find(({ rowCount }) => rowCount > 0)?.firstRow ?? 0);
      const format = { leaf: type, codec: chunks[0].codec, isOptional: schema[0].repetition === OPTIONAL };
      const isLong = places.some(({ rowCount }) => rowCount > LONG_PAGE_ROWS);
      if (isLong && areUsual(places.map(({ header }) => header!), format)) {
        return { decoded: this.#decode(places, chunks[0], format, read.skipped, count, arena) };
      }
    }
    read.chunks = chunks.map((chunk) => ({
      chunk: { ...chunk, statistics: undefined },
      bytes: this.#bytesOf(places ?? [rangeOf(chunk)], arena),
    }));
    return read;
  }

  #decode(places: PagePlace[], chunk: ColumnChunk, format: PageFormat, skipped: number, count: number, arena: Arena) {
    this.#close(this.#places.get(chunk)!.filter((place) => !places.includes(place)));
    try {
      const pages = places.map((place) =>
        this.#expanded.getOrInsertComputed(place, () => this.#expand(place, chunk, format)).page
      );
      return codedIn(arena, (memory) => readPages(pages, format, skipped, count, memory));
    } catch (error) {
      // Nothing says how far these were read, so the next slice starts them afresh.
      this.#close(places);
      return error as Error;
    }
  }

  #close(places: Iterable<PagePlace>): void {
    for (const place of places) {
      this.#expanded.get(place)?.close();
      this.#expanded.delete(place);
    }
  }

  #expand(place: PagePlace, chunk: ColumnChunk, { codec, isOptional }: PageFormat) {
    const arena = new KernelArena(), header = place.header!;
    // A checksum is tested before any of its page is used.
    if (codec === CODECS.snappy && header.data && header.checksum === undefined) {
      checkSizes(header, chunk.plainSize);
      const window = new SnappyWindow(this.file, place.end - header.size, place.end, header.plainSize);
      const body = bodyIn((offset, count) => window.read(offset, count), isOptional, arena);
      return { page: { ...header, bytes: NO_BYTES, body }, close: () => (window.close(), arena.reset()) };
    }
    return withScratch((scratch) => {
      // The body points into the file's bytes where those are not compressed.
      const isKept = codec === CODECS.none || header.dataV2;
      const [page] = pagesOf(this.#bytesOf([place], isKept ? arena : scratch), chunk.plainSize);
      return { page: { ...page, body: bodyOf(page, codec, isOptional, arena) }, close: () => arena.reset() };
    });
  }

  #bytesOf(places: ByteRange[], arena: Arena): Uint8Array {
    const { file } = this, bytes = arena.bytes(places.reduce((sum, { start, end }) => sum + end - start, 0));
    places.reduce((at, { start, end }) => at + file.readAt(start, bytes.subarray(at, at + end - start)).length, 0);
    return bytes;
  }

  #placesOf({ name, firstLeaf }: InputColumn): PagePlace[] {
    const { chunk, encryption } = this.group.columns[firstLeaf];
    if (encryption) return [];
    try {
      return this.#places.getOrInsertComputed(chunk, () => placesIn(this.file, chunk));
    } catch (cause) {
      throw damaged(this.name, `the column ${JSON.stringify(name)}`, cause);
    }
  }
}

function placesIn(file: LoadedRanges, chunk: ColumnChunk): PagePlace[] {
  const places: PagePlace[] = [], chunkEnd = startOf(chunk) + chunk.size;
  // A header is short unless it has statistics of long values.
  for (let start = startOf(chunk), firstRow = 0, room = 256; start < chunkEnd && firstRow < chunk.valueCount;) {
    const reader = new ThriftReader(file.readAt(start, new Uint8Array(Math.min(room, chunkEnd - start))));
    try {
      const header = reader.struct<PageHeader>(PAGE_HEADER), { size, data, dataV2 } = header;
      const end = start + reader.at + size, rowCount = (data ?? dataV2)?.valueCount ?? 0;
      if (!(size >= 0 && rowCount >= 0 && end <= chunkEnd)) throw new Error("a page has an impossible size");
      places.push({ start, end, firstRow, rowCount, header });
      start = end;
      firstRow += rowCount;
    } catch (error) {
      if (!(error instanceof RangeError && room < chunkEnd - start)) throw error;
      room *= 16;
    }
  }
  return places;
}
