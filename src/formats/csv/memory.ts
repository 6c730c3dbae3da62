import { inDoubt, type Layout } from "./layout.ts";
import { type Amount, emptySums, isSumOfOthers, isTellingSum, type Sums } from "./sums.ts";

/** What one chunk hands on to the next. It is plain JSON. */
export interface Memory {
  sums: Sums;
  /** The last row was skipped. */
  isAfterExtra: boolean;
  /** The first record that is called a total. It may be that of the rows below it. */
  namesake?: { text: string; amounts: Amount[] };
  /** The first record. It may be a total under a label that is not known, such as the name of a country. */
  firstRecord?: { text: string; amounts: Amount[] };
  /** While the rows are those of a second table, how many cells its header has, and how many of them are filled. */
  secondTable?: { width: number; filled: number };
  /** The last total, and how many records stood above it. One that looks like a record must not have any below it. */
  lastTotal?: { text: string; count: number; isLikeRecord: boolean };
}

/** Before the first row, or without `isFirst` anywhere behind the rows that are added up. */
export function blankMemory({ kinds }: Layout, isFirst: boolean): Memory {
  return { sums: { ...emptySums(kinds.length), ...!isFirst && { room: 0 } }, isAfterExtra: false };
}

/** Whether the record that is called a total is that of all the others in every column. */
export function isNamesakeTotal({ namesake, sums }: Memory): boolean {
  return sums.room > 0 && !!namesake?.amounts.length && namesake.amounts.every((amount) => isSumOfOthers(amount, sums));
}

export function mayFirstBeTotal({ firstRecord, sums }: Memory): boolean {
  return !!firstRecord && isTellingSum(firstRecord.amounts, sums, true);
}

/** For rows that `extra_rows: skip` can't leave out. */
export const KEEP_AND_FILTER =
  "Set `extra_rows: keep` to read every row as a record, and drop any totals with a filter";

/** Some rows turn out doubtful only once all have been added up. This gives the message for such a row. */
export function doubtAtEnd(memory: Memory): string | undefined {
  const { namesake, firstRecord, lastTotal, sums } = memory;
  const isSum = (amount: Amount) => isSumOfOthers(amount, sums);
  if (lastTotal?.isLikeRecord && lastTotal.count < sums.count) return inDoubt(`${lastTotal.text} above`, "total");
  if (namesake?.amounts.some(isSum)) return inDoubt(`${namesake.text} above`, "total");
  if (!mayFirstBeTotal(memory)) return undefined;
  return `the first row ${firstRecord!.text} is the sum of the others, so it may be a total. ${KEEP_AND_FILTER}`;
}
