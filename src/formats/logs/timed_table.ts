import { decodeText } from "../../bytes/bytes.ts";
import type { CellBytes } from "../fields/cells.ts";
import type { Bounds } from "./grammar.ts";
import { type TableLayout, TableParser } from "./table.ts";
import { type Calendar, isoTime, type YearOf, yearsOf } from "./times.ts";

export interface TimedLayout extends TableLayout {
  calendar: Calendar;
}

/** For lines with times in them. */
export abstract class TimedParser extends TableParser<TimedLayout> {
  protected readonly yearOf: YearOf;
  /** Where the last time lies in the chunk, and where its ISO form does. Lines often share one. */
  #last = { start: 0, length: -1, from: 0, to: 0 };

  constructor(cells: CellBytes, layout: TimedLayout, records: Bounds) {
    // The layout is shared, and `yearsOf` writes to the calendar.
    super(cells, { ...layout, calendar: { ...layout.calendar } }, records);
    this.yearOf = yearsOf(this.layout.calendar);
  }

  /** False means that these bytes are no time. */
  protected setTime(column: number, start: number, end: number): boolean {
    const { bytes, cells } = this, length = end - start;
    let same = length === this.#last.length ? length : -1;
    while (same > 0 && bytes[start + same - 1] === bytes[this.#last.start + same - 1]) same--;
    if (same !== 0) {
      const text = decodeText(bytes, start, end), iso = isoTime(text, this.yearOf);
      if (!iso) return false;
      this.#last = iso === text
        ? { start, length, from: start, to: end }
        : { start, length, from: cells.add(iso), to: cells.end };
    }
    this.set(column, this.#last.from, this.#last.to);
    return true;
  }
}
