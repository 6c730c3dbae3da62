// Takes the rows that are no records out of a scanned chunk. What a row is depends only on the layout, on the rows above
// it, and on whether a record follows. Rows for which that is still open at the end of a chunk are left for the next.
import type { Column } from "../../core/column.ts";
import { RecordError } from "../../core/errors.ts";
import type { BadSpan, Chunk, Skipped } from "../format.ts";
import type { CsvRows } from "./cells.ts";
import type { CsvDialect } from "./dialect.ts";
import { extra, type Finding, inDoubt, type Layout, type Setting } from "./layout.ts";
import { doubtAtEnd, isNamesakeTotal, type Memory } from "./memory.ts";
import { fits } from "./profile.ts";
import { judgeHeader, judgeRemark } from "./remarks.ts";
import { RowSplitter, startOfBlanks } from "./row.ts";
import { SampledRow } from "./sample.ts";
import { screen, screenBad } from "./screen.ts";
import { addRows, digitsIn, markStart, type Match, numberAt, numberOf, renew } from "./sums.ts";
import { amountsIn, asTotalRow, judgeTotal, type TotalRow } from "./totals.ts";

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

const MOST_SUSPECTS = 3000;

/** A row that is like a record in every way is doubted only if so many of its digits add up. */
const CONVINCING_DIGITS = 5, NEARBY_ROWS = 30;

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
  /** By index, those that are added up. */
  #columns?: Column[];
  /** The rows before this one are in the sums. */
  #summed = 0;
  /** The row that follows the last skipped one. */
  #afterExtra: number;
  /** Where the first record of the input begins, if it is in this chunk and is called a total. */
  #topStart?: number;

  constructor(
    readonly chunk: Chunk,
    readonly scanned: ScannedRows,
    readonly dialect: CsvDialect,
    readonly layout: Layout,
    /** It is changed in place. */
    memory: Memory,
  ) {
    this.#splitter = new RowSplitter(chunk, dialect);
    this.#memory = memory;
    this.#afterExtra = memory.isAfterExtra ? 0 : -1;
    this.#end = scanned.end;
    this.#rowCount = scanned.rowCount;
  }

  run(): void {
    const suspects = this.#suspects(), trailer = this.#trailerOf(suspects);
    for (const [index, suspect] of suspects.entries()) {
      if (this.#settle(suspect, index >= trailer)) continue;
      this.#rowCount = suspect.row;
      return;
    }
    if (this.chunk.isLast) this.#checkEnd();
    else if (this.layout.isDense) this.#end = startOfBlanks(this.chunk, this.dialect.delimiter, this.#end);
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
    this.#noteLastRecord();
    return { ...this.#memory, isAfterExtra: this.#afterExtra === this.#rowCount };
  }

  #suspects(): Suspect[] {
    const { rows, rowCount, startOf, bad, afterBlanks } = this.scanned;
    const hasSums = this.#memory.sums.room > 0;
    let found = screen(rows, rowCount, this.layout, hasSums);
    // The first rows were no fair sample, and judging so many would take longer than the rest of the run.
    if (hasSums && found.size > MOST_SUSPECTS) {
      found = screen(rows, rowCount, { ...this.layout, isRegular: false }, true);
    }
    if (this.layout.isDense) { for (const row of afterBlanks) if (row < rowCount) found.add(row); }
    // A trailer is known by signs that the screen does not look for.
    for (let row = rowCount - 1; row >= Math.max(0, rowCount - MOST_TRAILER_ROWS); row--) {
      if (fits(this.#rowAt(startOf(row)), this.layout)) break;
      found.add(row);
    }
    const suspects = Array.from(found, (row) => ({ start: startOf(row), row, isBad: false }));
    let row = 0;
    for (
      const { start } of screenBad(rows, bad, this.layout, bad.length > MOST_SUSPECTS ? MOST_TRAILER_ROWS : bad.length)
    ) {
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
    const blanks = startOfBlanks(this.chunk, this.dialect.delimiter, suspect.start);
    const isSetApart = this.#afterExtra === suspect.row || (this.layout.isDense && blanks < suspect.start);
    const followsTotal = this.#afterExtra === suspect.row && this.#memory.lastTotal?.count === this.#memory.sums.count;
    const { finding, match } = this.#judge(row, suspect.isBad, total, {
      isAtEnd: mayBeAtEnd,
      isSetApart,
      followsTotal,
    });
    if (mayBeAtEnd && !this.chunk.isLast && finding) {
      this.#end = blanks;
      return false;
    }
    if (!finding) {
      if (total?.label === "plainly" && !total.hasDetails && this.#memory.sums.room > 0) {
        if (this.#memory.sums.count === 0) this.#topStart = span.start;
        this.#memory.namesake ??= { text: row.shown, amounts: total.amounts };
      }
      return true;
    }
    const text = row.shown;
    if (finding.is === "doubtful" && !this.layout.extraRows) {
      this.fatal = { ...span, error: new RecordError(inDoubt(text, finding.what)) };
      this.#end = span.start;
      return false;
    }
    this.#drop(suspect);
    this.skipped.push({ start: span.start, what: `the ${finding.what} ${text}` });
    if (total || finding.what.includes("header")) markStart(this.#memory.sums, match?.start);
    renew(this.#memory.sums);
    if (total) {
      const isLikeRecord = total.isComplete && total.label !== "surely" && !this.layout.extraRows;
      this.#memory.lastTotal = { text, count: this.#memory.sums.count, isLikeRecord };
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
    if (layout.extraRows && (total?.label === "plainly" || total?.label === "surely")) {
      return { finding: extra("total") };
    }
    return { finding: judgeRemark(row, isBad, layout, setting) ?? (isBad ? undefined : verdict.finding) };
  }

  /** Some totals show what they are only once all rows have been seen. */
  #checkEnd(): void {
    this.#noteLastRecord();
    const memory = this.#memory, { namesake, lastRecord, lastTotal } = memory, end = this.#end;
    if (!namesake && !lastRecord && !lastTotal) return;
    this.#addUp(this.#rowCount);
    // Statistical offices put the total first. It can be left out only while it has not been passed on.
    if (this.#topStart !== undefined && isNamesakeTotal(memory)) {
      this.#dropped.add(this.#topStart);
      this.skipped.unshift({ start: this.#topStart, what: `the total ${namesake!.text}` });
      return;
    }
    const problem = doubtAtEnd(memory);
    if (problem) this.fatal = { start: end, end, error: new RecordError(problem) };
  }

  /** Only a record that is as much as the few above it is noted, so that most files are never added up. */
  #noteLastRecord(): void {
    let last = this.#rowCount - 1;
    while (last >= 0 && this.#dropped.has(this.scanned.startOf(last))) last--;
    if (last < 0 || this.#memory.sums.room <= 0) return;
    const columns = this.#summedColumns();
    const isLarge = (column: number) => {
      let number = numberAt(columns[column], last);
      for (let row = Math.max(0, last - NEARBY_ROWS); row < last; row++) number -= numberAt(columns[column], row) || 0;
      return number > -0.1;
    };
    this.#memory.lastRecord = undefined;
    if (!this.layout.summed.some(isLarge)) return;
    const row = this.#rowAt(this.scanned.startOf(last));
    const amounts = amountsIn(row, this.layout, (column) => numberAt(columns[column], last));
    const isNoted = digitsIn(amounts) >= CONVINCING_DIGITS && amounts.every(({ column }) => isLarge(column));
    if (isNoted) this.#memory.lastRecord = { text: row.shown, amounts };
  }

  #drop({ start, row, isBad }: Suspect): void {
    this.#addUp(row);
    this.#afterExtra = this.#summed = row + +!isBad;
    this.#dropped.add(start);
  }

  /** Adds the rows before `to` that are not yet in the sums. */
  #addUp(to: number): void {
    const { sums } = this.#memory;
    if (to > this.#summed && sums.room > 0) addRows(sums, this.scanned.rows, this.#summedColumns(), this.#summed, to);
    this.#summed = Math.max(to, this.#summed);
  }

  #summedColumns(): Column[] {
    if (!this.#columns) {
      this.#columns = [];
      for (const index of this.layout.summed) this.#columns[index] = this.scanned.rows.column(index);
    }
    return this.#columns;
  }

  #numberIn({ row, isBad }: Suspect, { cells }: SampledRow, column: number): number {
    return isBad ? numberOf(cells[column]) : numberAt(this.#summedColumns()[column], row);
  }

  #rowAt(start: number): SampledRow {
    this.#splitter.split(start);
    return new SampledRow(this.#splitter, false);
  }
}
