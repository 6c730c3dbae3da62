import { decodeLeniently } from "../../bytes/bytes.ts";
import type { Chunk } from "../format.ts";
import { show } from "../../data/json_write.ts";
import { cellText, type CsvSyntax, RowSplitter } from "./row.ts";
import { type CellKind, kindOf } from "./wording.ts";

/** A row that is looked at more closely, such as one from the head of a file. Most are never decoded. */
export class SampledRow {
  readonly #bytes: Uint8Array;
  readonly #offsets: number[];
  readonly start: number;
  readonly end: number;
  readonly next: number;
  readonly isFaulty: boolean;
  #cells?: string[];
  #kinds?: CellKind[];
  #filled?: number;

  /** Of the row that the splitter has just split. */
  constructor(readonly splitter: RowSplitter, readonly followsBlank: boolean) {
    ({ bytes: this.#bytes, start: this.start, end: this.end, next: this.next } = splitter);
    this.#offsets = splitter.offsets.slice(0, splitter.fieldCount + 1);
    this.isFaulty = !!splitter.fault;
  }

  get width(): number {
    return this.#offsets.length - 1;
  }

  /** Without the spaces around them. */
  get cells(): string[] {
    if (!this.#cells) {
      const offsets = this.#offsets, { syntax } = this.splitter;
      this.#cells = offsets.slice(1).map((next, index) =>
        cellText(this.#bytes, offsets[index], next - 1, syntax).trim()
      );
    }
    return this.#cells;
  }

  /** The `kindOf` each cell. */
  get kinds(): CellKind[] {
    return this.#kinds ??= this.cells.map(kindOf);
  }

  /** As it stands in the file. */
  get text(): string {
    return decodeLeniently(this.splitter.chunk.bytes, this.start, this.end);
  }

  /** For messages, without the empty cells that pad it. */
  get shown(): string {
    const delimiter = String.fromCharCode(this.splitter.syntax.delimiter).replace("\t", " ");
    return show(this.cells.slice(0, this.cells.findLastIndex((cell) => cell !== "") + 1).join(delimiter));
  }

  /** How many cells have something in them. */
  get filled(): number {
    return this.#filled ??= this.cells.filter((cell) => cell !== "").length;
  }

  /** Empty for a cell that the row lacks. */
  cell(index: number): string {
    const { syntax } = this.splitter;
    return index < this.width ? cellText(this.#bytes, this.#offsets[index], this.#offsets[index + 1] - 1, syntax) : "";
  }
}

/** The whole rows from `start` on, blank ones left out. Each is split once, and only when it is asked for. */
export class RowSample {
  readonly #rows: SampledRow[] = [];
  readonly #splitter: RowSplitter;
  #at: number;

  constructor(readonly chunk: Chunk, start: number, syntax: CsvSyntax) {
    this.#splitter = new RowSplitter(chunk, syntax);
    this.#at = start;
  }

  first(count: number): SampledRow[] {
    this.#reach(count);
    return this.#rows.slice(0, count);
  }

  /** It can be gone through more than once. */
  between(from: number, to: number): Iterable<SampledRow> {
    return { [Symbol.iterator]: () => this.#rowsBetween(from, to) };
  }

  *#rowsBetween(from: number, to: number): Generator<SampledRow> {
    for (let index = from; index < to && this.#reach(index + 1); index++) yield this.#rows[index];
  }

  /** Whether there are so many rows. */
  #reach(count: number): boolean {
    const rows = this.#rows, splitter = this.#splitter;
    for (let followsBlank = false; this.#at < this.chunk.end && rows.length < count; this.#at = splitter.next) {
      if (!splitter.split(this.#at)) break;
      const isBlank = splitter.isBlank();
      if (!isBlank) rows.push(new SampledRow(splitter, followsBlank));
      followsBlank = isBlank;
    }
    return rows.length >= count;
  }
}
