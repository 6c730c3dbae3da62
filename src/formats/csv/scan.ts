import type { Arena } from "../../core/arena.ts";
import { RecordError } from "../../core/errors.ts";
import { show } from "../../core/json_write.ts";
import { Shape } from "../../core/shape.ts";
import { type BadSpan, type Chunk, CR, LF, QUOTE, type Scan, SPACE } from "../format.ts";
import { countByte, csvSpecials, EVERY_BYTE, firstHit, HIGH_BITS } from "../words.ts";
import { csvColumn } from "./cells.ts";
import type { CsvDialect } from "./dialect.ts";
import { RowSplitter } from "./row.ts";

/** Finds where the fields of a chunk begin and end, and decodes none of them. */
export function scanCsv(chunk: Chunk, dialect: CsvDialect, _state: number, arena: Arena): Scan {
  const scanner = new Scanner(chunk, dialect, arena);
  scanner.run();
  const { marks, stride, rowCount } = scanner;
  const indexes = new Map(dialect.columns.flatMap(({ name }, index) => name === null ? [] : [[name, index]]));
  return {
    backing: {
      rowCount,
      shapes: indexes.size ? [Shape.of([...indexes.keys()])] : [],
      hasFixedColumns: indexes.size > 0,
      column: (name) => csvColumn(chunk, marks, dialect, indexes.get(name)!),
    },
    startOf: (row) => marks[row * stride],
    endOf: (row) => marks[row * stride + stride - 1] - 1,
    bad: scanner.bad,
    end: scanner.at,
    lines: dialect.newline === LF ? scanner.lines : undefined,
    mayBeNonAscii: (scanner.seen & HIGH_BITS) !== 0,
    fatal: scanner.fatal,
  };
}

/** Marks per byte in the last chunk, by which the next one's array is sized. */
let density = 0.1;

class Scanner {
  readonly stride: number;
  marks: Int32Array;
  rowCount = 0;
  at: number;
  lines = 0;
  /** All the words read, ORed together. */
  seen = 0;
  readonly bad: BadSpan[] = [];
  fatal?: BadSpan;
  readonly #splitter: RowSplitter;
  readonly #unused: number[];

  constructor(readonly chunk: Chunk, readonly dialect: CsvDialect, readonly arena: Arena) {
    this.stride = dialect.columns.length + 1;
    this.at = chunk.start;
    this.marks = arena.int32(Math.ceil((chunk.end - chunk.start) * density * 1.1) + 2 * this.stride);
    this.#splitter = new RowSplitter(chunk, dialect);
    this.#unused = dialect.columns.flatMap(({ name }, index) => name === null ? [index] : []);
  }

  run(): void {
    const { start, end } = this.chunk;
    const isRegular = this.#unused.length === 0 && this.dialect.quotes !== "none" && !this.dialect.isSpaced;
    while (this.at < end) {
      if (isRegular) this.#regularRows();
      if ((this.rowCount + 2) * this.stride > this.marks.length) this.#grow();
      else if (this.at < end && !this.#anyRow()) break;
    }
    density = Math.min(1, this.rowCount * this.stride / (end - start + 1));
  }

  /** The hot loop. It stops before the first row that is faulty, unfinished, perhaps blank, or of another width. */
  #regularRows(): void {
    const { view, end } = this.chunk;
    const { marks, stride } = this;
    const delimiter = this.dialect.delimiter, delimiters = Math.imul(delimiter, EVERY_BYTE);
    const limit = marks.length - stride;
    let at = this.at, mark = this.rowCount * stride, lines = 0, seen = 0, rows = 0;
    let rowStart = at, rowLines = 0;
    scan: while (mark <= limit && at < end) {
      const last = mark + stride - 1;
      let byte = delimiter;
      marks[mark] = at;
      while (mark < last) {
        if (byte !== delimiter) break scan;
        let word: number, hits: number;
        while ((hits = csvSpecials(word = view.getInt32(at, true), delimiters)) === 0) {
          seen |= word;
          at += 4;
        }
        seen |= word;
        byte = view.getUint8(at += firstHit(hits));
        if (byte === QUOTE) {
          if (at !== marks[mark]) break scan;
          do {
            do {
              at++;
              while ((hits = csvSpecials(word = view.getInt32(at, true), 0x22222222)) === 0) {
                seen |= word;
                at += 4;
              }
              seen |= word;
              byte = view.getUint8(at += firstHit(hits));
              if (byte === LF) {
                if (at >= end) break scan;
                lines++;
              }
            } while (byte !== QUOTE);
            byte = view.getUint8(++at);
          } while (byte === QUOTE);
        }
        marks[++mark] = ++at;
      }
      if (at - rowStart === stride - 1 || view.getUint8(rowStart) === SPACE) break;
      if (byte === CR && view.getUint8(at) === LF) at++;
      else if (byte !== LF) break;
      if (at > end) break;
      mark++;
      rows++;
      rowStart = at;
      rowLines = ++lines;
    }
    this.at = rowStart;
    this.lines += rowLines;
    this.rowCount += rows;
    this.seen |= seen;
  }

