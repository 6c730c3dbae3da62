// Takes the rows that are no records out of a scanned chunk. What a row is depends only on the layout, on the rows above
// it, and on whether a record follows. Rows for which that is still open at the end of a chunk are left for the next.
import type { Column } from "../../data/column.ts";
import { RecordError } from "../../util/errors.ts";
import type { BadSpan, Chunk, Skipped } from "../format.ts";
import type { CsvDialect } from "./dialect.ts";
import { doubtful, extra, type Finding, inDoubt, type Layout, SECOND_TABLE, type Setting } from "./layout.ts";
import { doubtAtEnd, isNamesakeTotal, KEEP_AND_FILTER, mayFirstBeTotal, type Memory } from "./memory.ts";
import { fits } from "./profile.ts";
import { judgeHeader, judgeRemark } from "./remarks.ts";
import { RowSplitter, startOfBlanks } from "./row.ts";
import { SampledRow } from "./sample.ts";
import { addRows, type Amount, isTellingSum, markStart, type Match, numberAt, numberOf, renew } from "./sums.ts";
import { findSuspects, isLarge, nextRow, type ScannedRows, type Suspect } from "./suspects.ts";
import { amountsIn, asTotalRow, judgeTotal, type TotalRow } from "./totals.ts";

export class ExtraRows {
  readonly skipped: Skipped[] = [];
  fatal?: BadSpan;
  /** Where the rows begin that are to be left out. */
  readonly #dropped = new Set<number>();
  /** The rows from here on are not settled. */
  #end: number;
  #rowCount: number;
  readonly #splitter: RowSplitter;
  /** Those that have been looked at, by where they begin. */
  readonly #rows = new Map<number, SampledRow>();
  readonly #memory: Memory;
  /** By index, those that are added up. */
  #columns?: Column[];
  /** The rows before this one are in the sums. */
  #summed = 0;
  /** The row that follows the last skipped one. */
  #afterExtra: number;
  /** The first record of the input, if it is in this chunk and in the sums. */
  #firstRow?: number;
  #isFirstNamesake = false;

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
    const summed = this.#memory.sums.room > 0 ? this.#summedColumns() : undefined;
    const fitsAt = (start: number) => fits(this.#rowAt(start), this.layout);
    const { suspects, trailerStart } = findSuspects(this.scanned, this.layout, summed, fitsAt);
    const bad = this.scanned.bad.map(({ start }) => start).sort((a, b) => a - b);
    // Whatever follows a skipped row is a suspect too, as it may be more of the same.
    for (let index = 0, badIndex = 0, row = 0, from = 0;;) {
      while (suspects[index]?.start < from) index++;
      while (bad[badIndex] < from) badIndex++;
      const suspect = this.#afterExtra === row ? nextRow(this.scanned, row, bad[badIndex]) : suspects[index];
      if (!suspect) break;
      if (!this.#settle(suspect, suspect.start >= trailerStart)) {
        this.#rowCount = suspect.row;
        return;
      }
      from = suspect.start + 1;
      row = suspect.row + +!suspect.isBad;
    }
    if (this.chunk.isLast) this.#checkEnd();
    else if (this.layout.isDense) this.#end = startOfBlanks(this.chunk, this.dialect.delimiter, this.#end);
  }

