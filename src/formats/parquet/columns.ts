import type { Arena } from "../../core/arena.ts";
import { ByteWriter, decodeText } from "../../core/bytes.ts";
import { Column, GatheredColumn, type Needle, NULL_COLUMN } from "../../core/column.ts";
import { RecordError } from "../../core/errors.ts";
import { parseJson } from "../../core/json_read.ts";
import { toText } from "../../core/json_write.ts";
import { KEY_END } from "../../core/key.ts";
import { Decimal, numberFromJson } from "../../core/number.ts";
import type { Value } from "../../core/value.ts";
import { QUOTE } from "../format.ts";
import { OWN_ROWS } from "../row_code.ts";
import { type Copyable, neverQuoted, type RawCells, WRITTEN_CELLS } from "../row_writer.ts";
import { BACKSLASHES, endOfPlain, EVERY_BYTE, sameBytes } from "../words.ts";
import { INT32, INT64 } from "./metadata.ts";
import { int64At, shortestFloat, type Speller, spellerOf, wroteDecimal } from "./spelling.ts";
import { childrenOf, type Field, type Leaf, meaningOf, type Type, widthOf } from "./types.ts";
import { bitAt, isNullAt, paddedView, type Vector } from "./vector.ts";

export function columnOf(type: Type, vector: Vector): VectorColumn {
  if (type.is === "struct") return new Structs(type, vector);
  if (type.is !== "leaf") return new Lists(type, vector);
  const meaning = meaningOf(type);
  if (meaning.kind === "bool") return new Booleans(type, vector);
  if (meaning.kind === "integer") return new Integers(type, vector, meaning.isSigned);
  if (meaning.kind === "float") return new Floats(type, vector);
  if (meaning.kind === "decimal") return new Decimals(type, vector, meaning.scale);
  if (meaning.kind === "text") return new Texts(type, vector);
  if (meaning.kind === "json") return new JsonTexts(type, vector);
  return new Spelt(type, vector, spellerOf(type));
}

/** A column over Arrow buffers. A Parquet sink copies those, and so keeps the type and every bit. */
export abstract class VectorColumn<T extends Type = Type> extends Column {
  protected readonly view: DataView;
  protected readonly width: number;

  constructor(readonly type: T, readonly vector: Vector) {
    super();
    this.view = paddedView(vector);
    this.width = type.is === "leaf" ? widthOf(type) : 0;
  }

  /** The value of a row that is not null. */
  protected abstract present(row: number): Value;

  value(row: number): Value {
    return isNullAt(this.vector, row) ? null : this.present(row);
  }

  override isNull(row: number): boolean {
    return isNullAt(this.vector, row);
  }

  /** Where the row's bytes or items begin, which is where those of the row before end. */
  protected startOf(row: number): number {
    return this.width ? row * this.width : this.vector.offsets[row];
  }
}

class Booleans extends VectorColumn {
  protected present(row: number): Value {
    return bitAt(this.vector.values, row);
  }
}

abstract class Numbers extends VectorColumn<Leaf> implements Copyable {
  /** NaN where a double is not the value. */
  protected abstract double(row: number): number;

  raw(output: "json" | number): RawCells | undefined {
    return neverQuoted(output);
  }

  override number(row: number): number {
    if (isNullAt(this.vector, row)) return NaN;
    const number = this.double(row);
    return number === number ? number : super.number(row);
  }

  override readNumbers(rows: Int32Array, numbers: Float64Array): void {
    if (this.vector.nullCount > 0) return super.readNumbers(rows, numbers);
    for (let i = 0; i < rows.length; i++) {
      const row = rows[i], number = this.double(row);
      numbers[row] = number === number ? number : this.number(row);
    }
  }

