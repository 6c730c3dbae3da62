// A total is known by three signs: its label, a shape that no record has, and numbers that add up. Any one of them may
// be chance, as a customer may be called Total.
import { doubtful, extra, type Finding, type Layout, type Setting } from "./layout.ts";
import { fits } from "./profile.ts";
import type { SampledRow } from "./sample.ts";
import { type Amount, digitsIn, hasSubtotals, type Match, matchSums, outweighs, type Sums } from "./sums.ts";
import { STATISTICS } from "./vocabulary.ts";
import { isFigure, isWord, type TotalLabel, totalLabelOf } from "./wording.ts";

/** 1 and 2 often stand above 3, and 10 and 20 above 30. So many digits seldom add up by chance. */
const TELLING_DIGITS = 3;

/** As in `#REF!` and `#DIV/0!`. */
const FORMULA_ERROR = /^#[A-Z/0]+[!?]$/;

/** A row that has the label or the shape of a total. */
export interface TotalRow {
  label?: TotalLabel | "statistic";
  /** The numbers behind the label. */
  amounts: Amount[];
  /** A whole number where records have text, which may be how many they are. */
  count?: number;
  /** How many of the usual cells it lacks. */
  gaps: number;
  /** It has every cell that a record has. */
  isComplete: boolean;
  /** It has something besides the label and its amounts. */
  hasDetails: boolean;
  /** Where its amounts would be, it has the errors of a spreadsheet's formulas. */
  hasErrors: boolean;
  /** It has a date of its own, or a figure before the label, such as an id. */
  isIdentified: boolean;
  /** Before the label stands what may be the name of a group, as in `North,Total` or `2020,Total`. */
  followsGroup: boolean;
  /** It begins with a word where records have a figure. */
  isMisplaced: boolean;
}

/** The numbers of a row in the columns behind `after`. */
export function amountsIn(
  { cells }: SampledRow,
  { summed }: Layout,
  numberIn: (column: number) => number,
  after = -1,
): Amount[] {
  return summed.filter((column) => column > after && isFigure(cells[column] ?? ""))
    .map((column) => ({ column, number: numberIn(column) })).filter(({ number }) => !Number.isNaN(number));
}

export function asTotalRow(
  row: SampledRow,
  layout: Layout,
  numberIn: (column: number) => number,
): TotalRow | undefined {
  const { cells } = row, { kinds, usual } = layout, first = cells.findIndex((cell) => cell !== "");
  const isStatistic = STATISTICS.has(cells[first].toLowerCase());
  const at = isStatistic ? first : cells.findIndex((cell) => totalLabelOf(cell));
  const isComplete = fits(row, layout);
  if (kinds.length === 1) return undefined;
  if (at < 0 && (isComplete || row.width !== kinds.length || isFigure(cells[usual[0]] ?? ""))) return undefined;
  const label = isStatistic ? "statistic" : totalLabelOf(cells[at] ?? "");
  // No sum makes a total of a full record such as `Total Grip,DE,4.50`, and a file may have thousands.
  const hasOtherWord = () => cells.some((cell, column) => column !== at && isWord(cell));
  if (label === "partly" && isComplete && at === first && hasOtherWord()) return undefined;
  const amounts = amountsIn(row, layout, numberIn, at);
  const added = new Set(amounts.map(({ column }) => column));
  const isError = (cell: string, column: number) => column > at && FORMULA_ERROR.test(cell);
  const details = cells.filter((cell, column) =>
    column !== at && (isWord(cell) || isFigure(cell)) && !added.has(column) && !isError(cell, column)
  );
  return at < 0 && amounts.length === 0 ? undefined : {
    label,
    amounts,
    count: details.length === 1 && /^\d+$/.test(details[0]) && cells.indexOf(details[0]) > at ? +details[0] : undefined,
    gaps: usual.filter((column) => !cells[column]).length,
    isComplete,
    hasDetails: details.length > 0,
    hasErrors: cells.some(isError),
    isIdentified: cells.some((cell, column) => isFigure(cell) && (column < at || kinds[column] === "date")),
    followsGroup: at > first && !kinds.slice(0, at).includes("date"),
    isMisplaced: isWord(cells[first]) && (at < 0 || at === first) && (kinds[first] ?? "text") !== "text",
  };
}

type Verdict = boolean | "perhaps";

