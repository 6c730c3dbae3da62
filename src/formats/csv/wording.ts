// What the text of a cell looks like. Every run asks this of its first rows, so the patterns spell out their ranges of
// characters: Unicode properties take milliseconds to compile.
import { isPlaceholder } from "../../data/meaning.ts";
import {
  BALANCES,
  CLAUSE_WORDS,
  FIGURE_NAMES,
  PAGES,
  REMARK_PARTS,
  REMARKS,
  SURE_TOTALS,
  TOTALS,
  UNIT_LABELS,
  UNITS,
} from "./vocabulary.ts";

export type CellKind = "number" | "date" | "text";

const LETTER = "A-Za-zÀ-ÖØ-\u1fff\u3040-\ud7ff", CURRENCY = "$¢-¥₠-₿￥";

const NUMBER = new RegExp(
  `^[-+−(<>~\\s]*(?:[A-Z]{0,2}[${CURRENCY}]|[A-Z]{3}\\s|kr\\.?|Rs\\.?)?[-\\s]*\\.?\\d[\\d\\s.,'’%)-]*` +
    `(?:[${CURRENCY}]|[${LETTER}]{1,3}\\.?|[eE][-+]?\\d+)?$`,
);
const DATE = new RegExp(
  `^(?:\\d{1,4}[-/.] ?\\d\\d?[-/.] ?\\d|\\d+[:/年]\\d|\\d{4}[- ]?[-QM]\\d|` +
    `\\d\\d?[ ./-]+[${LETTER}]{3,9}\\.?[ ./-]+\\d\\d|[${LETTER}]{3,9}\\.? \\d\\d?,? \\d{4}\\b)`,
);
const LONGEST_FIGURE = 40;

/** Amounts count as numbers, and times as dates. It is rougher than a type: `<0.5` is a number here. */
export function kindOf(cell: string): CellKind {
  if (cell.length > LONGEST_FIGURE || !/\d/.test(cell)) return "text";
  return DATE.test(cell) ? "date" : NUMBER.test(cell) ? "number" : "text";
}

/** A number or a date. */
export function isFigure(cell: string): boolean {
  return kindOf(cell) !== "text";
}

/** Text that is neither a figure nor a way to say that there is no value. */
export function isWord(cell: string): boolean {
  return cell !== "" && !isFigure(cell) && !isPlaceholder(cell);
}

const WORD = new RegExp(`[${LETTER}]+`, "g"), LONGEST_REMARK = 1000, LONGEST_LABEL = 120;

function wordsOf(cell: string): string[] {
  return cell.slice(0, LONGEST_REMARK).toLowerCase().match(WORD) ?? [];
}

