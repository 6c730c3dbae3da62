import { readAmount } from "../../data/amount.ts";
import type { Column } from "../../data/column.ts";
import { asNumeric } from "../../data/meaning.ts";
import { toDouble } from "../../data/number.ts";
import type { Value } from "../../data/value.ts";
import { firstRows } from "../../data/rows.ts";
import { kernels } from "../../kernels/built/csv_screen.ts";
import { addressOf, withScratch } from "../../kernels/memory.ts";
import { readPlainNumbers } from "./cell_kernels.ts";
import type { CsvRows } from "./cells.ts";

/** The numbers of some records, by column. */
interface Start {
  count: number;
  sums: number[];
}

/** The running sums of a table, by which its totals are checked. It is plain JSON. */
export interface Sums extends Start {
  /** By column: the largest size of a number, the sum of those that are negative, and how many are not zero. */
  largest: number[];
  negative: number[];
  terms: number[];
  /** Where a total may begin to count: at the top, or behind an earlier total or header. */
  starts: Start[];
  /** How many more bytes of records are added up. Once that is none, the sums are those of the first records only. */
  room: number;
}

/** Adding up costs as much as reading, so it stops after so many bytes of nothing but records. */
const SUMMED_BYTES = 1_000_000;
const MOST_STARTS = 50;

export function emptySums(width: number): Sums {
  const zeros = () => new Array(width).fill(0);
  const starts = [{ count: 0, sums: zeros() }];
  return { count: 0, sums: zeros(), largest: zeros(), negative: zeros(), terms: zeros(), starts, room: SUMMED_BYTES };
}

/** Adds the rows from `from` up to `to`, while there is room. `columns` are by index, and have gaps. */
export function addRows(sums: Sums, table: CsvRows, columns: Column[], from: number, to: number): void {
  const { offsets, stride } = table;
  let end = from;
  for (; end < to && sums.room > 0; end++) sums.room -= offsets[end * stride + stride - 1] - offsets[end * stride];
  withScratch((scratch) => {
    const rows = scratch.import(firstRows(end).subarray(from)), numbers = scratch.float64(end);
    const totals = scratch.float64(4), rest = scratch.int32(rows.length);
    const lists = [sums.sums, sums.negative, sums.largest, sums.terms];
    columns.forEach((column, index) => {
      // While types are being inferred, every column is text.
      const description = table.dialect.columns[index];
      if (description.type === "string" && !description.notation && table.suitsKernels(rows.length)) {
        readPlainNumbers(table.texts(index, rows, scratch), description, rows, numbers, scratch);
      } else column.readNumbers(rows, numbers);
      const fields = addressOf(scratch.importOnce(offsets)) + 4 * index;
      const left = kernels.findUnread(fields, stride, addressOf(numbers), from, end, addressOf(rest));
      for (const row of rest.subarray(0, left)) numbers[row] = numberOf(column.value(row));
      lists.forEach((list, place) => totals[place] = list[index]);
      kernels.addUp(addressOf(numbers), from, end, addressOf(totals));
      lists.forEach((list, place) => list[index] = totals[place]);
    });
  });
  sums.count += end - from;
}

export function numberAt(column: Column, row: number): number {
  const number = column.number(row);
  return number === number ? number : numberOf(column.value(row));
}

/** Where the decimal mark is in doubt, a total adds up under either one. */
export function numberOf(value: Value): number {
  return toDouble(asNumeric(value) ?? readAmount(String(value), "point")?.number ?? NaN);
}

/** Lets a later total count from here. The starts behind `from` lie inside a group that a total has closed. */
export function markStart(sums: Sums, from = sums.starts.length): void {
  if (sums.room <= 0) return;
  sums.starts = [...sums.starts.slice(0, from + 1), { count: sums.count, sums: [...sums.sums] }];
  if (sums.starts.length > MOST_STARTS) sums.starts.splice(1, 1);
}

