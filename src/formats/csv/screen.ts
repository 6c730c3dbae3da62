// A look at a few bytes of each row, which lets nearly all records pass without being decoded.
import { kernels } from "../../kernels/built/csv_screen.ts";
import { addressOf, withScratch } from "../../kernels/memory.ts";
import type { BadSpan } from "../format.ts";
import type { CsvRows } from "./cells.ts";
import type { Layout } from "./layout.ts";
import { keysOf } from "./screen_keys.ts";

/**
 * The rows that may be no records. One kind has a cell that may be a name of the header or the label of a total. The
 * other has a gap, or a word in place of its first figure.
 *
 * Without `hasSums` to check, a label counts only at the start of a row. Then, and wherever records often have gaps, a
 * row of the second kind must also begin with a known word.
 */
export function screen(rows: CsvRows, rowCount: number, layout: Layout, hasSums: boolean): Set<number> {
  const { kinds, usual, isRegular } = layout, lead = usual[0] ?? 0, { stride } = rows, found = new Set<number>();
  const leadsWithFigure = kinds[lead] !== "text";
  const texts = (usual.length ? usual : [0]).filter((column) => kinds[column] === "text");
  const labels = hasSums ? texts.slice(0, 2) : leadsWithFigure ? [] : [lead];
  withScratch((scratch) => {
    const text = addressOf(scratch.import(rows.bytes)), offsets = addressOf(scratch.import(rows.offsets));
    const keys = addressOf(keysOf(layout)), hits = scratch.int32(rowCount);
    const note = (count: number) => hits.subarray(0, count).forEach((row) => found.add(row));
    const gaps = [lead, usual[1] ?? lead, usual.at(-1) ?? lead] as const, bySparseness = hasSums && isRegular;
    note(
      kernels.findMisshapen(
        text,
        offsets,
        stride,
        rowCount,
        ...gaps,
        leadsWithFigure,
        bySparseness,
        keys,
        addressOf(hits),
      ),
    );
    for (const column of labels) {
      note(kernels.findLabels(text, offsets + 4 * column, stride, rowCount, keys, addressOf(hits)));
    }
  });
  return found;
}

/** The same for rows that would fail. All but the last `kept` of them must begin with a known word. */
export function screenBad({ bytes }: CsvRows, bad: BadSpan[], layout: Layout, kept: number): BadSpan[] {
  if (bad.length <= kept) return bad;
  return withScratch((scratch) => {
    const text = addressOf(scratch.import(bytes)), keys = addressOf(keysOf(layout));
    return bad.filter(({ start }, index) => index >= bad.length - kept || kernels.opensWithKey(text + start, keys));
  });
}
