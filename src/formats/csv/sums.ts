/** The numbers of some records, by column. */
export interface Tally {
  count: number;
  sums: number[];
}

/** The running sums of a table, by which its totals are checked. It is plain JSON. */
export interface Sums extends Tally {
  /** By column: the largest size of a number, and the sum of those that are negative. */
  largest: number[];
  negative: number[];
  /** Where a total may begin to count: at the top, or behind an earlier total or header. */
  starts: Tally[];
  /** How many more bytes of records are added up. Once that is none, the sums are those of the first records only. */
  room: number;
}

/** Adding up costs as much as reading, so it stops after so many bytes without a total. */
export const SUMMED_BYTES = 1_000_000;
const MOST_STARTS = 50;

export function emptySums(width: number): Sums {
  const zeros = () => new Array(width).fill(0);
  const starts = [{ count: 0, sums: zeros() }];
  return { count: 0, sums: zeros(), largest: zeros(), negative: zeros(), starts, room: SUMMED_BYTES };
}

export function addNumber(sums: Sums, column: number, number: number): void {
  if (!Number.isFinite(number)) return;
  sums.sums[column] += number;
  if (number < 0) sums.negative[column] += number;
  if (Math.abs(number) > sums.largest[column]) sums.largest[column] = Math.abs(number);
}

/** Lets a later total count from here. The starts behind `from` lie inside a group that a total has closed. */
export function markStart(sums: Sums, from = sums.starts.length): void {
  if (sums.room <= 0) return;
  sums.starts = [...sums.starts.slice(0, from + 1), { count: sums.count, sums: [...sums.sums] }];
  if (sums.starts.length > MOST_STARTS) sums.starts.splice(1, 1);
  sums.room = SUMMED_BYTES;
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