/** As in `Amount` and `Price (EUR)`. */
export function isFigureName(cell: string): boolean {
  return FIGURE_NAMES.has(cell.toLowerCase().split(/ ?[([（]| in /, 1)[0]);
}

/** How a cell names a total: `partly` as in "North total", `plainly` as "Total", or `surely` as "Subtotal" or "Total:". */
export type TotalLabel = "partly" | "plainly" | "surely";

export function totalLabelOf(cell: string): TotalLabel | undefined {
  if (cell.length > LONGEST_LABEL || !/[^ -@]/.test(cell)) return undefined;
  const text = cell.toLowerCase().replace(/^[\s*=-]+|[\s*=:：.-]+$/g, "");
  if (SURE_TOTALS.has(text)) return "surely";
  if (TOTALS.has(text)) return /[:：*]$/.test(cell) ? "surely" : "plainly";
  const words = wordsOf(text), edges = [words[0], words.at(-1)!, words.slice(0, 2).join(" ")];
  const isPartly = edges.some((edge) => TOTALS.has(edge) || SURE_TOTALS.has(edge)) || SURE_TOTALS.has(text.slice(-2));
  return isPartly ? "partly" : undefined;
}

/** A comment, a label with its colon, a footnote or the heading of a section. */
const MARKED = /^(?:#+(?:\s|$)|\*|\/\/|--|\[.*\]$|\(?\d\) )|^[^:：]{1,40}(?:：|:(?:\s|$))/;

/** As in `Page 2 of 7`. */
export function isPageLine(cell: string): boolean {
  const words = wordsOf(cell);
  return PAGES.has(words[0])
    ? /\d/.test(cell) && words.length <= 2 && (words[1]?.length ?? 0) <= 3
    : words.length <= 4 && /\d ?(?:[页頁]|ページ)/.test(cell);
}

/**
 * How many signs a cell gives of speaking about the file. A word such as "source" is one, and so is a mark such as a
 * colon. A word counts only in a short label or at the start, as a "Galaxy Note 10 Pro Max" has some too.
 */
export function remarkSigns(text: string): number {
  const cell = text.slice(0, LONGEST_REMARK);
  // Most cells are one word or a code.
  if (/^[a-z\d]+$/i.test(cell) && !/^page\d/i.test(cell)) {
    return +[REMARKS, TOTALS, SURE_TOTALS].some((words) => words.has(cell.toLowerCase()));
  }
  if (isPageLine(cell) || isRule(cell) || /^\(?\d+ (?:rows?|records?)\b/i.test(cell)) return 2;
  const label = cell.split(/[:：]/, 1)[0], words = wordsOf(label), isMarked = MARKED.test(cell);
  const isWorded = (words.length <= 3 || isMarked ? words : words.slice(0, 2)).some((word) => REMARKS.has(word)) ||
    REMARK_PARTS.some((part) => label.includes(part)) || totalLabelOf(label);
  if (!isWorded) return +isMarked;
  return isMarked || STAMP.test(cell) || /^\W{0,9}end of (?:report|file|statement|data|export|list)/i.test(cell)
    ? 2
    : 1;
}

/** A day, a time or a year of copyright. A year alone may be part of a name. */
const STAMP = /\d[-/.]\d\d?[-/.]\d|\d:\d\d|\b\d\d?(?:,|\.? \S{3,10}) 20\d\d\b|(?:©|\(c\)|copyright) ?(?:19|20)\d\d/i;

/** Whether a cell may be the name of a thing that only happens to have a word of a remark, as "Note pad" does. */
export function mayBeName(cell: string): boolean {
  return wordsOf(cell).length > 1 && !isMarked(cell) && !/\b20\d\d\b/.test(cell) && remarkSigns(cell) < 2;
}

/** As in `Closing balance`. */
export function isBalance(cell: string): boolean {
  const words = wordsOf(cell);
  return words.length <= 3 && words.some((word) => BALANCES.has(word));
}

/** Whether a cell is marked as a comment or a label. */
export function isMarked(cell: string): boolean {
  return MARKED.test(cell) || isRule(cell);
}

/** A line that is drawn with characters, or a fence of Markdown. */
function isRule(cell: string): boolean {
  return /^(?:[-=_*~+ ]{3,}|```\w*)$/.test(cell);
}

/** Whether the cells of a row draw a line, in which a narrow column may have a single dash. */
export function areRule(cells: string[]): boolean {
  return cells.some(isRule) && cells.every((cell) => isRule(cell) || /^-*$/.test(cell));
}

/** Three words or more that are not capitalised like a name, or as much in a script without spaces. */
export function isSentence(cell: string): boolean {
  const words = cell.slice(0, LONGEST_REMARK).split(/ +/);
  if (words.length < 3) return /^[\u3040-\ud7ff]{6}/.test(cell);
  return words.some((word) => /^[a-zß-ÿа-я]/.test(word)) || /[.!]$/.test(cell) || cell === cell.toUpperCase();
}

/** Whether a sentence states something, where another may be a long name. */
export function isStatement(cell: string): boolean {
  return /[.!。]$/.test(cell) || wordsOf(cell).some((word) => CLAUSE_WORDS.has(word));
}

/** In brackets, with a sign such as `%` or `°`, a quotient, or the pattern of a date. */
const UNIT = new RegExp(
  `^(?:[[(].*[\\])]|\\S*[%‰°℃µμΩ²³${CURRENCY}]\\S*(?: \\S+)?|[${LETTER}\\d^*.-]{1,8}(?:/[${LETTER}\\d^*. -]{1,8})+|` +
    `(?:[yYmMdDhHsSjJtT]{2,4}[-./: ]){1,5}[yYmMdDhHsSjJtT]{2,4})$`,
);

export function isUnit(cell: string): boolean {
  return UNITS.has(cell) ||
    (cell.length <= LONGEST_FIGURE && /\W/.test(cell) && !isPlaceholder(cell) && UNIT.test(cell));
}

export function isUnitLabel(cell: string): boolean {
  return UNIT_LABELS.has(cell.toLowerCase().replace(/:$/, "").trimEnd());
}
