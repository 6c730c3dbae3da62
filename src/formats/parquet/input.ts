import type { Arena } from "../../bytes/arena.ts";
import { ByteWriter, decodeLeniently, viewOf } from "../../bytes/bytes.ts";
import { messageOf, SoharaError } from "../../util/errors.ts";
import { MAX_RECORD_BYTES } from "../../util/limits.ts";
import { readAt } from "../../util/file_bytes.ts";
import * as parquet from "./metadata.ts";
import type { ColumnChunk, Footer, PageHeader, RowGroup, SchemaElement } from "./metadata.ts";
import { ThriftReader } from "./thrift.ts";
import { type Field, isUtf8, type Leaf, leavesOf, meaningOf, TEXT } from "./types.ts";
import { readFields } from "./wasm.ts";

/** Some rows of a row group, still encoded. It survives `structuredClone`. */
export interface Slice {
  /** Of the file, for messages. */
  name: string;
  /** Counted from the start of the file. */
  firstRow: number;
  rowCount: number;
  columns: SliceColumn[];
}

export interface SliceColumn extends Field {
  /** Its part of the schema, as parquet-wasm is to see it. */
  schema: SchemaElement[];
  /** For each leaf, with the pages that the slice needs. */
  chunks: { chunk: ColumnChunk; bytes: Uint8Array }[];
  /** How many rows the chunks hold before those of the slice. */
  skipped: number;
}

/** A larger row group is read in slices, so that memory does not depend on who wrote the file. */
const SLICE = { rows: 2 ** 15, bytes: 4 * 2 ** 20 };
/** A page is decoded again for each slice that it reaches into, so slices grow up to this size to hold whole ones. */
const LARGEST_SLICE = { rows: 2 ** 17, bytes: 32 * 2 ** 20 };
/** A run's first slice is short, as other threads get no work until the main thread is done with it. */
const FIRST_SLICE_ROWS = 2 ** 13;
/** Each value of a decimal is spelt with all its places. PostgreSQL declares no more than these. */
const MAX_SCALE = 1000;

interface Page {
  start: number;
  end: number;
  firstRow: number;
  /** 0 for a dictionary. */
  rowCount: number;
}

/** A Parquet file that is open for reading. */
export class ParquetInput {
  readonly size: number;
  readonly rowCount: number;
  readonly #groups: RowGroup[];
  readonly columns: (Field & { schema: SchemaElement[]; firstLeaf: number; leafCount: number })[];
  readonly #pages = new WeakMap<ColumnChunk, Page[]>();
  /** By leaf. */
  readonly #longPages: { end: number; bytes: Uint8Array }[] = [];

  constructor(readonly file: Deno.FsFile, readonly name: string) {
    this.size = file.statSync().size;
    const footerBytes = this.#footerBytes();
    try {
      const { schema, groups, rowCount } = parquet.readFooter(footerBytes);
      if (!schema.slice(1).every(isWellFormed)) throw new Error("a column has no name, or an impossible type");
      const leaves = schema.filter(parquet.isLeaf).map(leafOf), shown = schema.map(asStored);
      const subtrees = subtreesOf(shown);
      const isFlat = shown.slice(1).every((element) =>
        parquet.isLeaf(element) && element.repetition !== parquet.REPEATED
      );
      const fields = isFlat
        ? leaves.map((type, index) => ({ name: subtrees[index][0].name, type }))
        : readFields(emptyFile(shown), leaves);
      let firstLeaf = 0;
      this.columns = fields.map(({ type }, index) => {
        const leafCount = leavesOf(type).length;
        firstLeaf += leafCount;
        const name = unusedName(fields, index);
        return { name, type, schema: subtrees[index], firstLeaf: firstLeaf - leafCount, leafCount };
      });
      this.#groups = groups;
      this.rowCount = groups.reduce((sum, group) => sum + group.rowCount, 0);
      const isWithin = (start: number, size: number) => start >= 0 && size >= 0 && start + size <= this.size;
      const isSound = (group: RowGroup) =>
        (leaves.length > 0 ? group.rowCount >= 0 : group.rowCount === 0) && group.columns.length === leaves.length &&
        group.columns.every(({ chunk }) => isWithin(parquet.startOf(chunk), chunk.size));
      if (!groups.every(isSound) || rowCount > this.rowCount) throw new Error("its row groups don't add up");
    } catch (cause) {
      throw damaged(name, "the footer", cause);
    }
  }

