// Cuts a file into slices, which any thread can decode. Most are whole row groups.

import type { Arena } from "../../bytes/arena.ts";
import { KernelArena, withScratch } from "../../kernels/memory.ts";
import { readAt } from "../../util/file_bytes.ts";
import type { FilePart } from "../format_type.ts";
import { CODECS } from "./codecs.ts";
import { damaged, type InputColumn, type ParquetInput } from "./input.ts";
import { type ColumnChunk, OPTIONAL, PAGE_HEADER, type PageHeader, type RowGroup, startOf } from "./metadata.ts";
import { areUsual, type PageFormat, readPages } from "./page_reader.ts";
import { bodyIn, bodyOf, checkSizes, type Page, pagesOf } from "./pages.ts";
import { SnappyWindow } from "./snappy_window.ts";
import { type GroupStatistics, statisticsOf } from "./statistics.ts";
import { ThriftReader } from "./thrift.ts";
import { leavesOf } from "./types.ts";
import { type Coded, codedIn, NO_BYTES } from "./vector.ts";

/** Some rows of a row group. It survives `structuredClone`. */
export interface Slice extends FilePart {
  columns: SliceColumn[];
}

export interface SliceColumn extends Pick<InputColumn, "name" | "type" | "schema"> {
  /** For each leaf, with the pages that the slice needs. There are none if no step needs its values. */
  chunks: { chunk: ColumnChunk; bytes: Uint8Array }[];
  /** How many rows the chunks hold before those of the slice. */
  skipped: number;
  /** Takes the place of the chunks where a page is long. Damage is reported only if the column is used. */
  decoded?: Coded | Error;
  statistics?: GroupStatistics;
}

/** A larger row group is read in slices, so that memory does not depend on who wrote the file. */
const SLICE = { rows: 140_000, bytes: 32 * 2 ** 20 };
/**
 * Slices grow to hold whole pages of up to this many rows. A longer one would be expanded again for each slice, so it
 * is decoded as the file is read. Such slices are larger for their rows, and so have fewer.
 */
const LONG_PAGE_ROWS = 2 ** 18, DECODED_SLICE = { rows: 2 ** 16, bytes: 4 * 2 ** 20 };

/** Where a page lies in the file, with its header. */
interface PagePlace {
  start: number;
  end: number;
  firstRow: number;
  /** 0 for a dictionary. */
  rowCount: number;
  header?: PageHeader;
}

/** The slices from this row on. A file without rows gives one, for the sake of its columns. */
export function* slicesOf(
  input: ParquetInput,
  fromRow: number,
  arena: () => Arena,
  needsValues: (slice: Slice) => boolean = () => true,
): Generator<Slice> {
  const sliceOf = (firstRow: number, rowCount: number, columns: SliceColumn[], length = 0): Slice => (
    { name: input.name, firstRow, rowCount, length, progress: (firstRow + rowCount) / input.rowCount || 0, columns }
  );
  if (input.rowCount === 0) yield sliceOf(0, 0, input.columns.map((column) => unread(column)));
  let groupRow = 0;
  for (const group of input.groups) {
    let row = Math.max(fromRow - groupRow, 0);
    if (row < group.rowCount) {
      const outlines = input.columns.map((column) => {
        const { chunk } = group.columns[column.firstLeaf];
        return unread(column, statisticsOf(column.type, chunk, group.rowCount, input.hasOrders));
      });
      const isNeeded = needsValues(sliceOf(groupRow, 1, outlines));
      using reader = new GroupReader(input, group);
      for (let step = isNeeded ? reader.rowsPerSlice() : SLICE.rows, count; row < group.rowCount; row += count) {
        count = Math.min(step - row % step, group.rowCount - row);
        const memory = arena();
        const columns = outlines.map((outline, index) =>
          isNeeded ? { ...outline, ...reader.read(input.columns[index], row, count, memory) } : outline
        );
        yield sliceOf(groupRow + row, count, columns, isNeeded ? reader.sizeOf(count) : 0);
      }
    }
    groupRow += group.rowCount;
  }
}

function unread({ name, type, schema }: InputColumn, statistics?: GroupStatistics): SliceColumn {
  return { name, type, schema, chunks: [], skipped: 0, statistics };
}

class GroupReader {
  readonly #places = new Map<ColumnChunk, PagePlace[]>();
  /** The pages of long-paged columns that the next slice may need, each in its own memory. */
  readonly #expanded = new Map<PagePlace, { page: Page; close(): void }>();

  constructor(readonly input: ParquetInput, readonly group: RowGroup) {}

  [Symbol.dispose](): void {
    this.#close(this.#expanded.keys());
  }

  /** About how many bytes of the file so many rows take. */
  sizeOf(rowCount: number): number {
    const size = this.group.columns.reduce((sum, { chunk }) => sum + chunk.size, 0);
    return Math.ceil(size * rowCount / this.group.rowCount);
  }

  rowsPerSlice(): number {
    const { rowCount, plainSize = 0 } = this.group, { columns } = this.input;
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
    const { type, schema, firstLeaf, leafCount } = column, { group } = this;
    const chunks = group.columns.slice(firstLeaf, firstLeaf + leafCount).map(({ chunk }) => chunk);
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
      bytes: this.#bytesOf(places ?? [{ start: startOf(chunk), end: startOf(chunk) + chunk.size }], arena),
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
      const window = new SnappyWindow(this.input.file, place.end - header.size, place.end, header.plainSize);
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

  #bytesOf(places: Pick<PagePlace, "start" | "end">[], arena: Arena): Uint8Array {
    const { file } = this.input, bytes = arena.bytes(places.reduce((sum, { start, end }) => sum + end - start, 0));
    places.reduce((at, { start, end }) => at + readAt(file, start, bytes.subarray(at, at + end - start)).length, 0);
    return bytes;
  }

  #placesOf({ name, firstLeaf }: InputColumn): PagePlace[] {
    const { chunk } = this.group.columns[firstLeaf];
    try {
      return this.#places.getOrInsertComputed(chunk, () => placesIn(this.input.file, chunk));
    } catch (cause) {
      throw damaged(this.input.name, `the column ${JSON.stringify(name)}`, cause);
    }
  }
}

function placesIn(file: Deno.FsFile, chunk: ColumnChunk): PagePlace[] {
  const places: PagePlace[] = [], chunkEnd = startOf(chunk) + chunk.size;
  // A header is short unless it has statistics of long values.
  for (let start = startOf(chunk), firstRow = 0, room = 256; start < chunkEnd;) {
    const reader = new ThriftReader(readAt(file, start, new Uint8Array(Math.min(room, chunkEnd - start))));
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
