// A total is known by three signs: its label, a shape that no record has, and numbers that add up. Any one of them may
// be chance, as a customer may be called Total.
import { doubtful, extra, type Finding, type Layout, type Setting } from "./layout.ts";
import { fits } from "./profile.ts";
import type { SampledRow } from "./sample.ts";
import { type Amount, type Match, matchSums, type Sums } from "./sums.ts";
import { isFigure, isWord, type TotalLabel, totalLabelOf } from "./wording.ts";

/** A row that has the label or the shape of a total. */
export interface TotalRow {
  label?: TotalLabel;
  /** The numbers behind the label. */
  amounts: Amount[];
  /** It has every cell that a record has. */
  isComplete: boolean;
  /** It has something besides the label and its amounts. */
  hasDetails: boolean;
  /** It has a date of its own, or a figure before the label, such as an id. */
  isIdentified: boolean;
  /** It begins with a word where records have a figure. */
  isMisplaced: boolean;
}

export function asTotalRow(
  row: SampledRow,
  layout: Layout,
  numberIn: (column: number) => number,
): TotalRow | undefined {
  const { cells } = row, { kinds, usual, summed } = layout;
  const at = cells.findIndex((cell) => totalLabelOf(cell)), first = cells.findIndex((cell) => cell !== "");
  const amounts = summed.filter((column) => column > at && isFigure(cells[column] ?? ""))
    .map((column) => ({ column, number: numberIn(column) })).filter(({ number }) => !Number.isNaN(number));
  const isComplete = fits(row, layout);
  const hasDetails = cells.some((cell, column) =>
    column !== at && (isWord(cell) || isFigure(cell)) && !amounts.some((amount) => amount.column === column)
  );
  if (at < 0 && (isComplete || amounts.length === 0 || row.width !== kinds.length || isFigure(cells[usual[0]] ?? ""))) {
    return undefined;
  }
  if (kinds.length === 1) return undefined;
  const isIdentified = cells.some((cell, column) => isFigure(cell) && (column < at || kinds[column] === "date"));
  const isMisplaced = isWord(cells[first]) && (at < 0 || at === first) && (kinds[first] ?? "text") !== "text";
  return {
    label: at < 0 ? undefined : totalLabelOf(cells[at]),
    amounts,
    isComplete,
    hasDetails,
    isIdentified,
    isMisplaced,
  };
}

/** `match` is given for a total that adds up. */
export function judgeTotal(
  row: TotalRow,
  sums: Sums,
  { isAtEnd }: Setting,
): { finding?: Finding; match?: Match } {
  const match = matchSums(sums, row.amounts);
  const addsUp = match && (!row.isComplete || match.agreeing.length === row.amounts.length);
  const verdict = row.label && row.isMisplaced && (row.label !== "partly" || addsUp || !row.hasDetails) ||
    (addsUp ? judgeSum(row, match, sums, isAtEnd) : judgeLabel(row, sums, isAtEnd));
  if (!verdict) return {};
  return { finding: verdict === true ? extra("total") : doubtful("total"), match: addsUp ? match : undefined };
}

type Verdict = boolean | "perhaps";

function judgeSum(row: TotalRow, { count, agreeing }: Match, sums: Sums, isAtEnd: boolean): Verdict {
  // 1 and 2 often stand above 3, and 10 and 20 above 30.
  const digits = agreeing.map(({ number }) => String(Math.abs(number)).replace(".", "").replace(/^0+|0+$/g, "")).join(
    "",
  );
  const isUnlikely = count > 1 && digits.length >= 3, isInSeries = sums.starts.length > 1;
  if (!row.label) return isUnlikely && (row.isMisplaced || !row.hasDetails || "perhaps");
  if (row.isIdentified && row.label !== "surely" && count === 1 && !isInSeries) return false;
  if (row.label === "surely" || (!row.isComplete && (row.label === "plainly" || count > 1 || isInSeries))) return true;
  if (row.hasDetails) return count > 1 && "perhaps";
  if (row.label === "plainly") return count > 1 || isInSeries || isAtEnd || "perhaps";
  return isUnlikely || isInSeries || (count > 1 && "perhaps");
}

/** For a row whose numbers don't add up, or that stands too far down for them to be checked. */
function judgeLabel(row: TotalRow, sums: Sums, isAtEnd: boolean): Verdict {
  const { label, amounts, isComplete, hasDetails } = row;
  if (!label) {
    return isAtEnd && !hasDetails && amounts.some((amount) => outweighs(amount, sums)) && "perhaps";
  }
  // Beyond the rows that are added up, the screen passes such a row, so it must be a record wherever a chunk ends.
  const isLikeRecord = row.isIdentified || (isComplete && hasDetails);
  if (amounts.length === 0 || (isLikeRecord && (label !== "surely" || sums.room <= 0))) return false;
  if (isAtEnd && amounts.some((amount) => outweighs(amount, sums))) return label !== "partly" || "perhaps";
  if (label === "surely" || (label === "plainly" && !isComplete)) return "perhaps";
  const mayBeSum = ({ column, number }: Amount) => sums.negative[column] < 0 || number > sums.largest[column];
  return isAtEnd && (label === "plainly" || !isComplete) && sums.count > 1 && amounts.some(mayBeSum) && "perhaps";
}

/** Whether one number is as much as a whole megabyte of records, which is all that was added up. */
export function outweighs({ column, number }: Amount, { room, sums, negative, largest }: Sums): boolean {
  return room <= 0 && Math.abs(number) > largest[column] && Math.abs(number) >= sums[column] - 2 * negative[column];
}
