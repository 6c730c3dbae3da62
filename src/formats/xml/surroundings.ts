import type { Remark } from "../format.ts";
import { matches, type Name } from "./names.ts";
import { isFeed } from "./record_finder.ts";

const MOST_NAMED = 5;

/** What lies outside the records. Where no option named those, the user is told of it. */
export class Surroundings {
  readonly #skipped = new Set<string>();
  /** By path, the skipped elements that have fields, and where the last of them began. */
  readonly #withFields = new Map<string, number>();
  /** By depth, where each open element began. */
  readonly #starts: number[] = [];
  #start = 0;

  /** `path` is that of the records, from the root. */
  constructor(readonly path: string[]) {}

  /**
   * For the last of the open elements. `attributes` are those that hold data. Gives the name of a second list of
   * records, which the head did not show.
   */
  enter(open: Name[], attributes: Name[], start: number): string | undefined {
    const { path } = this, depth = open.length, { raw } = open[depth - 1];
    if (this.#skipped.size === 0) this.#start = start;
    if (matches(path.slice(0, depth + 1), open)) {
      for (const name of attributes) {
        if (name.raw !== "version") this.#skipped.add(`the attribute ${name.raw} of <${raw}>`);
      }
    } else if (matches(path.slice(0, depth), open.slice(0, -1))) this.#skipped.add(`<${raw}>`);
    this.#starts[depth] = start;
    return attributes.length > 0 && this.#repeats(open)
      ? raw
      : this.#repeats(open.slice(0, -1))
      ? open.at(-2)!.raw
      : undefined;
  }

  /** Notes that the last of these elements has a field, and tells whether an earlier one like it had one too. */
  #repeats(open: Name[]): boolean {
    if (isFeed(this.path) || matches(this.path.slice(0, open.length + 1), open)) return false;
    const start = this.#starts[open.length] ?? -1;
    return this.#withFields.getOrInsert(open.map(({ local }) => local).join("/"), start) !== start;
  }

  get remarks(): Remark[] {
    const names = [...this.#skipped], more = names.length - MOST_NAMED;
    if (names.length === 0) return [];
    const listed = names.slice(0, MOST_NAMED).join(", ") + (more > 0 ? ` and ${more} more` : "");
    const text = `each <${this.path.at(-1)}> is a record, so ${listed} ${names.length > 1 ? "are" : "is"} skipped; ` +
      "`record` names another element";
    return [{ start: this.#start, text }];
  }
}
