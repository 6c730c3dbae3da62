import { type ByteWriter, decodeText } from "../../bytes/bytes.ts";
import { Column, type Needle, needleOf } from "../../data/column.ts";
import { JsonReader, shortNumber } from "../../data/json_read.ts";
import { NOTATION_PREFIX, RESPELT_MARK } from "../../data/json_write.ts";
import { KEY_END } from "../../data/key.ts";
import type { Value } from "../../data/value.ts";
import { QUOTE } from "../format.ts";
import type { Nest } from "./nest.ts";
import { OPEN_ARRAY, OPEN_OBJECT } from "./skipper.ts";
import type { FindSpan, Spans, Tape } from "./tape.ts";
import { copyCompact, copyUnescaped, findItem, findMember } from "./valid.ts";
import { sameBytes } from "../rows/words.ts";

/**
 * Where the cells lie. The end of one is complemented (`~end`) if it is a string that may have escapes, or an array or
 * object that may have white space. An empty span is a missing field.
 */
export interface JsonSpans extends Spans {
  /** Padded, and valid JSON wherever a span points. */
  bytes: Uint8Array;
  view: DataView;
  /** The bytes are in the codec's stored form. */
  stored?: boolean;
  /** What was noted of the cells' members and items as they were read. */
  notes?: { nest: Nest; tape: Tape; rowCount: number };
}

/** JSON values that stay bytes until one is asked for. */
export class JsonCells extends Column {
  readonly #bytes: Uint8Array;
  readonly #view: DataView;
  readonly #marks: Int32Array;
  readonly #first: number;
  readonly #stride: number;
  readonly #stored: boolean;
  readonly #notes: JsonSpans["notes"];
  readonly #reader: JsonReader;
  #children?: Map<string | number, Column>;

  constructor({ bytes, view, marks, first, stride, stored = false, notes }: JsonSpans) {
    super();
    this.#bytes = bytes;
    this.#view = view;
    this.#marks = marks;
    this.#first = first;
    this.#stride = stride;
    this.#stored = stored;
    this.#notes = notes;
    this.#reader = new JsonReader(bytes, bytes.length, stored);
  }

  /** Where the row's span stands in the marks. */
  protected markOf(row: number): number {
    return this.#first + row * this.#stride;
  }