  /** Deals with one row of any kind. False means that no more can be read from this chunk. */
  #anyRow(): boolean {
    const splitter = this.#splitter, start = this.at;
    if (!splitter.split(start)) return false;
    if (!splitter.isBlank()) {
      const problem = this.#problem();
      const span = problem && { start, end: splitter.marks[splitter.fieldCount] - 1, error: new RecordError(problem) };
      if (!span) this.#keep();
      else if (splitter.fault !== "unclosed quote") this.bad.push(span);
      else {
        this.fatal = span;
        return false;
      }
    }
    this.lines += countByte(this.chunk.view, start, this.at = splitter.next, LF);
    this.seen = HIGH_BITS;
    return true;
  }

  #keep(): void {
    const { marks, fieldCount } = this.#splitter;
    const base = this.rowCount++ * this.stride;
    for (let field = 0; field < this.stride; field++) this.marks[base + field] = marks[Math.min(field, fieldCount)];
  }

  #problem(): string | undefined {
    const { fault, faultField, fieldCount, marks } = this.#splitter;
    const { columns, isRagged } = this.dialect;
    const field = `field ${faultField + 1}` + (columns[faultField]?.name ? ` (${show(columns[faultField].name)})` : "");
    if (fault === "unclosed quote") {
      return `the quote that opens ${field} is never closed. Close it, or set \`quotes: none\` if this file quotes nothing`;
    }
    if (fault === "stray quote") {
      return `${field} has a quote but is not in quotes. Quote it and double the inner quote, or set \`quotes: loose\``;
    }
    if (fault) {
      return `${field} goes on after its closing quote. Double each quote inside it, or look for an unclosed quote`;
    }
    const widths = `the row has ${fieldCount} field${
      fieldCount === 1 ? "" : "s"
    }, but the header has ${columns.length}`;
    if (fieldCount > columns.length) {
      return `${widths}. Quote fields that hold the delimiter, or set \`delimiter\`, or \`skip_rows\` if a title stands above the header`;
    }
    if (fieldCount < columns.length && !isRagged) {
      return `${widths}. Set \`ragged: true\` to fill short rows with nulls`;
    }
    const isFilled = (index: number) =>
      index < fieldCount && marks[index + 1] - marks[index] > 1 && this.#splitter.cells()[index] !== "";
    const unnamed = this.#unused.find(isFilled);
    return unnamed === undefined
      ? undefined
      : `field ${unnamed + 1} has a value, but its column has no name. Name it in the header`;
  }

  #grow(): void {
    const marks = this.arena.int32(2 * this.marks.length + 2 * this.stride);
    marks.set(this.marks);
    this.marks = marks;
  }
}