  /** Takes the offsets of all but the records out of the scanned rows, and gives what is left. */
  remove(): Pick<ScannedRows, "rowCount" | "bad" | "end"> {
    const { rows: { offsets, stride }, startOf, bad } = this.scanned, end = this.#end, dropped = this.#dropped;
    if (dropped.size > 0) {
      this.#addUp(this.#rowCount);
      let kept = 0;
      for (let row = 0; row < this.#rowCount; row++) {
        if (!dropped.has(startOf(row))) offsets.copyWithin(stride * kept++, stride * row, stride * (row + 1));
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

  /** False means that the rest of the chunk is not to be read. */
  #settle(suspect: Suspect, mayBeAtEnd: boolean): boolean {
    const row = this.#rowAt(suspect.start), span = { start: suspect.start, end: row.end };
    if (this.#isInSecondTable(row, suspect.isBad)) {
      this.#drop(suspect);
      return true;
    }
    if (row.filled === 0) {
      // The CSV writer quotes just the first cell of a record that is empty, and others quote all of a blank row.
      if (suspect.isBad || /^"".""/s.test(row.text)) this.#drop(suspect);
      return true;
    }
    const total = asTotalRow(row, this.layout, (column) => this.#numberIn(suspect, row, column));
    if (total) this.#addUp(suspect.row);
    const blanks = startOfBlanks(this.chunk, this.dialect.delimiter, suspect.start);
    const followsBlank = this.layout.isDense && blanks < suspect.start, followsExtra = this.#afterExtra === suspect.row;
    const { finding, match } = this.#judge(row, suspect, total, {
      isAtEnd: mayBeAtEnd,
      isInSheet: !!this.dialect.hasOwnTypes,
      isSetApart: followsBlank || followsExtra,
      followsBlank,
      followsTotal: followsExtra && this.#memory.lastTotal?.count === this.#memory.sums.count,
    });
    if (mayBeAtEnd && !this.chunk.isLast && finding) {
      this.#end = blanks;
      return false;
    }
    if (!finding) {
      if (total?.label === "plainly" && !total.hasDetails && this.#memory.sums.room > 0) {
        this.#isFirstNamesake ||= this.#memory.sums.count === 0;
        this.#memory.namesake ??= { text: row.shown, amounts: total.amounts };
      }
      return true;
    }
    const text = row.shown;
    if (finding.is === "unsettled" || (finding.is === "doubtful" && !this.layout.extraRows)) {
      const problem = finding.is === "doubtful"
        ? inDoubt(text, finding.what)
        : `the rows above ${text} add up to a multiple of it, so some of them may be subtotals. ${KEEP_AND_FILTER}`;
      this.fatal = { ...span, error: new RecordError(problem) };
      this.#end = span.start;
      return false;
    }
    this.#drop(suspect);
    this.skipped.push({ start: span.start, what: `the ${finding.what} ${text}` });
    if (finding.what === SECOND_TABLE) this.#memory.secondTable = { width: row.width, filled: row.filled };
    if (total || finding.what.includes("header")) markStart(this.#memory.sums, match?.start);
    renew(this.#memory.sums);
    if (total) {
      const isLikeRecord = total.isComplete && total.label !== "surely" && !this.layout.extraRows;
      this.#memory.lastTotal = { text, count: this.#memory.sums.count, isLikeRecord };
    }
    return true;
  }

  /** A second table goes on until the header of the first comes again, or a record that can't be one of its own. */
  #isInSecondTable(row: SampledRow, isBad: boolean): boolean {
    const { secondTable } = this.#memory;
    if (!secondTable) return false;
    const isRecord = !isBad && fits(row, this.layout) &&
      (row.width !== secondTable.width || row.filled > secondTable.filled);
    if (isRecord || judgeHeader(row, this.layout)?.is === "extra") this.#memory.secondTable = undefined;
    return !!this.#memory.secondTable;
  }

  #judge(
    row: SampledRow,
    suspect: Suspect,
    total: TotalRow | undefined,
    setting: Setting,
  ): { finding?: Finding; match?: Match } {
    const { layout } = this, { isBad } = suspect, header = judgeHeader(row, layout);
    if (header) return { finding: header };
    const verdict = total ? judgeTotal(total, this.#memory.sums, setting) : {};
    if (verdict.finding && (verdict.finding.is !== "doubtful" || (!isBad && total!.label))) return verdict;
    if (layout.extraRows && (total?.label === "plainly" || total?.label === "surely")) {
      return { finding: extra("total") };
    }
    const finding = judgeRemark(row, isBad, layout, setting) ?? (isBad ? undefined : verdict.finding);
    if (finding || isBad || !setting.isAtEnd) return { finding };
    this.#addUp(suspect.row);
    return isTellingSum(this.#amountsOf(suspect.row), this.#memory.sums, false) ? { finding: doubtful("total") } : {};
  }

  /** Some totals show what they are only once all rows have been seen. */
  #checkEnd(): void {
    const memory = this.#memory, { startOf } = this.scanned, rowCount = this.#rowCount;
    const first = this.#summed;
    const mayHaveTop = memory.sums.room > 0 &&
      (memory.sums.count > 0 || (first < rowCount && isLarge(this.#summedColumns(), first, first + 1, rowCount)));
    if (!memory.namesake && !memory.lastTotal && !mayHaveTop) return;
    this.#addUp(rowCount);
    // Statistical offices put the total first. It can be left out only while it has not been passed on.
    const start = this.#firstRow === undefined ? undefined : startOf(this.#firstRow);
    const isTotal = this.#isFirstNamesake && isNamesakeTotal(memory);
    if (start !== undefined && (isTotal || mayFirstBeTotal(memory))) {
      const { text } = memory.firstRecord!;
      if (isTotal || this.layout.extraRows) {
        this.#dropped.add(start);
        this.skipped.unshift({ start, what: `the total ${text}` });
      } else this.fatal = { start, end: start, error: new RecordError(inDoubt(text, "total")) };
      return;
    }
    const problem = doubtAtEnd(memory), last = rowCount > 0 ? startOf(rowCount - 1) : this.#end;
    if (problem) this.fatal = { start: last, end: last, error: new RecordError(problem) };
  }

  #amountsOf(row: number): Amount[] {
    const columns = this.#summedColumns();
    return amountsIn(this.#rowAt(this.scanned.startOf(row)), this.layout, (column) => numberAt(columns[column], row));
  }

  #drop({ start, row, isBad }: Suspect): void {
    this.#addUp(row);
    this.#afterExtra = this.#summed = row + +!isBad;
    this.#dropped.add(start);
  }

  /** Adds the rows before `to` that are not yet in the sums. */
  #addUp(to: number): void {
    const { sums } = this.#memory;
    if (to > this.#summed && sums.room > 0) {
      if (sums.count === 0) {
        const first = this.#firstRow = this.#summed;
        this.#memory.firstRecord = {
          text: this.#rowAt(this.scanned.startOf(first)).shown,
          amounts: this.#amountsOf(first),
        };
      }
      addRows(sums, this.scanned.rows, this.#summedColumns(), this.#summed, to);
    }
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
    return this.#rows.getOrInsertComputed(start, () => {
      this.#splitter.split(start);
      return new SampledRow(this.#splitter, false);
    });
  }
}
