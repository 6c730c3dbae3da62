// What the text of a cell looks like. Words are only ever one sign among others: no row is skipped for them alone.
import { isPlaceholder } from "../../core/meaning.ts";

export type CellKind = "number" | "date" | "text";

const NUMBER =
  /^[-+−(<>~\s]*(?:[A-Z]{0,2}\p{Sc}|[A-Z]{3}\s|kr\.?|Rs\.?)?[-\s]*\.?\d[\d\s.,'’%)-]*(?:\p{Sc}|\p{L}{1,3}\.?|[eE][-+]?\d+)?$/u;
const DATE =
  /^(?:\d{1,4}[-/.] ?\d\d?[-/.] ?\d|\d+[:/年]\d|\d{4}[- ]?[-QM]\d|\d\d?[ ./-]+\p{L}{3,9}\.?[ ./-]+\d\d|\p{L}{3,9}\.? \d\d?,? \d{4}\b)/u;
const LONGEST_FIGURE = 40;

/** Amounts count as numbers, and times as dates. */
export function kindOf(cell: string): CellKind {
  if (cell.length > LONGEST_FIGURE) return "text";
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

const list = (words: string) => words.trim().split(/\s*,\s*/);

/** Each may also be the name of a customer or a product. */
const TOTALS = list(`
  total, totals, totale, totali, totaal, totalt, totales, totaux, totais, toplam, sum, suma, summa, summe, summen, som,
  somma, somme, soma, gesamt, insgesamt, ergebnis, razem, ogółem, łącznie, celkem, součet, spolu, összesen, yhteensä,
  i alt, ialt, ukupno, skupaj, kokku, kopā, iš viso, jumlah, tổng, tổng cộng, σύνολο, итого, итог, всего, всього, разом,
  общо, المجموع, الإجمالي, סה"כ, कुल, योग, รวม, 計, 计`);

/** Nothing but a total is called so. */
const SURE_TOTALS = list(`
  subtotal, subtotals, sub-total, sub total, grand total, page total, sous-total, total général, total general,
  total geral, subtotale, totale generale, subtotaal, eindtotaal, zwischensumme, gesamtsumme, endsumme, gesamtergebnis,
  gesamtbetrag, delsumma, totalsumma, ara toplam, genel toplam, mezisoučet, общий итог, 合计, 总计, 小计, 合計, 総計,
  總計, 小計, 합계, 총계, 소계`);

/** Words that stand at the start or end of a cell which may name a total. */
export const TOTAL_WORDS: readonly string[] = [...TOTALS, ...SURE_TOTALS];

const TOTAL_AT_EDGE = new RegExp(
  `^(?:${TOTAL_WORDS.join("|")})(?![\\p{L}])|(?<![\\p{L}])(?:${TOTAL_WORDS.join("|")})$|[合小総总總][計计]$`,
  "u",
);

/** How a cell names a total: `partly` as in "North total", `plainly` as "Total", or `surely` as "Subtotal" or "Total:". */
export type TotalLabel = "partly" | "plainly" | "surely";

export function totalLabelOf(cell: string): TotalLabel | undefined {
  const text = cell.toLowerCase().replace(/^[\s*=-]+|[\s*=:：.-]+$/g, "");
  if (SURE_TOTALS.includes(text)) return "surely";
  if (TOTALS.includes(text)) return /[:：*]$/.test(cell) ? "surely" : "plainly";
  return TOTAL_AT_EDGE.test(text) ? "partly" : undefined;
}

const PAGE =
  /^\W*(?:(?:page|seite|p[aá]gina|side|sida|sivu|strona|strana|sayfa|стр\.?|страница)\W*\d+\W*(?:\p{L}{1,4}\W*)?\d*\W*$|第\s*\d+\s*[页頁]|\d+\W*\d*\s*ページ)/iu;

const ABOUT_THE_FILE = new RegExp(
  `(?<!\\p{L})(?:${
    list(`
      sources?, quellen?, fuente, fonte, bron, källa, kilde, źródło, zdroj, источник, notes?, notas?, hinweis,
      anmerkung(?:en)?, footnotes?, примечание, copyright, disclaimer, generated, exported, printed, created, downloaded,
      extracted, updated, erstellt, gedruckt, stand, généré, édité, imprimé, generado, gerado, generato, end, ende, fin,
      fim, einde, eof, trailer, trl, rows, records, \\d row, record count, lines, entries, transactions, zeilen, datensätze, lignes, filas,
      registros, righe, count, anzahl, average, mean, durchschnitt, mittelwert, moyenne, promedio, min(?:imum)?,
      max(?:imum)?, balance, \\p{L}*saldo, solde, \\p{L}*kontostand, übertrag, forward, остаток`).join("|")
  })(?!\\p{L})|出典|資料|来源|备注|注[:：]|残高|余额|件数|©`,
  "iu",
);

/** A comment, a label with its colon, a footnote or the heading of a section. */
const MARKED = /^(?:#+(?:\s|$)|\*|\/\/|--|\[.*\]$|\(?\d\) )|^[^:：]{1,40}(?:：|:(?:\s|$))/u;

/** How many signs, up to two, a cell gives of speaking about the file and not being a value in it. */
export function remarkSigns(cell: string): number {
  if (cell.length > 1000) return 0;
  if (PAGE.test(cell) || isRule(cell)) return 2;
  const isMarked = MARKED.test(cell);
  if (!ABOUT_THE_FILE.test(cell) && !totalLabelOf(cell)) return +isMarked;
  return isMarked || /(?:^|[\s(])\d|^end of /i.test(cell) ? 2 : 1;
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

/** Three words or more that are not all capitalised like a name, or as much in a script without spaces. */
export function isSentence(cell: string): boolean {
  return /^\S+ +\S+ +\S/.test(cell) ? /(?:^| )\p{Ll}|[.!]$|^\P{Ll}+$/u.test(cell) : /^\p{Lo}{6}/u.test(cell);
}

const UNIT = new RegExp(
  `^(?:[[(].*[\\])]|\\S*[%‰°℃µμΩ²³\\p{Sc}]\\S*(?: \\S+)?|[\\p{L}\\d^*.-]{1,8}(?:/[\\p{L}\\d^*. -]{1,8})+|(?:[yYmMdDhHsSjJtT]{2,4}[-./: ]?){2,6}|${
    list(`
      [kmcdnu]?[gmlLsAVW], [kMG]?(?:Hz|Wh?|B|J|N|Pa), hPa, m?bar, psi, pp[mbt], m?mol, mM, K, C, F, deg ?\\w*, rpm, dB,
      NTU, AU, h, hrs?, hours, min, sec, seconds, d, days, years, t, tonnes, lbs?, oz, ft, in, mi, mph, ha, m[23], kcal,
      pcs?\\.?, pieces, units?, ea, Stk\\.?, Stück, count, percent, [Nn]umber, Anzahl, [Tt]housands?, [Mm]illions?, UTC,
      T?EUR, Euro, USD, GBP, CHF, JPY, CNY, INR, CAD, AUD, BRL, PLN, SEK, NOK, DKK, CZK, RUB, 円, 元, 人, 個, 个, шт\\.?, кг,
      руб\\.?`).join("|")
  })$`,
  "u",
);

export function isUnit(cell: string): boolean {
  return cell.length <= LONGEST_FIGURE && !isPlaceholder(cell) && UNIT.test(cell);
}

/** What heads a row of units in a column that has none. */
export function isUnitLabel(cell: string): boolean {
  return /^(?:units?|einheit(?:en)?|unités?|unidad(?:es)?|unità|eenheid|enhet|単位|单位|text|id)\s*:?$/i.test(cell);
}