  override writeJson(row: number, out: ByteWriter, stored: boolean): void {
    if (!this.#wrote(row, out)) super.writeJson(row, out, stored);
  }

  override writeText(row: number, out: ByteWriter): void {
    if (!this.#wrote(row, out)) super.writeText(row, out);
  }

  override writeKey(row: number, out: ByteWriter): void {
    if (this.#wrote(row, out)) out.byte(KEY_END);
    else super.writeKey(row, out);
  }

  #wrote(row: number, out: ByteWriter): boolean {
    const number = isNullAt(this.vector, row) ? NaN : this.double(row);
    if (number === number) out.number(number);
    return number === number;
  }
}

class Integers extends Numbers {
  constructor(type: Leaf, vector: Vector, readonly isSigned: boolean) {
    super(type, vector);
  }

  protected double(row: number): number {
    if (this.width === 4) return this.isSigned ? this.view.getInt32(4 * row, true) : this.view.getUint32(4 * row, true);
    const number = int64At(this.view, 8 * row);
    return Math.abs(number) < 2 ** 53 && (this.isSigned || number >= 0) ? number : NaN;
  }

  protected present(row: number): Value {
    const number = this.double(row);
    if (number === number) return number;
    const { view } = this;
    return numberFromJson(String(this.isSigned ? view.getBigInt64(8 * row, true) : view.getBigUint64(8 * row, true)));
  }
}

/** JSON has no NaN and no infinity, so those are null. */
class Floats extends Numbers {
  protected double(row: number): number {
    const { view, width } = this;
    const number = width === 8
      ? view.getFloat64(8 * row, true)
      : width === 4
      ? shortestFloat(view.getFloat32(4 * row, true))
      : shortestFloat(view.getFloat16(2 * row, true), Math.f16round);
    return Math.abs(number) < Infinity ? number : NaN;
  }

  protected present(row: number): Value {
    const number = this.double(row);
    return number === number ? number : null;
  }

  override isNull(row: number): boolean {
    return this.value(row) === null;
  }
}

class Decimals extends VectorColumn<Leaf> implements Copyable {
  constructor(type: Leaf, vector: Vector, readonly scale: number) {
    super(type, vector);
  }

  raw(output: "json" | number): RawCells | undefined {
    return neverQuoted(output);
  }

  override number(): number {
    return NaN;
  }

  override writeText(row: number, out: ByteWriter): void {
    if (!this.#wrote(row, out)) super.writeText(row, out);
  }

  override writeJson(row: number, out: ByteWriter, stored: boolean): void {
    if (stored || !this.#wrote(row, out)) super.writeJson(row, out, stored);
  }

  #wrote(row: number, out: ByteWriter): boolean {
    const { view, type: { physical } } = this;
    if (isNullAt(this.vector, row) || physical > INT64) return false;
    return wroteDecimal(physical === INT32 ? view.getInt32(4 * row, true) : int64At(view, 8 * row), this.scale, out);
  }

  protected present(row: number): Value {
    const { view, scale, type: { physical } } = this, start = this.startOf(row), end = this.startOf(row + 1);
    if (physical === INT32) return new Decimal(BigInt(view.getInt32(start, true)), scale);
    if (physical === INT64) return new Decimal(view.getBigInt64(start, true), scale);
    let units = 0n, at = start;
    for (; at + 8 <= end; at += 8) units = units << 64n | view.getBigUint64(at);
    for (; at < end; at++) units = units << 8n | BigInt(view.getUint8(at));
    return new Decimal(BigInt.asIntN(8 * (end - start), units), scale);
  }
}

/** Values that are text, which `writeText` gives without making a string. */
abstract class Strings extends VectorColumn<Leaf> {
  override number(): number {
    return NaN;
  }

  override writeJson(row: number, out: ByteWriter, stored: boolean): void {
    if (this.isNull(row)) return out.text("null");
    const start = out.at;
    out.byte(QUOTE);
    this.writeText(row, out);
    if (endOfPlain(out.view, start + 1, out.at, BACKSLASHES) >= out.at) return out.byte(QUOTE);
    out.at = start;
    super.writeJson(row, out, stored);
  }

  override writeKey(row: number, out: ByteWriter): void {
    if (this.isNull(row)) return super.writeKey(row, out);
    this.writeText(row, out);
    out.byte(KEY_END);
  }
}

class Texts extends Strings implements Copyable {
  /** One pass over all the cells costs less than a look at each. */
  raw(output: "json" | number): RawCells | undefined {
    const { view, vector: { values: bytes, offsets: marks } } = this, isJson = output === "json";
    const pattern = isJson ? BACKSLASHES : Math.imul(output, EVERY_BYTE);
    if (endOfPlain(view, 0, bytes.length, pattern) < bytes.length) return undefined;
    const copy = isJson ? "plainTextToJson" : "plainTextToCsv";
    return { rows: { bytes, view, marks, stride: 1 }, copy, mark: OWN_ROWS };
  }

  protected present(row: number): Value {
    const { values, offsets } = this.vector;
    return decodeText(values, offsets[row], offsets[row + 1]);
  }

  override isText(row: number, needle: Needle): boolean {
    if (!needle.isPlain) return super.isText(row, needle);
    const { offsets } = this.vector;
    return offsets[row + 1] - offsets[row] === needle.length && !isNullAt(this.vector, row) &&
      sameBytes(this.view, offsets[row], needle.view, needle.length);
  }

  override writeText(row: number, out: ByteWriter): void {
    const { offsets } = this.vector;
    if (offsets[row + 1] > offsets[row]) out.copyText(this.view, offsets[row], offsets[row + 1]);
  }
}

/** Text that stays in its dictionary. `codes` are the rows of that. */
export class CodedTexts extends GatheredColumn implements Copyable {
  readonly #entries: Texts;

  constructor(type: Leaf, entries: Vector, codes: Int32Array, readonly arena: Arena) {
    const texts = new Texts(type, entries);
    super([texts], codes);
    this.#entries = texts;
  }

  raw(output: "json" | number): RawCells | undefined {
    const cells = this.#entries.raw(output);
    if (!cells) return undefined;
    const marks = spansOf(this.rows, cells.rows.marks, this.arena.int32(2 * this.rows.length));
    return { ...cells, rows: { ...cells.rows, marks, stride: 2 } };
  }

  override isText(row: number, needle: Needle): boolean {
    return this.#entries.isText(this.rows[row], needle);
  }
}

function spansOf(codes: Int32Array, offsets: Int32Array, marks: Int32Array): Int32Array {
  for (let row = 0; row < codes.length; row++) {
    marks[2 * row] = offsets[codes[row]];
    marks[2 * row + 1] = offsets[codes[row] + 1];
  }
  return marks;
}

const spelling = new ByteWriter();

class Spelt extends Strings implements Copyable {
  constructor(type: Leaf, vector: Vector, readonly spell: Speller) {
    super(type, vector);
  }

  raw(output: "json" | number): RawCells | undefined {
    return meaningOf(this.type).kind === "binary" ? undefined : neverQuoted(output);
  }

  protected present(row: number): Value {
    spelling.at = 0;
    this.writeText(row, spelling);
    return decodeText(spelling.bytes, 0, spelling.at);
  }

  override writeText(row: number, out: ByteWriter): void {
    if (!isNullAt(this.vector, row)) this.spell(this.view, this.startOf(row), this.startOf(row + 1), out);
  }
}

/** No writer checks that such a column holds JSON, so a cell that does not stays text. */
class JsonTexts extends VectorColumn<Leaf> {
  protected present(row: number): Value {
    const start = this.startOf(row), end = this.startOf(row + 1);
    try {
      return parseJson(this.vector.values.slice(start, end));
    } catch (error) {
      if (error instanceof RecordError) return decodeText(this.vector.values, start, end);
      throw error;
    }
  }

  override isNull(row: number): boolean {
    return this.value(row) === null;
  }
}

abstract class Nested<T extends Type> extends VectorColumn<T> {
  protected readonly children: VectorColumn[] = childrenOf(this.type)
    .map((type, index) => columnOf(type, this.vector.children[index]));
}

/** A map is an object, whose names are the keys as text. */
class Lists extends Nested<Type> {
  protected present(row: number): Value {
    const items: Value[] = [];
    for (let item = this.startOf(row); item < this.startOf(row + 1); item++) items.push(this.children[0].value(item));
    if (this.type.is === "list") return items;
    return new Map(items.map((entry) => {
      const [key, value] = (entry as Map<string, Value>).values();
      return [toText(key), value];
    }));
  }
}

class Structs extends Nested<{ is: "struct"; fields: Field[] }> {
  protected present(row: number): Value {
    return new Map(this.type.fields.map(({ name }, index) => [name, this.children[index].value(row)]));
  }

  override child(name: string): Column {
    // A required member has a value even where its struct is null.
    if (this.vector.nullCount > 0) return super.child(name);
    return this.children[this.type.fields.findIndex((field) => field.name === name)] ?? NULL_COLUMN;
  }
}
