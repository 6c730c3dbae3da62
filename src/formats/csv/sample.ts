import { decodeLeniently } from "../../core/bytes.ts";
import type { Chunk } from "../format.ts";
import { shortNumber } from "../../core/json_read.ts";
import { cellText, type CsvSyntax, RowSplitter } from "./row.ts";

/** A row from the head of a file. Most are never decoded. */
export class SampledRow {
  readonly #marks: number[];
  readonly next: number;
  readonly isFaulty: boolean;
  #cells?: string[];

  /** Of the row that the splitter has just split. */
  constructor(readonly splitter: RowSplitter, readonly followsBlank: boolean) {
    this.#marks = splitter.marks.slice(0, splitter.fieldCount + 1);
    this.next = splitter.next;
    this.isFaulty = !!splitter.fault;
  }

  get width(): number {
    return this.#marks.length - 1;
  }

  get cells(): string[] {
    return this.#cells ??= Array.from({ length: this.width }, (_, index) => this.cell(index));
  }

  /** As it stands in the file. */
  get text(): string {
    return decodeLeniently(this.splitter.chunk.bytes, this.#marks[0], this.#marks[this.width] - 1);
  }

  /** How many cells have something in them. */
  get filled(): number {
    return this.cells.filter((cell) => cell.trim() !== "").length;
  }

  /** Empty for a cell that the row lacks. */
  cell(index: number): string {
    const { chunk, syntax } = this.splitter;
    return index < this.width ? cellText(chunk.bytes, this.#marks[index], this.#marks[index + 1] - 1, syntax) : "";
  }

  hasShortNumber(index: number): boolean {
    return index < this.width &&
      !Number.isNaN(shortNumber(this.splitter.chunk.bytes, this.#marks[index], this.#marks[index + 1] - 1));
  }
}

/** Up to `count` whole rows from `start` on, blank ones left out. */
export function sampleRows(chunk: Chunk, start: number, syntax: CsvSyntax, count: number): SampledRow[] {
  const splitter = new RowSplitter(chunk, syntax);
  const rows: SampledRow[] = [];
  let followsBlank = false;
  for (let at = start; at < chunk.end && rows.length < count && splitter.split(at); at = splitter.next) {
    const isBlank = splitter.isBlank();
    if (!isBlank) rows.push(new SampledRow(splitter, followsBlank));
    followsBlank = isBlank;
  }
  return rows;
}

/** A number, an amount, a date or a time. */
export function looksLikeData(cell: string): boolean {
  return /^\s*[-+$€£]?\d[\d\s.,:/TZ+%-]*$/.test(cell);
}