/** `match` is given for a total that adds up. */
export function judgeTotal(row: TotalRow, sums: Sums, setting: Setting): { finding?: Finding; match?: Match } {
  const { label, amounts, isComplete, isMisplaced, hasDetails } = row;
  if (label === "statistic") return { finding: findingOf(judgeStatistic(row, sums, setting), "statistic") };
  const best = matchSums(sums, amounts);
  // A total may have a mean or a ratio beside its sums.
  const addsUp = best &&
    (!isComplete || best.agreeing.length === amounts.length ||
      (best.count > 1 && digitsIn(best.agreeing) > TELLING_DIGITS));
  const match = addsUp ? best : undefined;
  const verdict = (label && isMisplaced && (label !== "partly" || addsUp || !hasDetails)) ||
    (match ? judgeSum(row, match, sums, setting) : judgeLabel(row, sums, setting)) ||
    (label === "plainly" && !hasDetails && best && best.count > 1 && "perhaps");
  if (verdict && label && !match && hasSubtotals(amounts, sums)) return { finding: { is: "unsettled", what: "total" } };
  return verdict ? { finding: findingOf(verdict, "total"), match } : {};
}

function findingOf(verdict: Verdict, what: string): Finding | undefined {
  return verdict === true ? extra(what) : verdict ? doubtful(what) : undefined;
}

function judgeSum(row: TotalRow, { count, agreeing }: Match, sums: Sums, { isAtEnd }: Setting): Verdict {
  const { label, isComplete, hasDetails } = row, isInSeries = sums.starts.length > 1;
  // Where only one record has a number, the same number again proves nothing.
  const sumsOfSeveral = agreeing.filter(({ column, number }) => Math.abs(number) !== sums.largest[column]);
  const isUnlikely = count > 1 && digitsIn(sumsOfSeveral) + +(isAtEnd && row.gaps > 1) >= TELLING_DIGITS;
  if (!label) return isUnlikely && (((isAtEnd || isInSeries) && (row.isMisplaced || !hasDetails)) || "perhaps");
  if (label === "surely") return true;
  if (count === 1 && !isInSeries) {
    // It may only have the same amount as the one record above it.
    return label === "plainly" && !row.isIdentified && (!isComplete || (!hasDetails && (isAtEnd || "perhaps")));
  }
  if (!isComplete) return true;
  if (hasDetails) return count > 1 && ((isUnlikely && label === "plainly") || row.followsGroup) && "perhaps";
  return label === "plainly" || isUnlikely || isInSeries || "perhaps";
}

/** For a row whose numbers don't add up, or that stands too far down for them to be checked. */
function judgeLabel(row: TotalRow, sums: Sums, { isAtEnd, isInSheet }: Setting): Verdict {
  const { label, amounts, isComplete, hasDetails } = row;
  const isVast = isAtEnd && amounts.some((amount) => outweighs(amount, sums));
  if (!label) return isVast && !hasDetails && "perhaps";
  if (amounts.length === 0 && row.hasErrors && !hasDetails) return label !== "partly" || !isComplete;
  if (amounts.length === 0) return isAtEnd && sums.room > 0 && row.count === sums.count;
  // Beyond the rows that are added up, the screen passes such a row, so it must be a record wherever a chunk ends.
  const isLikeRecord = row.isIdentified || (isComplete && hasDetails);
  if (isLikeRecord && (label !== "surely" || sums.room <= 0)) return false;
  if (isVast) return label !== "partly" || "perhaps";
  if (label === "surely" || (label === "plainly" && !isComplete)) return "perhaps";
  // A sheet's total may count only the rows that a filter shows, and so be less than any other.
  if (isAtEnd && isInSheet && label === "plainly" && !hasDetails && sums.count > 1) return "perhaps";
  const mayBeSum = ({ column, number }: Amount) => sums.negative[column] < 0 || number > sums.largest[column];
  return isAtEnd && (label === "plainly" || !isComplete) && sums.count > 1 && amounts.some(mayBeSum) && "perhaps";
}

/** Besides its label, a statistic holds the means, is set apart, or follows a total. One such sign may be chance. */
function judgeStatistic({ amounts, hasDetails }: TotalRow, sums: Sums, { followsTotal, isSetApart }: Setting): Verdict {
  if (hasDetails || amounts.length === 0 || sums.room <= 0 || sums.count < 2) return false;
  const isMeanWithin = (share: number) =>
    amounts.every(({ column, number }) => {
      const decimals = String(number).split(".")[1]?.length ?? 0;
      const error = Math.abs(sums.sums[column] / sums.count - number);
      return error <= Math.min(0.51 / 10 ** decimals, Math.abs(number) * share);
    });
  if (followsTotal || (isMeanWithin(0.01) && (isSetApart || digitsIn(amounts) > 1))) return true;
  return (isSetApart || isMeanWithin(0.1)) && "perhaps";
}
