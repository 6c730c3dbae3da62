// Page lines, trailers and repeated headers. A line is a remark by two signs, such as its wording and a shape that no
// record has, since a record too may be short, or have only its first cell.
import { doubtful, extra, type Finding, type Layout, namesOf, outlineOf, type Setting } from "./layout.ts";
import { fits } from "./profile.ts";
import type { SampledRow } from "./sample.ts";
import { areRule, isFigure, isWord, remarkSigns, sentenceSigns } from "./wording.ts";

export function judgeHeader(row: SampledRow, { names, kinds }: Layout): Finding | undefined {
  const given = (cells: string[]) => cells.filter((cell) => cell !== "");
  const own = given(names);
  if (row.filled !== own.length || own.length === 0 || (own.length === 1 && kinds[0] === "text")) return undefined;
  const cells = given(namesOf(row));
  if (cells.every((cell, index) => cell === own[index])) return extra("the repeated header");
  return own.every((name) => cells.includes(name)) ? doubtful("the header of another table") : undefined;
}

/** `isBad` says that the row would fail as a record. */
export function judgeRemark(row: SampledRow, isBad: boolean, layout: Layout, setting: Setting): Finding | undefined {
  const { isAtEnd, isSetApart } = setting, { kinds } = layout;
  const cells = row.cells.filter((cell) => cell !== ""), [label] = cells;
  const what = isAtEnd ? "the trailer" : "the line";
  if (kinds.length > 1 && areRule(cells)) return extra(what);
  if (!isBad && fits(row, layout)) return undefined;
  const isMisplaced = isWord(label) && (kinds[row.cells.indexOf(label)] ?? "text") !== "text";
  // With a stray word in one column, a record still has all its cells.
  const hasGap = layout.usual.some((column) => !row.cells[column]);
  if (layout.heading.includes(outlineOf(row)) && cells.some(isWord)) return extra("the repeated heading");
  if (!isWord(label)) return undefined;

  const isProse = isBad && !cells.some(isFigure) &&
    row.cells.slice(1).every((_, at) => /^( |$)/.test(row.cell(at + 1)));
  const isLone = cells.length === 1 || isProse;
  const wording = remarkSigns(isProse ? row.text : label);
  const isLabelled = wording === 2 || /[:：]$/.test(label) || cells.slice(1).every((cell) => !isWord(cell));
  if (!isLone && !isLabelled && !(wording && isSetApart && isAtEnd)) {
    const isAllWords = isSetApart && !isBad && !hasGap && !cells.some(isFigure);
    return isAllWords ? doubtful("the header of another table") : undefined;
  }
  const isOutOfShape = isBad || (isMisplaced && (hasGap || wording > 0));
  if (!isOutOfShape && !hasGap) return undefined;
  const prose = isLone ? sentenceSigns(isProse ? row.text : label) : 0;
  const signs = isAtEnd
    ? wording + prose + +(isSetApart && (isLone || isMisplaced || wording > 0))
    : wording === 2 || (isMisplaced && wording > 0 && (prose > 0 || !isLone || label.includes(" ")))
    ? wording
    : 0;
  if (signs > 0 && signs + +isOutOfShape >= 2 && (isOutOfShape || isAtEnd || isLone)) return extra(what);
  // A bad row is reported as that, and follows the error settings.
  if (isBad) return isAtEnd && layout.extraRows === "skip" ? extra(what) : undefined;
  return signs > 0 || (isOutOfShape && !/\d/.test(label) && (isAtEnd || !isLone || label.includes(" ")))
    ? doubtful("a remark")
    : undefined;
}
