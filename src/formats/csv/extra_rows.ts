// Takes the rows that are no records out of a scanned chunk. What a row is depends only on the layout, on the rows above
// it, and on whether a record follows. Rows for which that is still open at the end of a chunk are left for the next.
import { readAmount } from "../../core/amount.ts";
import type { Column } from "../../core/column.ts";
import { RecordError } from "../../core/errors.ts";
import { asNumeric } from "../../core/meaning.ts";
import { toDouble } from "../../core/number.ts";
import type { Value } from "../../core/value.ts";
import { type BadSpan, type Chunk, CR, LF, type Skipped, SPACE } from "../format.ts";
import type { CsvRows } from "./cells.ts";
import type { CsvDialect } from "./dialect.ts";
import { extra, type Finding, inDoubt, type Layout, type Setting } from "./layout.ts";
import { fits } from "./profile.ts";
import { judgeHeader, judgeRemark } from "./remarks.ts";
import { RowSplitter } from "./row.ts";
import { SampledRow } from "./sample.ts";
import { screen } from "./screen.ts";
import { addNumber, type Amount, emptySums, isSum, markStart, type Match, type Sums } from "./sums.ts";
import { asTotalRow, judgeTotal, outweighs, type TotalRow } from "./totals.ts";

/** What one chunk hands on to the next. It is plain JSON. */
export interface Memory {
  sums: Sums;
  /** The last row was skipped. */
  isAfterExtra: boolean;
  /** The first record that is called a total. It may be that of the rows below it. */
  namesake?: { text: string; amounts: Amount[] };
  /** The last total, if it looked like a record, and how many records stood above it. */
  lastTotal?: { text: string; count: number };
}

/** The rows of a chunk that have the width of the table, and those that would fail. */
export interface ScannedRows {
  rows: CsvRows;
  rowCount: number;
  startOf(row: number): number;
  bad: BadSpan[];
  afterBlanks: number[];
  end: number;
}

/** A row that may be no record. `row` is its number, or for a bad row that of the next. */
interface Suspect {
  start: number;
  row: number;
  isBad: boolean;
}

/** No trailer has more rows, so no more wait for the end of the input. */
const MOST_TRAILER_ROWS = 100;

export class ExtraRows {
  readonly skipped: Skipped[] = [];
  fatal?: BadSpan;
  /** Where the rows begin that are to be left out. */
  readonly #dropped = new Set<number>();
  /** The rows from here on are not settled. */
  #end: number;
  #rowCount: number;
  readonly #splitter: RowSplitter;
  readonly #memory: Memory;
  readonly #columns: Column[] = [];
  /** The rows before this one are in the sums. */
  #summed = 0;
  /** The row that follows the last skipped one. */
  #afterExtra: number;

  constructor(
    readonly chunk: Chunk,
    readonly scanned: ScannedRows,
    readonly dialect: CsvDialect,
    readonly layout: Layout,
    memory: Memory,
  ) {
    this.#splitter = new RowSplitter(chunk, dialect);
    this.#memory = structuredClone(memory);
    this.#afterExtra = memory.isAfterExtra ? 0 : -1;
    this.#end = scanned.end;
    this.#rowCount = scanned.rowCount;
  }

  /** Before the first row, or without `isFirst` anywhere behind the rows that are added up. */
  static blankMemory({ kinds }: Layout, isFirst: boolean): Memory {
    return { sums: { ...emptySums(kinds.length), ...!isFirst && { room: 0 } }, isAfterExtra: false };
  }

