// What the text of a cell looks like. Every run asks this of its first rows, so the patterns spell out their ranges of
// characters: Unicode properties take milliseconds to compile.
import { isPlaceholder } from "../../core/meaning.ts";
import { FIGURE_NAMES, PAGES, REMARK_PARTS, REMARKS, SURE_TOTALS, TOTALS, UNIT_LABELS, UNITS } from "./vocabulary.ts";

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

const WORD = new RegExp(`[${LETTER}]+`, "g"), LONGEST_REMARK = 1000;

function wordsOf(cell: string): string[] {
  return cell.slice(0, LONGEST_REMARK).toLowerCase().match(WORD) ?? [];
}

/** As in `Amount` and `Unit price (EUR)`. */
export function isFigureName(cell: string): boolean {
  const words = wordsOf(cell);
  return words.length <= 3 && words[0] !== "no" && words.some((word) => FIGURE_NAMES.has(word));
}

/** How a cell names a total: `partly` as in "North total", `plainly` as "Total", or `surely` as "Subtotal" or "Total:". */
export type TotalLabel = "partly" | "plainly" | "surely";

export function totalLabelOf(cell: string): TotalLabel | undefined {
  if (cell.length > LONGEST_REMARK) return undefined;
  const text = cell.toLowerCase().replace(/^[\s*=-]+|[\s*=:：.-]+$/g, "");
  if (SURE_TOTALS.has(text)) return "surely";
  if (TOTALS.has(text)) return /[:：*]$/.test(cell) ? "surely" : "plainly";
  const words = wordsOf(text), edges = [words[0], words.at(-1)!, words.slice(0, 2).join(" ")];
  const isPartly = edges.some((edge) => TOTALS.has(edge) || SURE_TOTALS.has(edge)) || SURE_TOTALS.has(text.slice(-2));
  return isPartly ? "partly" : undefined;
}

/** A comment, a label with its colon, a footnote or the heading of a section. */
const MARKED = /^(?:#+(?:\s|$)|\*|\/\/|--|\[.*\]$|\(?\d\) )|^[^:：]{1,40}(?:：|:(?:\s|$))/;

/** How many signs, up to two, a cell gives of speaking about the file and not being a value in it. */
export function remarkSigns(cell: string): number {
  const words = wordsOf(cell), hasNumber = /(?:^|[\s(])\d/.test(cell);
  const isPage = (PAGES.has(words[0]) && words.length <= 2 && /\d/.test(cell)) || /\d\s*(?:[页頁]|ページ)/.test(cell);
  if (isPage || isRule(cell) || /^\(?1 row\b/.test(cell)) return 2;
  const isWorded = words.some((word) => REMARKS.has(word)) || REMARK_PARTS.some((part) => cell.includes(part)) ||
    totalLabelOf(cell);
  if (!isWorded) return +MARKED.test(cell);
  return MARKED.test(cell) || hasNumber || (words[0] === "end" && words[1] === "of") ? 2 : 1;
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

/** 1 for three words or more that are not capitalised like a name, and 2 if they also end as a sentence does. */
export function sentenceSigns(cell: string): number {
  const words = cell.slice(0, LONGEST_REMARK).split(/ +/);
  if (words.length < 3) return /^[\u3040-\ud7ff]{6}/.test(cell) ? 1 + +cell.endsWith("。") : 0;
  const hasSmallWord = words.some((word) => word !== "" && word[0] !== word[0].toUpperCase());
  if (!hasSmallWord) return +(/[.!]$/.test(cell) || cell === cell.toUpperCase());
  return words.length > 4 && /[.!]$/.test(cell) ? 2 : 1;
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
  return UNIT_LABELS.has(cell.toLowerCase().replace(/\s*:$/, ""));
}