  value(row: number): Value {
    const mark = this.markOf(row), start = this.#marks[mark], end = this.#marks[mark + 1];
    if (start === end) return null;
    if (end > 0 && this.#bytes[start] === QUOTE) return decodeText(this.#bytes, start + 1, end - 1);
    this.#reader.at = start;
    return this.#reader.value();
  }

  override number(row: number): number {
    const mark = this.markOf(row), start = this.#marks[mark];
    const number = shortNumber(this.#bytes, start, this.#marks[mark + 1]);
    return number === number || !(this.#isNumberAt(start) || this.isRespelt(row)) ? number : super.number(row);
  }

  override readNumbers(rows: Int32Array, numbers: Float64Array): void {
    const bytes = this.#bytes, marks = this.#marks;
    for (let i = 0; i < rows.length; i++) {
      const row = rows[i], mark = this.markOf(row), number = shortNumber(bytes, marks[mark], marks[mark + 1 | 0]);
      numbers[row] = number === number ? number : this.number(row);
    }
  }

  override get mayHaveNotation(): boolean {
    return this.#stored;
  }

  override isRespelt(row: number): boolean {
    if (!this.#stored) return false;
    const mark = this.markOf(row), start = this.#marks[mark];
    return start !== this.#marks[mark + 1] && this.#bytes[start] === NOTATION_PREFIX &&
      this.#bytes[start + 1] === RESPELT_MARK;
  }

  override isNull(row: number): boolean {
    const mark = this.markOf(row), start = this.#marks[mark];
    return start === this.#marks[mark + 1] || this.#bytes[start] === 0x6e;
  }

  override isText(row: number, needle: Needle): boolean {
    const mark = this.markOf(row), start = this.#marks[mark], end = this.#marks[mark + 1];
    const isNotated = this.#bytes[start] === NOTATION_PREFIX && start !== end;
    if (this.#bytes[start] !== QUOTE && !isNotated) return false;
    if (isNotated || end < 0 || !needle.isPlain) return super.isText(row, needle);
    return end - start === needle.length + 2 && sameBytes(this.#view, start + 1, needle.view, needle.length);
  }

  override child(name: string): Column {
    return this.#part(name);
  }

  override item(position: number): Column {
    return this.#part(position);
  }

  #part(key: string | number): Column {
    return (this.#children ??= new Map<string | number, Column>()).getOrInsertComputed(key, () => {
      const bytes = this.#bytes, view = this.#view, needle = needleOf(String(key));
      const find: FindSpan = (row, span) => {
        const mark = this.markOf(row), start = this.#marks[mark];
        span[0] = span[1] = 0;
        if (start === this.#marks[mark + 1]) return;
        if (bytes[start] === OPEN_OBJECT) findMember(bytes, view, start, needle, span);
        else if (bytes[start] === OPEN_ARRAY && typeof key === "number") findItem(bytes, view, start, key, span);
      };
      const part = this.#notes?.nest.part(key);
      if (!part) return new MemberCells({ bytes, view, stored: this.#stored }, find);
      const { tape, rowCount } = this.#notes!;
      const marks = tape.gather(part, { marks: this.#marks, first: this.#first, stride: this.#stride }, rowCount, find);
      const notes = part.nest && { nest: part.nest, tape, rowCount };
      return new JsonCells({ bytes, view, marks, first: 0, stride: 2, notes });
    });
  }

  override writeJson(row: number, out: ByteWriter, stored: boolean): void {
    const mark = this.markOf(row), start = this.#marks[mark], end = this.#marks[mark + 1];
    const mayBeMarked = this.#stored && !stored && this.#bytes[start] !== QUOTE;
    if (start === end || (mayBeMarked && this.#hasMarks(start, end))) super.writeJson(row, out, stored);
    else if (end > 0) out.copyText(this.#view, start, end);
    else if (this.#bytes[start] === QUOTE) out.copyText(this.#view, start, ~end);
    else copyCompact(this.#bytes, this.#view, start, ~end, out);
  }

  override writeText(row: number, out: ByteWriter): void {
    const mark = this.markOf(row), start = this.#marks[mark], end = this.#marks[mark + 1];
    const first = this.#bytes[start];
    if (start === end || first === 0x6e) return;
    if (first === NOTATION_PREFIX) super.writeText(row, out);
    else if (first !== QUOTE) this.writeJson(row, out, false);
    else if (end > 0) out.copyText(this.#view, start + 1, end - 1);
    else copyUnescaped(this.#bytes, this.#view, start + 1, ~end - 1, out);
  }

  override writeKey(row: number, out: ByteWriter): void {
    const mark = this.markOf(row), start = this.#marks[mark], end = this.#marks[mark + 1];
    if (end > start && this.#bytes[start] === QUOTE) out.copyText(this.#view, start + 1, end - 1);
    else {
      const number = shortNumber(this.#bytes, start, end);
      if (number !== number) return super.writeKey(row, out);
      out.number(number);
    }
    out.byte(KEY_END);
  }

  #isNumberAt(start: number): boolean {
    return this.#bytes[start] >= 0x2d && this.#bytes[start] <= 0x39;
  }

  /** Whether the stored form may differ from JSON. */
  #hasMarks(start: number, end: number): boolean {
    if (this.#bytes[start] === NOTATION_PREFIX) return true;
    return this.#isNumberAt(start) ? this.#bytes[end - 1] > 0x39 : (this.#bytes[start] | 0x20) === OPEN_OBJECT;
  }
}

/** A member of objects, looked up when its row is asked for. */
export class MemberCells extends JsonCells {
  readonly #span: Int32Array;
  #row = -1;

  constructor(
    source: Pick<JsonSpans, "bytes" | "view" | "stored">,
    readonly find: FindSpan,
  ) {
    const span = new Int32Array(2);
    super({ ...source, marks: span, first: 0, stride: 0 });
    this.#span = span;
  }

  protected override markOf(row: number): number {
    if (row !== this.#row) this.find(this.#row = row, this.#span);
    return 0;
  }
}
