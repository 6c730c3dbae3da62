// Columns that lie at the same places in every line. Places count characters, not bytes.
import { decodeLeniently } from "../../bytes/bytes.ts";
import { show } from "../../data/json_write.ts";
import { SPACE } from "../format.ts";
import { type FixedLayout, layOutColumns, ROW_COUNT, RULER } from "./fixed_layout.ts";
import { type Grammar, NO_RECORD } from "./grammar.ts";
import { TableParser } from "./table.ts";

const FORM_FEED = 0x0c, BAR = 0x7c, OPEN = 0x28, DOT = 0x2e;

export const fixedWidth: Grammar<FixedLayout> = {
  layOut: layOutColumns,
  parser: (cells, layout, records) => new FixedParser(cells, layout, records),
};

class FixedParser extends TableParser<FixedLayout> {
  /** Where each character of a line that is not all ASCII begins. */
  #offsets?: number[];
  #start = 0;
  #end = 0;

  protected read(start: number, end: number): string | undefined {
    const { bytes, layout: { gaps, columns, hasBars } } = this;
    if (bytes[start] === FORM_FEED) start++;
    if (this.#isHeading(start, end) || this.#isRowCount(start, end)) return NO_RECORD;
    this.#begin(start, end);
    let from = start;
    for (let column = 0; column < columns.length; column++) {
      const gap = gaps[column], next = gap ? this.#cutIn(gap[0], gap[1]) : end;
      if (next < 0) {
        return `the line has no space between the columns ${show(columns[column].name)} and ` +
          `${show(columns[column + 1].name)}, as the first lines have. Set \`widths\``;
      }
      let to = next;
      while (from < to && bytes[from] <= SPACE) from++;
      while (to > from && bytes[to - 1] <= SPACE) to--;
      this.set(column, from, to);
      from = next;
      if (hasBars && gap && bytes[from++] !== BAR) {
        return `the line has no "|" behind the column ${show(columns[column].name)}, where the header has one`;
      }
    }
    while (from < end && bytes[from] <= SPACE) from++;
    if (from < end) return `the line is longer than the ${gaps.at(-1)![1]} characters that \`widths\` add up to`;
  }

  /** A report repeats its header on every page. */
  #isHeading(start: number, end: number): boolean {
    const { bytes, layout: { header } } = this;
    while (start < end && bytes[start] <= SPACE) start++;
    const first = String.fromCharCode(bytes[start]);
    const mayBeHeader = header !== undefined && (first === header[0] || first > "~");
    if (!mayBeHeader && !"-=+".includes(first)) return false;
    const text = decodeLeniently(bytes, start, end).trimEnd();
    return text === header || (header !== undefined && RULER.test(text));
  }

  #isRowCount(start: number, end: number): boolean {
    const { bytes } = this;
    while (end > start && bytes[end - 1] <= SPACE) end--;
    if (bytes[start] !== OPEN && bytes[end - 1] !== DOT) return false;
    return ROW_COUNT.test(decodeLeniently(bytes, start, end).trim());
  }

  #begin(start: number, end: number): void {
    const { bytes } = this;
    let bits = 0;
    for (let at = start; at < end; at++) bits |= bytes[at];
    this.#start = start;
    this.#end = end;
    this.#offsets = bits < 0x80 ? undefined : [];
    for (let at = start; this.#offsets && at < end; at++) if ((bytes[at] & 0xc0) !== 0x80) this.#offsets.push(at);
  }

  #offsetOf(place: number): number {
    return this.#offsets ? this.#offsets[place] ?? this.#end : Math.min(this.#start + place, this.#end);
  }

  /** Where a column ends, or -1. A long value may reach into the gap from either side, so its widest blank counts. */
  #cutIn(first: number, last: number): number {
    const from = this.#offsetOf(first), to = this.#offsetOf(last);
    if (first === last || to === this.#end) return to;
    let cut = -1;
    for (let at = from, run = 0, widest = 0; at < to; at++) {
      run = this.bytes[at] === SPACE ? run + 1 : 0;
      if (run <= widest) continue;
      widest = run;
      cut = at;
    }
    return cut;
  }
}
