import { type Arena, enlarged } from "../../bytes/arena.ts";
import { ByteWriter } from "../../bytes/bytes.ts";
import { RecordError } from "../../util/errors.ts";
import { show } from "../../data/json_write.ts";
import { type BadSpan, type Chunk, CR, LF, QUOTE, SPACE } from "../format.ts";
import { countByte, EVERY_BYTE, HIGH_BITS, hitBits, specials } from "../rows/words.ts";
import type { CsvDialect } from "./dialect.ts";
import { isBlankAt, RowSplitter } from "./row.ts";

/** Marks per byte in the last chunk, by which the next one's array is sized. */
let density = 0.1;

/** A loop that is optimised before the code behind it has ever run is thrown away each time that it ends. */
const ROWS_PER_CALL = 128;

/** Finds where the fields of a chunk begin and end, and decodes none of them. */
export class Scanner {
  readonly stride: number;
  marks: Int32Array;
  rowCount = 0;
  at: number;
  /** How many LF lie before `at`, unless some row ends in a CR alone. */
  lines = 0;
  hasLoneCr = false;
  /** All the words read, ORed together. */
  seen = 0;
  hasControls = false;
  hasQuotes = false;
  readonly bad: BadSpan[] = [];
  /** The numbers of the rows that follow a blank one. */
  readonly afterBlanks: number[] = [];
  fatal?: BadSpan;
  /** Where rows with irregular quotes lie in the chunk, by their first mark. Their marks point into `bytes`. */
  readonly requoted: Map<number, { start: number; end: number }> = new Map();
  #copy?: ByteWriter;
  readonly #splitter: RowSplitter;
  readonly #unused: number[];

  constructor(readonly chunk: Chunk, readonly dialect: CsvDialect, readonly arena: Arena) {
    this.stride = dialect.columns.length + 1;
    this.at = chunk.start;
    this.marks = arena.int32(Math.ceil((chunk.end - chunk.start) * density * 1.1) + 2 * this.stride);
    this.#splitter = new RowSplitter(chunk, dialect);
    this.#unused = dialect.columns.flatMap(({ name }, index) => name === null ? [index] : []);
  }

