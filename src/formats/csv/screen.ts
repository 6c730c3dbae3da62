// A look at a few bytes of each row, which lets nearly all records pass without being decoded.
import { type BadSpan, QUOTE, SPACE } from "../format.ts";
import type { CsvRows } from "./cells.ts";
import type { Layout } from "./layout.ts";
import { keyAt, type Keys, keysOf, slotOf } from "./screen_keys.ts";

const ASTERISK = 0x2a, DASH = 0x2d, ZERO = 0x30, NINE = 0x39;

/**
 * The rows that may be no records. One kind has a cell that may be a name of the header or the label of a total. The
 * other has a gap, or a word in place of its first figure.
 *
 * Without `hasSums` to check, a label counts only at the start of a row. Then, and wherever records often have gaps, a
 * row of the second kind must also begin with a known word.
 */
export function screen(rows: CsvRows, rowCount: number, layout: Layout, hasSums: boolean): Set<number> {
  const { kinds, usual, isRegular } = layout, lead = usual[0] ?? 0, found = new Set<number>();
  const leadsWithFigure = kinds[lead] !== "text";
  const texts = (usual.length ? usual : [0]).filter((column) => kinds[column] === "text");
  const labels = hasSums ? texts.slice(0, 2) : leadsWithFigure ? [] : [lead];
  const probes: Probes = { lead, second: usual[1] ?? lead, last: usual.at(-1) ?? lead, leadsWithFigure };
  const keys = keysOf(layout);
  const isOdd = hasSums && isRegular ? isSparse : (rows: CsvRows, base: number) => beginsWithKey(rows, base, keys);
  // Short loops that are called often are optimised early and only once.
  for (let from = 0; from < rowCount; from += ROWS_PER_CALL) {
    const to = Math.min(from + ROWS_PER_CALL, rowCount);
    findMisshapen(rows, from, to, probes, isOdd, found);
    for (const column of labels) findLabels(rows, from, to, column, keys, found);
  }
  return found;
}

/** The same for rows that would fail. All but the last `kept` of them must begin with a known word. */
export function screenBad({ bytes, view }: CsvRows, bad: BadSpan[], layout: Layout, kept: number): BadSpan[] {
  const keys = keysOf(layout);
  return bad.filter(({ start }, index) => {
    const opening = keyAt(view, start + +(bytes[start] === QUOTE), 4);
    return index >= bad.length - kept || keys.opensRemark(opening) || keys.has(opening, 0, 0);
  });
}

const ROWS_PER_CALL = 256;

/** The columns that are looked at for a gap. */
interface Probes {
  lead: number;
  second: number;
  last: number;
  leadsWithFigure: boolean;
}

type RowTest = (rows: CsvRows, base: number, probes: Probes) => boolean;

function findMisshapen(
  rows: CsvRows,
  from: number,
  to: number,
  probes: Probes,
  isOdd: RowTest,
  found: Set<number>,
): void {
  const { bytes, offsets, stride } = rows, { lead, second, last, leadsWithFigure } = probes;
  for (let row = from, base = from * stride | 0; row < to; row++, base = base + stride | 0) {
    const start = offsets[base + lead | 0];
    const isMisshapen = isEmpty(bytes, offsets, base + second | 0) ||
      (leadsWithFigure
        ? bytes[start] - ZERO >>> 0 > 9 && !opensFigure(bytes, start)
        : isEmpty(bytes, offsets, base + lead | 0) || isEmpty(bytes, offsets, base + last | 0));
    if (isMisshapen && isOdd(rows, base, probes)) found.add(row);
  }
}

function beginsWithKey({ bytes, view, offsets, stride }: CsvRows, base: number, keys: Keys): boolean {
  let field = base;
  while (field < base + stride - 2 && isEmpty(bytes, offsets, field)) field++;
  const quotes = +(bytes[offsets[field]] === QUOTE), start = offsets[field] + quotes;
  const length = offsets[field + 1] - 1 - quotes - start, opening = keyAt(view, start, length);
  return bytes[start] <= ASTERISK || (bytes[start] === DASH && bytes[start + 1] === DASH) ||
    keys.opensRemark(opening) ||
    keys.has(opening, length > 4 ? keyAt(view, start + length - 4, 4) : opening, length);
}

function findLabels(rows: CsvRows, from: number, to: number, column: number, keys: Keys, found: Set<number>): void {
  const { bytes, view, offsets, stride } = rows, { bits } = keys;
  for (let row = from, field = from * stride + column | 0; row < to; row++, field = field + stride | 0) {
    let start = offsets[field], end = offsets[field + 1 | 0] - 1 | 0;
    if (bytes[start] <= ASTERISK) {
      if (bytes[start] === QUOTE) end--;
      while (start < end && bytes[start] <= ASTERISK) start++;
    }
    const length = end - start | 0, opening = keyAt(view, start, length);
    const closing = length > 4 ? keyAt(view, end - 4 | 0, 4) : opening;
    const slot = slotOf(opening), other = slotOf(closing), named = slotOf(opening + length | 0);
    if (((bits[slot >> 5] >> slot | bits[other >> 5] >> other | bits[named >> 5] >> named) & 1) === 0) continue;
    if (keys.has(opening, closing, length)) found.add(row);
  }
}

/** As `-5`, `"$5"` and `Jan 5` do. */
function opensFigure(bytes: Uint8Array, start: number): boolean {
  if (bytes[start] === QUOTE) start++;
  for (let at = start; at <= start + 4; at++) {
    const byte = bytes[at];
    if (byte >= ZERO && byte <= NINE) return true;
    if (byte < SPACE || byte === QUOTE || byte === 0x2c || byte === 0x3b || byte === 0x7c) break;
  }
  return false;
}

function isEmpty(bytes: Uint8Array, offsets: Int32Array, field: number): boolean {
  const start = offsets[field], length = offsets[field + 1 | 0] - 1 - start | 0;
  return length <= 2 && (length <= 0 || bytes[start] === QUOTE || (length === 1 && bytes[start] === SPACE));
}

/** Whether a row lacks its first figure, or has at most two cells, or else only figures and one label. */
function isSparse({ bytes, offsets, stride }: CsvRows, base: number, { lead, leadsWithFigure }: Probes): boolean {
  if (leadsWithFigure && !opensFigure(bytes, offsets[base + lead])) return true;
  let filled = 0, words = 0;
  for (let field = base; field < base + stride - 1; field++) {
    if (isEmpty(bytes, offsets, field)) continue;
    if (++filled > 1 && leadsWithFigure) return false;
    if (!opensFigure(bytes, offsets[field])) words++;
    if (filled > 2 && words > 1) return false;
  }
  return true;
}