/** A file with one row that is no record is likely to have more, so its rows are added up further. */
export function renew(sums: Sums): void {
  if (sums.room > 0) sums.room = SUMMED_BYTES;
}

/** A number in a row that may be a total. */
export interface Amount {
  column: number;
  number: number;
}

/** How well the amounts of a row agree with the records since some start. */
export interface Match {
  start: number;
  /** Of the records. */
  count: number;
  agreeing: Amount[];
}

/** The start from which most amounts add up, if any does that is not zero. */
export function matchSums(sums: Sums, amounts: Amount[]): Match | undefined {
  let best: Match | undefined;
  if (sums.room <= 0) return undefined;
  sums.starts.forEach((before, start) => {
    const count = sums.count - before.count;
    const agreeing = amounts.filter(({ column, number }) =>
      isSum(number, sums.sums[column] - before.sums[column], count)
    );
    if (count === 0 || agreeing.every(({ number }) => number === 0)) return;
    if (!best || agreeing.length > best.agreeing.length) best = { start, count, agreeing };
  });
  return best;
}

/** A total may be that of values which were rounded to cents afterwards, or else it must be exact. */
export function isSum(total: number, sum: number, count: number): boolean {
  const isRounded = count > 1 && !(Number.isInteger(total) && Number.isInteger(sum));
  const rounding = isRounded ? Math.min(0.005 * (count + 1), 0.05, Math.abs(sum) / 500) : 0;
  return Math.abs(total - sum) <= rounding + 1e-9 + Math.abs(sum) * 1e-12;
}

/** How many digits some numbers have, without zeros at either end. The more agree, the less it is by chance. */
export function digitsIn(amounts: Amount[]): number {
  return amounts.map(({ number }) => String(Math.abs(number)).replace(".", "").replace(/^0+|0+$/g, "")).join("").length;
}

/**
 * Whether a row with nothing else to show for a total is the sum of all other records, and hardly by chance: the fewer
 * they are, the more digits must agree. `isCounted` says that the row is in the sums itself.
 */
export function isTellingSum(amounts: Amount[], { room, count, sums, terms }: Sums, isCounted: boolean): boolean {
  const agreeing = amounts.filter(({ column, number }) =>
    number !== 0 && isSum(number, sums[column] - (isCounted ? number : 0), count - +isCounted)
  );
  const others = agreeing.reduce((most, { column }) => Math.max(most, terms[column] - +isCounted), 0);
  const given = amounts.filter(({ number }) => number !== 0).length;
  if (room <= 0 || others < 2) return false;
  // A total may have an id, a year or a mean beside its sums.
  return others === 2
    ? agreeing.length === given && digitsIn(agreeing) >= 5
    : agreeing.length >= given / 2 && digitsIn(agreeing) >= 6 - others;
}

/** Whether the records add up to a few times a total, as they do with a level of subtotals or more among them. */
export function hasSubtotals(amounts: Amount[], { room, count, sums }: Sums): boolean {
  const isMultiple = (times: number) =>
    count > times && amounts.every(({ column, number }) => isSum(times * number, sums[column], count));
  return room > 0 && digitsIn(amounts) > 0 && [2, 3, 4].some(isMultiple);
}

/** Whether one number is as much as a whole megabyte of records, which is all that was added up. */
export function outweighs({ column, number }: Amount, { room, sums, negative, largest }: Sums): boolean {
  return room <= 0 && Math.abs(number) > largest[column] && Math.abs(number) >= sums[column] - 2 * negative[column];
}

/** Whether the number of a record that is in the sums is as much as all the others. */
export function isSumOfOthers({ column, number }: Amount, { room, count, sums, negative }: Sums): boolean {
  const others = sums[column] - number;
  if (room <= 0) return number > 0 && number >= others - 2 * negative[column];
  return number !== 0 && count > 2 && isSum(number, others, count - 1);
}