  /** The chunk, followed by well-formed copies of its rows with irregular quotes, so that cells know one grammar. */
  get marked(): Chunk {
    return this.#copy
      ? { ...this.chunk, bytes: this.#copy.bytes, view: this.#copy.view, end: this.#copy.at }
      : this.chunk;
  }

  run(): void {
    const { start, end } = this.chunk;
    const isRegular = this.#unused.length === 0 && this.dialect.quotes !== "none" && !this.dialect.isSpaced;
    while (this.at < end) {
      if (isRegular) { while (this.#regularRows()); }
      if ((this.rowCount + 2) * this.stride > this.marks.length) this.#grow();
      else if (this.at < end && !this.#anyRow()) break;
    }
    density = Math.min(1, this.rowCount * this.stride / (end - start + 1));
  }

  /**
   * The hot loop. It finds the special bytes of 32 at a time without branching, as field lengths defeat branch
   * prediction, and then visits just those. It stops before the first row that is faulty, unfinished, perhaps blank,
   * or of another width. True means that it has only done its `ROWS_PER_CALL`.
   */
  #regularRows(): boolean {
    const { bytes, view, end } = this.chunk;
    const { marks, stride, at: start } = this;
    const delimiter = this.dialect.delimiter, delimiters = Math.imul(delimiter, EVERY_BYTE);
    const pause = (this.rowCount + ROWS_PER_CALL) * stride, limit = Math.min(marks.length - stride, pause);
    let first = this.rowCount * stride, mark = first, rowStart = start;
    let seen = 0, isQuoted = false, hasQuotes = this.hasQuotes, innerLines = 0, rowInnerLines = 0;
    if (first > limit) return false;
    marks[mark++] = start;
    scan: for (let base = start; base < end; base = base + 32 | 0) {
      const a = view.getInt32(base, true), b = view.getInt32(base + 4 | 0, true);
      const c = view.getInt32(base + 8 | 0, true), d = view.getInt32(base + 12 | 0, true);
      const e = view.getInt32(base + 16 | 0, true), f = view.getInt32(base + 20 | 0, true);
      const g = view.getInt32(base + 24 | 0, true), h = view.getInt32(base + 28 | 0, true);
      seen |= a | b | c | d | e | f | g | h;
      let hits = hitBits(specials(a, delimiters), specials(b, delimiters)) |
        hitBits(specials(c, delimiters), specials(d, delimiters)) << 8 |
        hitBits(specials(e, delimiters), specials(f, delimiters)) << 16 |
        hitBits(specials(g, delimiters), specials(h, delimiters)) << 24;
      for (; hits !== 0; hits &= hits - 1) {
        const at = base + 31 - Math.clz32(hits & -hits) | 0, byte = bytes[at];
        if (byte === delimiter) {
          if (!isQuoted) marks[mark++] = at + 1;
        } else if (byte === QUOTE) {
          const beside = bytes[isQuoted ? at + 1 : at > rowStart ? at - 1 : at];
          if (beside !== delimiter && beside !== QUOTE && !(isQuoted && (beside === LF || beside === CR))) break scan;
          isQuoted = !isQuoted;
          hasQuotes = true;
        } else if (at >= end) break scan;
        else if (isQuoted || (byte !== LF && byte !== CR)) {
          if (byte === LF) innerLines++;
          if (byte < SPACE && !isQuoted) this.hasControls = true;
        } else if (at >= rowStart) {
          const next = byte === CR && bytes[at + 1] === LF ? at + 2 : at + 1;
          const opening = bytes[rowStart];
          if (mark !== first + stride - 1 || next > end) break scan;
          if ((opening <= SPACE || opening === delimiter) && isBlankAt(bytes, rowStart, delimiter)) break scan;
          if (bytes[next - 1] === CR) this.hasLoneCr = true;
          marks[mark++] = at + 1;
          rowStart = next;
          rowInnerLines = innerLines;
          if ((first = mark) > limit) break scan;
          marks[mark++] = next;
        }
      }
    }
    this.at = rowStart;
    this.lines += first / stride - this.rowCount + rowInnerLines;
    this.rowCount = first / stride | 0;
    this.seen |= seen;
    this.hasQuotes = hasQuotes;
    return first > pause;
  }

  /** Deals with one row of any kind. False means that no more can be read from this chunk. */
  #anyRow(): boolean {
    const splitter = this.#splitter, start = this.at;
    if (!splitter.split(start)) return false;
    if (splitter.isBlank()) this.afterBlanks.push(this.rowCount);
    else {
      const problem = this.#problem();
      const span = problem && { start, end: splitter.end, error: this.#errorOf(problem) };
      this.seen = HIGH_BITS;
      if (!span) this.#keep();
      else if (splitter.fault !== "unclosed quote") this.bad.push(span);
      else {
        this.fatal = span;
        return false;
      }
    }
    this.at = splitter.next;
    this.lines += countByte(this.chunk.view, start, this.at, LF);
    this.hasLoneCr ||= this.chunk.bytes[this.at - 1] === CR;
    return true;
  }

  /** Where one row is bad, all may be, and in the same way. */
  #errorOf(problem: string): RecordError {
    const last = this.bad.at(-1)?.error;
    return last?.message === problem ? last : new RecordError(problem);
  }

  #keep(): void {
    const { bytes, marks, fieldCount, start, end } = this.#splitter;
    this.hasControls = true;
    let shift = 0;
    if (bytes !== this.chunk.bytes) {
      if (!this.#copy) (this.#copy = new ByteWriter()).append(this.chunk.bytes.subarray(0, this.chunk.end + 1));
      this.requoted.set(shift = this.#copy.at, { start, end });
      this.#copy.append(bytes.subarray(0, marks[fieldCount]));
    }
    const base = this.rowCount++ * this.stride;
    for (let field = 0; field < this.stride; field++) {
      this.marks[base + field] = shift + marks[Math.min(field, fieldCount)];
    }
  }

  #problem(): string | undefined {
    const { fault, faultField, fieldCount, marks } = this.#splitter;
    const { columns, isRagged } = this.dialect;
    const name = fault && columns[faultField]?.name, field = `field ${faultField + 1}${name ? ` (${show(name)})` : ""}`;
    if (fault === "unclosed quote") {
      return `the quote that opens ${field} is never closed. Close it, or set \`quotes: none\` if this file quotes nothing`;
    }
    if (fault === "stray quote") {
      return `${field} has a quote but is not in quotes. Quote it and double the inner quote, or set \`quotes: loose\``;
    }
    if (fault) {
      return `${field} goes on after its closing quote. Double each quote inside it, or look for an unclosed quote`;
    }
    const fields = fieldCount === 1 ? "1 field" : `${fieldCount} fields`;
    const widths = `the row has ${fields}, but the header has ${columns.length}`;
    if (fieldCount > columns.length) {
      return `${widths}. Quote fields that hold the delimiter, or set \`delimiter\`, or \`skip_rows\` if a title stands above the header`;
    }
    if (fieldCount < columns.length && !isRagged) {
      return `${widths}. If it is no record, set \`extra_rows: skip\`; to fill short records with nulls, set \`ragged: true\``;
    }
    const isFilled = (index: number) =>
      index < fieldCount && marks[index + 1] - marks[index] > 1 && this.#splitter.cell(index) !== "";
    const unnamed = this.#unused.find(isFilled);
    return unnamed === undefined
      ? undefined
      : `field ${
        unnamed + 1
      } has a value, but its column has no name. Name it in the header, or set \`skip_rows\` if the header stands further down`;
  }

  #grow(): void {
    this.marks = enlarged(this.marks, this.marks.length + this.stride, this.arena);
  }
}
