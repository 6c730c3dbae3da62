import { decodeLeniently, viewOf } from "../../bytes/bytes.ts";
import type { RandomAccessFile } from "../../contracts/storage.ts";
import { readRange } from "../../storage/streams.ts";
import { messageOf, SoharaError } from "../../util/errors.ts";
import { withGeometries } from "./geo.ts";
import * as parquet from "./metadata.ts";
import type { ColumnChunk, RowGroup } from "./metadata.ts";
import { columnsOf, type InputColumn } from "./schema.ts";

/** parquet-mr before 1.2.9 left the header of the dictionary out of a chunk's size. */
const UNCOUNTED_BYTES = 100;
/** So much is read from the end of a file, which spares most remote ones a second request for their footer. */
const LIKELY_FOOTER_BYTES = 2 ** 14;

/** A Parquet file whose footer has been read and checked. */
export class ParquetInput {
  readonly size: number;
  readonly rowCount: number;
  readonly groups: RowGroup[];
  readonly columns: InputColumn[];
  /** Whether the file says that its statistics are in the order of each column's type. */
  readonly hasOrders: boolean;

  static async open(file: RandomAccessFile, name: string): Promise<ParquetInput> {
    return new ParquetInput(file, name, await footerBytesOf(file, name));
  }

  private constructor(readonly file: RandomAccessFile, readonly name: string, footerBytes: Uint8Array) {
    this.size = file.size;
    try {
      const footer = parquet.readFooter(footerBytes), { schema, groups, rowCount, orders } = footer;
      const leafCount = schema.filter(parquet.isLeaf).length;
      if (groups.some(({ columns }) => columns.some(({ chunk, encryption }) => encryption && !chunk))) {
        throw encrypted(name);
      }
      this.columns = withGeometries(columnsOf(schema), footer);
      this.groups = groups;
      this.hasOrders = orders?.length === leafCount && orders.every(({ byType }) => byType);
      this.rowCount = groups.reduce((sum, group) => sum + group.rowCount, 0);
      const isSound = (group: RowGroup) =>
        (leafCount > 0 ? group.rowCount >= 0 : group.rowCount === 0) && group.columns.length === leafCount &&
        group.columns.every(({ chunk }) =>
          parquet.startOf(chunk) >= 0 && parquet.startOf(chunk) <= this.size && chunk.size >= 0
        );
      if (!groups.every(isSound) || rowCount > this.rowCount) throw new Error("its row groups don't add up");
      this.#boundChunks(this.size - parquet.TAIL_BYTES - footerBytes.length);
    } catch (cause) {
      throw cause instanceof SoharaError ? cause : damaged(name, "the footer", cause);
    }
  }

  /**
   * Old writers give sizes that are too small or too large. So a size becomes the most that a chunk can take, and its
   * pages end with its last value.
   */
  #boundChunks(footerStart: number): void {
    const chunks = this.groups.filter(({ rowCount }) => rowCount > 0).flatMap((group) =>
      this.columns.flatMap((column) => {
        const own = chunksOf(group, column);
        if (column.type.is === "leaf") own[0].valueCount = group.rowCount;
        return own;
      })
    );
    let next = footerStart, last = footerStart;
    for (const chunk of chunks.sort((a, b) => parquet.startOf(b) - parquet.startOf(a))) {
      const start = parquet.startOf(chunk);
      if (start < last) [next, last] = [last, start];
      chunk.size = Math.max(Math.min(chunk.size + UNCOUNTED_BYTES, next - start), 0);
    }
  }
}

async function footerBytesOf(file: RandomAccessFile, name: string): Promise<Uint8Array> {
  const { size } = file, { MAGIC, TAIL_BYTES } = parquet;
  const notParquet = () =>
    new SoharaError(`${name} is ${size ? "not Parquet; set `format` to what it is" : "empty, so it is not Parquet"}`);
  if (size < TAIL_BYTES + MAGIC.length) throw notParquet();
  const endAt = Math.max(size - LIKELY_FOOTER_BYTES, 0), end = await readRange(file, { start: endAt, end: size });
  const first = decodeLeniently(await readRange(file, { start: 0, end: MAGIC.length }), 0, MAGIC.length);
  const last = decodeLeniently(end, end.length - MAGIC.length, end.length);
  if (first === "PARE" || last === "PARE") throw encrypted(name);
  if (first !== "PAR1") throw notParquet();
  const start = size - TAIL_BYTES - viewOf(end).getUint32(end.length - TAIL_BYTES, true);
  if (last !== "PAR1" || start < 0) {
    throw new SoharaError(`${name} has no Parquet footer, so it is cut short or still being written; fetch it again`);
  }
  return start >= endAt
    ? end.subarray(start - endAt, -TAIL_BYTES)
    : await readRange(file, { start, end: size - TAIL_BYTES });
}

/** One for each of the column's leaves. */
export function chunksOf(group: RowGroup, { firstLeaf, leafCount }: InputColumn): ColumnChunk[] {
  return group.columns.slice(firstLeaf, firstLeaf + leafCount).map(({ chunk }) => chunk);
}

export function encrypted(what: string): SoharaError {
  return new SoharaError(`${what} is encrypted, which Sohara can't read; decrypt it first`);
}

export function damaged(name: string, part: string, cause: unknown): SoharaError {
  const isObscure = cause instanceof WebAssembly.RuntimeError || cause instanceof TypeError;
  const reason = isObscure ? "its values make no sense" : messageOf(cause);
  return new SoharaError(`${name} is damaged: ${part} can't be read (${reason}). Fetch or write the file again`, {
    cause,
  });
}
