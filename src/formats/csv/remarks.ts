// Page lines, trailers and repeated headers. A record too may be short, or have only its first cell, so a row is a remark
// only by two signs: a shape that no record has, its wording, being a sentence, or being set apart at the end.
import {
  doubtful,
  extra,
  type Finding,
  type Layout,
  nameOf,
  namesOf,
  outlineOf,
  SECOND_TABLE,
  type Setting,
} from "./layout.ts";
import { fits } from "./profile.ts";
import type { SampledRow } from "./sample.ts";
import {
  areRule,
  isBalance,
  isFigure,
  isFigureName,
  isPageLine,
  isSentence,
  isStatement,
  isUnit,
  isWord,
  mayBeName,
  remarkSigns,
} from "./wording.ts";

export function judgeHeader(row: SampledRow, { names, kinds }: Layout): Finding | undefined {
  const given = (cells: string[]) => cells.filter((cell) => cell !== "");
  const own = given(names);
  if (row.filled !== own.length || own.length === 0 || (own.length === 1 && kinds[0] === "text")) return undefined;
  // Unless a name comes twice, a header in any order begins with one of its names.
  if (!own.includes(nameOf(given(row.cells)[0])) && new Set(own).size === own.length) return undefined;
  const cells = given(namesOf(row));
  if (cells.every((cell, index) => cell === own[index])) return extra("repeated header");
  return new Set(own).isSubsetOf(new Set(cells)) ? doubtful(SECOND_TABLE) : undefined;
}

/** Whether a row that is set apart has only words, which stand where records have figures or are known as names. */
function headsTable({ cells, filled }: SampledRow, { kinds, names }: Layout, setting: Setting): boolean {
  if (!setting.isSetApart || filled < 2 || !cells.every((cell) => cell === "" || isWord(cell))) return false;
  const misplaced = cells.filter((cell, column) => cell !== "" && (kinds[column] ?? "text") !== "text");
  if (new Set(misplaced).size > 1 || misplaced.some(isFigureName)) return true;
  const own = new Set(names),
    known = cells.filter((cell) => cell !== "" && (isFigureName(cell) || own.has(nameOf(cell))));
  return setting.followsBlank && (misplaced.length > 0 || known.length > 1 || cells.length !== kinds.length);
}

/** `isBad` says that the row would fail as a record. */
export function judgeRemark(row: SampledRow, isBad: boolean, layout: Layout, setting: Setting): Finding | undefined {
  const { kinds, usual, heading } = layout, { isAtEnd, isSetApart } = setting;
  const cells = row.cells.filter((cell) => cell !== ""), what = isAtEnd ? "trailer" : "remark";
  if (kinds.length > 1 && areRule(cells)) return extra(what);
  const balance = isSetApart && cells.some(isBalance) && cells.some(isFigure) ? doubtful("balance") : undefined;
  const secondTable = headsTable(row, layout, setting) ? doubtful(SECOND_TABLE) : undefined;
  if (!isBad && fits(row, layout)) return secondTable ?? balance;
  if (heading.includes(outlineOf(row)) && cells.some(isWord)) return extra("repeated heading");

  const gaps = usual.filter((column) => !row.cells[column]).length, hasGap = gaps > 0;
  const line = asLine(row, cells, isBad, layout);
  const verdict = line && judgeLine(line, isBad || (line.isMisplaced && (hasGap || line.wording > 0)), hasGap, setting);
  if (verdict === true) return extra(what);
  if (secondTable) return secondTable;
  // Any other bad row is reported as that, and follows the error settings.
  if (isBad) return isAtEnd && layout.extraRows === "skip" ? extra(what) : undefined;
  // Tax and shipping stand between the totals of an invoice.
  return verdict || (setting.followsTotal && hasGap && gaps >= usual.length / 2) ? doubtful(what) : balance;
}

/** A row that is one piece of text, or a label with its values. */
interface Line {
  label: string;
  /** It has nothing but the label. */
  isLone: boolean;
  /** The label stands where records have a figure. */
  isMisplaced: boolean;
  /** The `remarkSigns` of the label. */
  wording: number;
  /** The label is a sentence, and much longer than what records have there. */
  isProse: boolean;
}

function asLine(
  row: SampledRow,
  cells: string[],
  isBad: boolean,
  { kinds, usual, leadLength }: Layout,
): Line | undefined {
  // A sentence that nobody put in quotes falls apart at its commas.
  const isCut = isBad && row.cells.slice(1).every((cell, at) => cell === "" || /^ \D/.test(row.cell(at + 1)));
  const label = isCut ? cells.join(", ") : cells[0], isLone = isCut || cells.length === 1;
  if (!isWord(label)) return undefined;
  const wording = remarkSigns(label);
  if (!isLone) {
    const isLabelled = /[:：]$/.test(label) || (wording === 2 && cells.length < Math.max(3, kinds.length));
    if (!isLabelled && cells.slice(1).some((cell) => isWord(cell) && !isUnit(cell))) return undefined;
  }
  const at = row.cells.indexOf(cells[0]), isMisplaced = (kinds[at] ?? "text") !== "text";
  const isProse = isLone && at <= (usual[0] ?? 0) && isSentence(label) &&
    (isMisplaced || label.length > 1.5 * leadLength);
  return { label, isLone, isMisplaced, wording, isProse };
}

function judgeLine(
  { label, isLone, isMisplaced, wording, isProse }: Line,
  isOutOfShape: boolean,
  hasGap: boolean,
  { isAtEnd, isSetApart, followsBlank }: Setting,
): boolean | "perhaps" {
  if (!isOutOfShape && !hasGap) return false;
  if (isPageLine(label)) return true;
  const isPhrase = /\S \S/.test(label);
  if (!isAtEnd) {
    if (isOutOfShape && (wording === 2 || (isMisplaced && wording > 0 && (isPhrase || !isLone)))) return true;
    const isHeading = followsBlank && isLone && wording > 0;
    return (wording === 2 || isHeading ||
      (isOutOfShape && (isSetApart || !/\d/.test(label)) && (isPhrase || !isLone))) && "perhaps";
  }
  const isApart = isSetApart && (isMisplaced || wording > 0 || (isLone && (isPhrase || isOutOfShape)));
  // Where records have their names, a name's length or one of its words tells nothing.
  if (isLone && !isOutOfShape && !isSetApart && wording < 2) {
    return ((wording > 0 && !mayBeName(label)) || (isProse && isStatement(label))) && "perhaps";
  }
  const signs = +isOutOfShape + wording + +isProse + +isApart;
  return signs >= 2 ||
    (signs === 1 && (isLone || isOutOfShape || isPhrase) && (wording > 0 || !/\d/.test(label)) && "perhaps");
}
