import { ByteWriter, decodeLeniently, viewOf } from "../../bytes/bytes.ts";
import type { RandomAccessFile } from "../../contracts/storage.ts";
import { readRange } from "../../storage/streams.ts";
import { messageOf, SoharaError } from "../../util/errors.ts";
import { MAX_RECORD_BYTES } from "../../util/limits.ts";
import * as parquet from "./metadata.ts";
import type { ColumnChunk, Footer, RowGroup, SchemaElement } from "./metadata.ts";
import { type Field, isUtf8, type Leaf, leavesOf, meaningOf, TEXT } from "./types.ts";
import { readFields } from "./wasm.ts";

export interface InputColumn extends Field {
  /** Its part of the schema, as parquet-wasm is to see it. */
  schema: SchemaElement[];
  /** Which chunks of a row group are its own. */
  firstLeaf: number;
  leafCount: number;
}

/** Each value of a decimal is spelt with all its places. PostgreSQL declares no more than these. */
const MAX_SCALE = 1000;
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
      const { schema, groups, rowCount, orders } = parquet.readFooter(footerBytes);
      if (!schema.slice(1).every(isWellFormed)) throw new Error("a column has no name, or an impossible type");
      const leaves = schema.filter(parquet.isLeaf).map(leafOf), shown = schema.map(asStored);
      const subtrees = subtreesOf(shown);
      const isFlat = shown.slice(1).every((element) =>
        parquet.isLeaf(element) && element.repetition !== parquet.REPEATED
      );
      const fields = isFlat
        ? leaves.map((type, index) => ({ name: subtrees[index][0].name, type }))
        : readFields(emptyFile(shown), leaves);
      const names = uniqueNames(fields);
      let firstLeaf = 0;
      this.columns = fields.map(({ type }, index) => {
        const leafCount = leavesOf(type).length;
        firstLeaf += leafCount;
        return { name: names[index], type, schema: subtrees[index], firstLeaf: firstLeaf - leafCount, leafCount };
      });
      this.groups = groups;
      this.hasOrders = orders?.length === leaves.length && orders.every(({ byType }) => byType);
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
}

async function footerBytesOf(file: RandomAccessFile, name: string): Promise<Uint8Array> {
  const { size } = file, { MAGIC, TAIL_BYTES } = parquet;
  const notParquet = () =>
    new SoharaError(`${name} is ${size ? "not Parquet; set `format` to what it is" : "empty, so it is not Parquet"}`);
  if (size < TAIL_BYTES + MAGIC.length) throw notParquet();
  const endAt = Math.max(size - LIKELY_FOOTER_BYTES, 0), end = await readRange(file, { start: endAt, end: size });
  const first = decodeLeniently(await readRange(file, { start: 0, end: MAGIC.length }), 0, MAGIC.length);
  const last = decodeLeniently(end, end.length - MAGIC.length, end.length);
  if (last === "PARE") throw new SoharaError(`${name} is encrypted, which Sohara can't read; decrypt it first`);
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
function uniqueNames(fields: Field[]): string[] {
  const taken = new Set<string>();
  return fields.map(({ name }) => {
    let unique = name;
    for (let count = 2; taken.has(unique); count++) unique = `${name}_${count}`;
    taken.add(unique);
    return unique;
  });
}