  /**
   * The slices from this row on, where one must begin. A file without rows gives one, for the sake of its columns.
   * `rowsBefore` is how many the run's earlier files had.
   */
  *slices(fromRow: number, arena: () => Arena, rowsBefore = 0): Generator<Slice> {
    if (this.rowCount === 0) {
      const columns = this.columns.map((column) => ({ ...column, chunks: [], skipped: 0 }));
      yield { name: this.name, firstRow: 0, rowCount: 0, columns };
    }
    let groupRow = 0;
    for (const group of this.#groups) {
      const step = groupRow + group.rowCount > fromRow ? this.#rowsPerSlice(group) : Infinity;
      for (let row = 0, rowCount; row < group.rowCount; row += rowCount) {
        rowCount = Math.min(
          step - row % step,
          group.rowCount - row,
          rowsBefore + groupRow + row ? step : FIRST_SLICE_ROWS,
        );
        if (groupRow + row < fromRow) continue;
        yield {
          name: this.name,
          firstRow: groupRow + row,
          rowCount,
          columns: this.#read(group, row, rowCount, arena()),
        };
      }
      groupRow += group.rowCount;
    }
  }

  #rowsPerSlice(group: RowGroup): number {
    const { rowCount, plainSize = 0 } = group;
    // Values of a fixed length take it up once decoded, even if they are null or repeats.
    const fixed = this.columns.flatMap(({ type }) => leavesOf(type)).reduce((sum, { length = 0 }) => sum + length, 0);
    const rowsIn = ({ rows, bytes }: typeof SLICE) =>
      Math.min(rows, Math.ceil(rowCount * bytes / Math.max(plainSize, fixed * rowCount, 1)));
    if (rowCount <= rowsIn(SLICE)) return rowCount;
    let pageRows = 1;
    for (const { name, type, firstLeaf } of this.columns) {
      const pages = type.is === "leaf" ? this.#pagesOf(group.columns[firstLeaf].chunk, name) : [group];
      for (const page of pages) pageRows = Math.max(pageRows, page.rowCount);
    }
    const most = rowsIn(LARGEST_SLICE);
    return pageRows <= most
      ? pageRows * Math.max(Math.round(rowsIn(SLICE) / pageRows), 1)
      : Math.ceil(rowCount / Math.ceil(rowCount / most));
  }

  #read(group: RowGroup, row: number, count: number, arena: Arena): SliceColumn[] {
    return this.columns.map(({ name, type, schema, firstLeaf, leafCount }) => {
      let skipped = row;
      const chunks = group.columns.slice(firstLeaf, firstLeaf + leafCount).map(({ chunk }, index) => {
        const start = parquet.startOf(chunk);
        let pages: Page[] = [{ start, end: start + chunk.size, firstRow: 0, rowCount: group.rowCount }];
        // Only in a flat column does a page's header tell how many rows it has.
        if (type.is === "leaf" && count < group.rowCount) {
          pages = this.#pagesOf(chunk, name).filter((page) =>
            page.rowCount === 0 || (page.firstRow < row + count && page.firstRow + page.rowCount > row)
          );
          skipped = row - (pages.find((page) => page.rowCount > 0)?.firstRow ?? 0);
        }
        return { chunk: { ...chunk, statistics: undefined }, bytes: this.#bytesOf(pages, firstLeaf + index, arena) };
      });
      return { name, type, schema, chunks, skipped };
    });
  }

  /** The slices of a very long page share one copy of it. */
  #bytesOf(pages: Page[], leaf: number, arena: Arena): Uint8Array {
    const size = pages.reduce((sum, { start, end }) => sum + end - start, 0), last = pages.at(-1);
    const isLong = last && last.rowCount > LARGEST_SLICE.rows, kept = this.#longPages[leaf];
    if (isLong && kept?.end === last.end && kept.bytes.length === size) return kept.bytes;
    const bytes = isLong ? new Uint8Array(new SharedArrayBuffer(size)) : arena.bytes(size);
    pages.reduce((at, { start, end }) => at + readAt(this.file, start, bytes.subarray(at, at + end - start)).length, 0);
    if (isLong) this.#longPages[leaf] = { end: last.end, bytes };
    return bytes;
  }

  #pagesOf(chunk: ColumnChunk, column: string): Page[] {
    let pages = this.#pages.get(chunk);
    if (pages) return pages;
    this.#pages.set(chunk, pages = []);
    const chunkEnd = parquet.startOf(chunk) + chunk.size;
    // A header is short unless it has statistics of long values.
    for (let start = parquet.startOf(chunk), firstRow = 0, room = 256; start < chunkEnd;) {
      const reader = new ThriftReader(readAt(this.file, start, new Uint8Array(Math.min(room, chunkEnd - start))));
      try {
        const { size, data, dataV2 } = reader.struct<PageHeader>(parquet.PAGE_HEADER);
        const end = start + reader.at + size, rowCount = (data ?? dataV2)?.valueCount ?? 0;
        if (!(size >= 0 && end <= chunkEnd)) throw new Error("a page has an impossible size");
        pages.push({ start, end, firstRow, rowCount });
        start = end;
        firstRow += rowCount;
      } catch (cause) {
        if (cause instanceof RangeError && room < chunkEnd - start) room *= 16;
        else throw damaged(this.name, `the column ${JSON.stringify(column)}`, cause);
      }
    }
    return pages;
  }

  #footerBytes(): Uint8Array {
    const { file, name, size } = this, { MAGIC, TAIL_BYTES } = parquet;
    const magicAt = (offset: number) => decodeLeniently(readAt(file, offset, new Uint8Array(4)), 0, 4);
    const [first, last] = size < TAIL_BYTES + MAGIC.length ? [] : [magicAt(0), magicAt(size - 4)];
    if (last === "PARE") throw new SoharaError(`${name} is encrypted, which Sohara can't read; decrypt it first`);
    if (first !== "PAR1") {
      throw new SoharaError(
        `${name} is ${size ? "not Parquet; set `format` to what it is" : "empty, so it is not Parquet"}`,
      );
    }
    const length = viewOf(readAt(file, size - TAIL_BYTES, new Uint8Array(4))).getUint32(0, true);
    if (last !== "PAR1" || length > size - TAIL_BYTES) {
      throw new SoharaError(`${name} has no Parquet footer, so it is cut short or still being written; fetch it again`);
    }
    return readAt(file, size - TAIL_BYTES - length, new Uint8Array(length));
  }
}

