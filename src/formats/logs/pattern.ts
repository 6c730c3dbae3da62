// Lines that the option `pattern` takes apart. Each named group is a column.
import { type Match, type Pattern, patternOf } from "../../expr/pattern.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import type { CellBytes } from "../fields/cells.ts";
import type { ReadOptions } from "../options.ts";
import type { Bounds, Grammar } from "./grammar.ts";
import { textsOf } from "./lines.ts";
import { knownColumns, withLf } from "./table.ts";
import { type TimedLayout, TimedParser } from "./timed_table.ts";
import { isoTime } from "./times.ts";

export const patternLines: Grammar<TimedLayout> = {
  firstLine: ({ pattern }) => pattern,
  layOut(_chunk, _lines, options) {
    const types = Array.from(patternIn(options).groups.numbers.keys(), (name) => [name, "unknown"]);
    const columns = knownColumns(Object.fromEntries(types), options);
    return { layout: { columns, calendar: { year: options.year } } };
  },
  parser: (cells, layout, records) => new PatternParser(cells, layout, records),
};

function patternIn({ pattern }: ReadOptions): Pattern {
  if (pattern !== undefined) return patternOf(pattern);
  throw new SoharaError("the format `pattern` needs the option `pattern`, such as '^(?<level>\\w+) (?<message>.*)'");
}

/** A pattern that is written for several lines. */
const SPANS_LINES = /^\(\?[im]*s|(?<![\\^])\\n|\[(\\s\\S|\\S\\s|\^)\]/;

/** Few matches are kept at a time, so that they are collected while that is cheap. */
const AT_ONCE = 1024;

const SHORTEST_TIME = "Jan 2 15:04:05".length, LONGEST_TIME = 40;

class PatternParser extends TimedParser {
  readonly #pattern: Pattern;
  /** By column, the number of its group, or `undefined` where several groups share its name. */
  readonly #groups: (number | undefined)[];
  readonly #subjects: string[];
  /** By record, its lines behind the first, which are added to the column `#message`. */
  readonly #rests: string[] = [];
  readonly #message: number;
  #matches: Match[] = [];

  constructor(cells: CellBytes, layout: TimedLayout, records: Bounds) {
    super(cells, layout, records);
    const { options } = cells, { groups: { count, numbers } } = this.#pattern = patternIn(options);
    const names = [...numbers.keys()], isShared = (name: string) => options.pattern!.split(`(?<${name}>`).length > 2;
    this.#groups = names.map((name) => count > names.length && isShared(name) ? undefined : numbers.get(name));
    this.#message = names.includes("message") ? names.indexOf("message") : names.length - 1;
    this.#subjects = textsOf(cells.chunk, records);
    if (!options.multiline) return;
    const takesAll = SPANS_LINES.test(options.pattern!);
    this.#subjects = this.#subjects.map((record, index) => {
      const text = withLf(record), lineEnd = takesAll ? -1 : text.indexOf("\n");
      this.#rests[index] = lineEnd < 0 ? "" : text.slice(lineEnd);
      return lineEnd < 0 ? text : text.slice(0, lineEnd);
    });
  }

  protected read(start: number, end: number, index: number): string | undefined {
    if (index % AT_ONCE === 0) this.#matches = this.#pattern.execAll(this.#subjects.slice(index, index + AT_ONCE));
    const match = this.#matches[index % AT_ONCE], { columns } = this.layout, { multiline } = this.cells.options;
    if (match instanceof RecordError) return match.message;
    if (!match) {
      return "the line does not match the `pattern`" +
        (multiline ? "" : ". If it goes on from the line before, set `multiline: true`");
    }
    const subject = this.#subjects[index], rest = this.#rests[index];
    // Where characters are bytes, a cell can be found in the line, and need not be copied.
    const isInPlace = subject.length === end - start && !(multiline && subject.includes("\n"));
    for (let column = 0, from = 0; column < columns.length; column++) {
      const group = this.#groups[column], { name, type } = columns[column];
      let text: string | undefined = group ? match[group] : match.groups![name!];
      if (rest && column === this.#message) text = text ? text + rest : rest.slice(1);
      if (text === undefined) continue;
      const mayBeTime = text.length >= SHORTEST_TIME && text.length <= LONGEST_TIME &&
        (type === "date" || type === "unknown");
      if (mayBeTime) text = isoTime(text, this.yearOf) ?? text;
      const found = isInPlace ? subject.indexOf(text, from) : -1;
      if (found < 0) this.setText(column, text);
      else this.set(column, start + found, start + (from = found + text.length));
    }
  }
}
