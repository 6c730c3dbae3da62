import { type Arena, enlarged } from "../../bytes/arena.ts";
import { ByteWriter } from "../../bytes/bytes.ts";
import { RecordError } from "../../util/errors.ts";
import { show } from "../../data/json_write.ts";
import { kernels } from "../../kernels/built/csv_read.ts";
import { addressOf, KernelArena, withScratch } from "../../kernels/memory.ts";
import type { BadSpan, Chunk } from "../format.ts";
import type { Quoting } from "./cells.ts";
import type { CsvDialect } from "./dialect.ts";
import { RowSplitter } from "./row.ts";

/** Offsets per byte in the last chunk, by which the next one's array is sized. */
let density = 0.2;

/** The flags of `indexRows`. */
const HAS_DOUBLED_QUOTES = 1, HAS_UNEVEN_LINES = 2, HAS_UNMARKED_QUOTES = 4;

/** Finds where the fields of a chunk begin and end, and decodes none of them. A kernel takes the regular rows. */
export class RowIndexer {
  readonly stride: number;
  offsets!: Int32Array;
  quoting!: Quoting;
  rowCount = 0;
  at: number;
  #flags = 0;
  readonly bad: BadSpan[] = [];
  /** The numbers of the rows that follow a blank one. */
  readonly afterBlanks: number[] = [];
  fatal?: BadSpan;
  /** Where rows with irregular quotes lie in the chunk, by their first offset. Their offsets point into `bytes`. */
  readonly requoted: Map<number, { start: number; end: number }> = new Map();
  #copy?: ByteWriter;
  readonly #splitter: RowSplitter;
  readonly #unused: number[];

  constructor(readonly chunk: Chunk, readonly dialect: CsvDialect) {
    this.stride = dialect.columns.length + 1;
    this.at = chunk.start;
    this.#splitter = new RowSplitter(chunk, dialect);
    this.#unused = dialect.columns.flatMap(({ name }, index) => name === null ? [index] : []);
  }

  /** The chunk, followed by well-formed copies of its rows with irregular quotes, so that cells know one grammar. */
  get indexed(): Chunk {
    return this.#copy
      ? { ...this.chunk, bytes: this.#copy.bytes, view: this.#copy.view, end: this.#copy.at }
      : this.chunk;
  }

  /** Whether the bytes before `at` have just one LF for each row. */
  get hasLineEach(): boolean {
    return (this.#flags & HAS_UNEVEN_LINES) === 0;
  }

  run(arena: Arena): void {
    withScratch((scratch) => {
      const isInPlace = arena instanceof KernelArena;
      this.#index(isInPlace ? arena : scratch, scratch);
      if (!isInPlace) this.offsets = this.offsets.slice(0, this.rowCount * this.stride);
    });
  }

  #index(arena: KernelArena, scratch: KernelArena): void {
    const { chunk: { bytes, start, end }, dialect: { delimiter, quotes, isSpaced }, stride } = this, width = stride - 1;
    const text = addressOf(scratch.import(bytes.subarray(0, end + 1))), result = scratch.int32(2);
    const work = scratch.reserve(kernels.workBytes(width)), isQuoted = scratch.bytes(width).fill(0);
    const unused = scratch.import(Int32Array.from([...this.#unused, -1]));
    this.offsets = arena.int32(Math.ceil((end - start) * density * 1.1) + 2 * stride);
    while (this.at < end) {
      if (!isSpaced && width > 0) {
        this.rowCount += kernels.indexRows(
          text,
          this.at,
          end,
          delimiter,
          quotes !== "none",
          width,
          addressOf(unused),
          addressOf(this.offsets) + 4 * this.rowCount * stride,
          Math.floor(this.offsets.length / stride) - this.rowCount,
          work,
          addressOf(isQuoted),
          addressOf(result),
        );
        this.at = result[0];
        this.#flags |= result[1];
      }
      if ((this.rowCount + 1) * stride > this.offsets.length) {
        this.offsets = enlarged(this.offsets, this.offsets.length, arena);
      } else if (this.at < end && !this.#anyRow()) break;
    }
    this.quoting = {
      isQuoted: this.#flags & HAS_UNMARKED_QUOTES ? undefined : isQuoted.slice(),
      mayBeDoubled: (this.#flags & HAS_DOUBLED_QUOTES) !== 0,
    };
    if (this.at > start) density = Math.min(1, this.rowCount * stride / (this.at - start));
  }

  /** Deals with one row of any kind. False means that no more can be read from this chunk. */
  #anyRow(): boolean {
    const splitter = this.#splitter, start = this.at;
    if (!splitter.split(start)) return false;
    if (splitter.isBlank()) this.afterBlanks.push(this.rowCount);
    else {
      const problem = this.#problem();
      const span = problem && { start, end: splitter.end, error: this.#errorOf(problem) };
      if (!span) this.#keep();
      else if (splitter.fault !== "unclosed quote") this.bad.push(span);
      else {
        this.fatal = span;
        return false;
      }
    }
    this.at = splitter.next;
    this.#flags = HAS_DOUBLED_QUOTES | HAS_UNEVEN_LINES | HAS_UNMARKED_QUOTES;
    return true;
  }

  /** Where one row is bad, all may be, and in the same way. */
  #errorOf(problem: string): RecordError {
    const last = this.bad.at(-1)?.error;
    return last?.message === problem ? last : new RecordError(problem);
  }

  #keep(): void {
    const { bytes, offsets, fieldCount, start, end } = this.#splitter;
    let shift = 0;
    if (bytes !== this.chunk.bytes) {
      if (!this.#copy) (this.#copy = new ByteWriter()).append(this.chunk.bytes.subarray(0, this.chunk.end + 1));
      this.requoted.set(shift = this.#copy.at, { start, end });
      this.#copy.append(bytes.subarray(0, offsets[fieldCount]));
    }
    const base = this.rowCount++ * this.stride;
    for (let field = 0; field < this.stride; field++) {
      this.offsets[base + field] = shift + offsets[Math.min(field, fieldCount)];
    }
  }

  #problem(): string | undefined {
    const { fault, faultField, fieldCount, offsets } = this.#splitter;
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
    if (fieldCount > columns.length && this.dialect.hasOwnTypes) {
      return `the row has a value beside the table's ${columns.length} columns. Name its column in the header, or set \`range\` to leave it out`;
    }
    if (fieldCount > columns.length) {
      return `${widths}. Quote fields that hold the delimiter, or set \`delimiter\`, or \`skip_rows\` if a title stands above the header`;
    }
    if (fieldCount < columns.length && !isRagged) {
      return `${widths}. If it is no record, set \`extra_rows: skip\`; to fill short records with nulls, set \`ragged: true\``;
    }
    const isFilled = (index: number) =>
      index < fieldCount && offsets[index + 1] - offsets[index] > 1 && this.#splitter.cell(index) !== "";
    const unnamed = this.#unused.find(isFilled);
    return unnamed === undefined
      ? undefined
      : `field ${
        unnamed + 1
      } has a value, but its column has no name. Name it in the header, or set \`skip_rows\` if the header stands further down`;
  }
}