export function damaged(name: string, part: string, cause: unknown): SoharaError {
  const isObscure = cause instanceof WebAssembly.RuntimeError || cause instanceof TypeError;
  const reason = isObscure ? "its values make no sense" : messageOf(cause);
  return new SoharaError(`${name} is damaged: ${part} can't be read (${reason}). Fetch or write the file again`, {
    cause,
  });
}

function isWellFormed(element: SchemaElement): boolean {
  if (
    element.name === undefined || ![parquet.REQUIRED, parquet.OPTIONAL, parquet.REPEATED].includes(element.repetition!)
  ) return false;
  if (!parquet.isLeaf(element)) return true;
  const { physical, length = 0 } = element, meaning = meaningOf(element);
  if (meaning.kind === "decimal" && !(meaning.scale >= 0 && meaning.scale <= MAX_SCALE)) return false;
  return physical === parquet.FIXED_BYTES
    ? length > 0 && length <= MAX_RECORD_BYTES
    : physical >= parquet.BOOLEAN && physical <= parquet.BYTES;
}

function leafOf({ physical, length, converted, scale, precision, logical }: parquet.Annotated): Leaf {
  return { is: "leaf", physical, length: length || undefined, converted, scale, precision, logical };
}

/** Text stays marked as such to have its UTF-8 checked. An INT96 is stored just as 12 bytes are. */
function asStored(element: SchemaElement): SchemaElement {
  if (!parquet.isLeaf(element)) return element;
  const { name, repetition, physical, length } = element;
  if (physical === parquet.INT96) return { name, repetition, physical: parquet.FIXED_BYTES, length: 12 };
  return { name, repetition, physical, length, converted: isUtf8(element) ? TEXT.converted : undefined };
}

function emptyFile(schema: Footer["schema"]): Uint8Array {
  const out = new ByteWriter();
  out.append(parquet.MAGIC);
  parquet.writeFooter(out, { version: 1, schema, rowCount: 0, groups: [] });
  return out.written();
}

/** The elements of each top-level column. */
function subtreesOf(schema: SchemaElement[]): SchemaElement[][] {
  const subtrees: SchemaElement[][] = [];
  let missing = 0;
  for (const element of schema.slice(1)) {
    if (missing === 0) {
      subtrees.push([]);
      missing = 1;
    }
    subtrees.at(-1)!.push(element);
    missing += (element.childCount ?? 0) - 1;
  }
  return subtrees;
}

/** A repeated name becomes `x_2`, as in CSV. */
function unusedName(fields: Field[], index: number): string {
  const { name } = fields[index];
  for (let count = 2; fields.findIndex((field) => field.name === fields[index].name) < index; count++) {
    fields[index].name = `${name}_${count}`;
  }
  return fields[index].name;
}