  run(): void {
    const suspects = this.#suspects(), trailer = this.#trailerOf(suspects);
    for (const [index, suspect] of suspects.entries()) {
      if (this.#settle(suspect, index >= trailer)) continue;
      this.#rowCount = suspect.row;
      return;
    }
    if (this.chunk.isLast) this.#checkEnd();
    else if (this.layout.isDense) this.#end = this.#beforeBlanks(this.#end);
  }

  /** Takes the marks of all but the records out of the scanned rows, and gives what is left. */
  remove(): Pick<ScannedRows, "rowCount" | "bad" | "end"> {
    const { rows: { marks, stride }, startOf, bad } = this.scanned, end = this.#end, dropped = this.#dropped;
    if (dropped.size > 0) {
      this.#addUp(this.#rowCount);
      let kept = 0;
      for (let row = 0; row < this.#rowCount; row++) {
        if (!dropped.has(startOf(row))) marks.copyWithin(stride * kept++, stride * row, stride * (row + 1));
      }
      this.#afterExtra -= this.#rowCount - kept;
      this.#summed = this.#rowCount = kept;
    }
    return { rowCount: this.#rowCount, bad: bad.filter(({ start }) => start < end && !dropped.has(start)), end };
  }

  /** The sums cost time, so they are brought up to date only when they are needed. */
  memoryAfter(): Memory {
    this.#addUp(this.#rowCount);
    return { ...this.#memory, isAfterExtra: this.#afterExtra === this.#rowCount };
  }

  #suspects(): Suspect[] {
    const { rows, rowCount, startOf, bad, afterBlanks } = this.scanned;
    const found = screen(rows, rowCount, this.layout, this.#memory.sums.room > 0);
    if (this.layout.isDense) { for (const row of afterBlanks) if (row < rowCount) found.add(row); }
    const suspects = Array.from(found, (row) => ({ start: startOf(row), row, isBad: false }));
    let row = 0;
    for (const { start } of bad) {
      while (row < rowCount && startOf(row) < start) row++;
      suspects.push({ start, row, isBad: true });
    }
    return suspects.sort((a, b) => a.start - b.start);
  }

  /** The index of the first suspect that no record follows in this chunk. */
  #trailerOf(suspects: Suspect[]): number {
    let index = suspects.length;
    for (let next = this.scanned.rowCount; index > 0 && suspects.length - index < MOST_TRAILER_ROWS;) {
      const { start, row, isBad } = suspects[index - 1];
      if (row + +!isBad !== next) break;
      index--;
      next = row;
      if (!isBad && fits(this.#rowAt(start), this.layout)) break;
    }
    return index;
  }

  /** False means that the rest of the chunk is not to be read. */
  #settle(suspect: Suspect, mayBeAtEnd: boolean): boolean {
    const row = this.#rowAt(suspect.start), span = { start: suspect.start, end: this.#splitter.end };
    if (row.filled === 0) {
      // The CSV writer quotes just the first cell of a record that is empty, and others quote all of a blank row.
      if (suspect.isBad || /^"".""/s.test(row.text)) this.#drop(suspect);
      return true;
    }
    const total = asTotalRow(row, this.layout, (column) => this.#numberIn(suspect, row, column));
    if (total) this.#addUp(suspect.row);
    const blanks = this.#beforeBlanks(suspect.start);
    const isSetApart = this.#afterExtra === suspect.row || (this.layout.isDense && blanks < suspect.start);
    const judge = (isAtEnd: boolean) => this.#judge(row, suspect.isBad, total, { isAtEnd, isSetApart });
    const { finding, match } = judge(mayBeAtEnd);
    if (mayBeAtEnd && !this.chunk.isLast && finding) {
      this.#end = blanks;
      return false;
    }
    const text = row.shown;
    if (!finding) {
      if (total?.label === "plainly" && !total.hasDetails && this.#memory.sums.room > 0) {
        this.#memory.namesake ??= { text, amounts: total.amounts };
      }
      return true;
    }
    if (finding.is === "doubtful" && !this.layout.extraRows) {
      this.fatal = { ...span, error: new RecordError(inDoubt(text, finding.what)) };
      this.#end = span.start;
      return false;
    }
    this.#drop(suspect);
    this.skipped.push({ start: span.start, what: `the ${finding.what} ${text}` });
    if (total || finding.what.includes("header")) markStart(this.#memory.sums, match?.start);
    if (total) {
      const isLikeRecord = total.isComplete && total.label !== "surely" && !this.layout.extraRows;
      this.#memory.lastTotal = isLikeRecord ? { text, count: this.#memory.sums.count } : undefined;
    }
    return true;
  }

  #judge(
    row: SampledRow,
    isBad: boolean,
    total: TotalRow | undefined,
    setting: Setting,
  ): { finding?: Finding; match?: Match } {
    const { layout } = this, header = judgeHeader(row, layout);
    if (header) return { finding: header };
    const verdict = total ? judgeTotal(total, this.#memory.sums, setting) : {};
    if (verdict.finding?.is === "extra" || (verdict.finding && !isBad && total!.label)) return verdict;
    if (layout.extraRows && total?.label && total.label !== "partly") return { finding: extra("total") };
    return { finding: judgeRemark(row, isBad, layout, setting) ?? (isBad ? undefined : verdict.finding) };
  }

  /** Some totals show what they are only once all rows have been seen. */
  #checkEnd(): void {
    const { namesake, lastTotal, sums } = this.#memory;
    if (!namesake && !lastTotal) return;
    this.#addUp(this.scanned.rowCount);
    const isSumOfOthers = ({ column, number }: Amount) => {
      const others = { ...sums, sums: sums.sums.with(column, sums.sums[column] - number), largest: [] };
      return sums.room > 0
        ? number !== 0 && sums.count > 2 && isSum(number, others.sums[column], sums.count - 1)
        : outweighs({ column, number }, { ...others, largest: sums.largest.with(column, 0) });
    };
    const text = lastTotal && lastTotal.count < sums.count
      ? lastTotal.text
      : namesake?.amounts.some(isSumOfOthers) && namesake.text;
    if (text) {
      this.fatal = {
        start: this.#end,
        end: this.#end,
        error: new RecordError(inDoubt(`${text}, further up,`, "total")),
      };
    }
  }

  #drop({ start, row, isBad }: Suspect): void {
    this.#addUp(row);
    this.#afterExtra = this.#summed = row + +!isBad;
    this.#dropped.add(start);
  }

  /** Adds the rows before `to` that are not yet in the sums. */
  #addUp(to: number): void {
    const { sums } = this.#memory, { marks, stride } = this.scanned.rows, from = this.#summed;
    if (to <= from) return;
    let row = from;
    for (; row < to && sums.room > 0; row++) sums.room -= marks[row * stride + stride - 1] - marks[row * stride];
    for (const index of this.layout.summed) {
      const column = this.#column(index);
      for (let each = from; each < row; each++) {
        const mark = each * stride + index;
        if (marks[mark + 1] - marks[mark] > 1) addNumber(sums, index, numberAt(column, each));
      }
    }
    sums.count += row - from;
    this.#summed = to;
  }

  #column(index: number): Column {
    return this.#columns[index] ??= this.scanned.rows.column(index);
  }

  #numberIn({ row, isBad }: Suspect, { cells }: SampledRow, column: number): number {
    return isBad ? numberOf(cells[column]) : numberAt(this.#column(column), row);
  }

  #rowAt(start: number): SampledRow {
    this.#splitter.split(start);
    return new SampledRow(this.#splitter, false);
  }

  /** Where the blank rows begin that end at `at`, which is the start of a row. */
  #beforeBlanks(at: number): number {
    const { bytes, start } = this.chunk, { delimiter } = this.dialect;
    // A chunk may begin between the CR and the LF of a line end.
    const floor = bytes[start] === LF && bytes[bytes.indexOf(LF, start + 1) - 1] === CR ? start + 1 : start;
    for (let line = at; line > floor; at = line) {
      line -= bytes[line - 1] === LF && bytes[line - 2] === CR && line - 2 >= floor ? 2 : 1;
      while (line > floor && (bytes[line - 1] === SPACE || bytes[line - 1] === delimiter)) line--;
      if (line > floor && bytes[line - 1] !== LF && bytes[line - 1] !== CR) break;
    }
    return at;
  }
}

function numberAt(column: Column, row: number): number {
  const number = column.number(row);
  return number === number || column.isNull(row) ? number : numberOf(column.value(row));
}

/** Where the decimal mark is in doubt, a total adds up under either one. */
function numberOf(value: Value): number {
  return toDouble(asNumeric(value) ?? readAmount(String(value), "point")?.number ?? NaN);
}
