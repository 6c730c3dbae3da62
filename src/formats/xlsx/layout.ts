import { show } from "../../data/json_write.ts";
import { SoharaError } from "../../util/errors.ts";
import { looseName } from "../../util/suggest.ts";
import type { Heading } from "./frames.ts";
import { MAX_COLUMNS, MAX_ROWS } from "./range.ts";

/** A template over, say, an id would make a workbook that nobody can use. */
const MAX_SHEETS = 1000;
const MAX_NAME_LENGTH = 31;

export function tooManyColumns(): string {
  const limit = MAX_COLUMNS.toLocaleString("en");
  return `has more than the ${limit} columns that Excel allows. List those to write under \`columns\``;
}

/** The columns and the size of one sheet, as its frames add to them. */
export class SheetLayout {
  readonly columns: { name: string; width: number }[] = [];
  /** With the header. */
  rowCount: number;
  readonly #places = new Map<string, number>();
  readonly #loosePlaces = new Map<string, number>();

  /** `value` is what the template gave, of which `name` may be a part. */
  constructor(readonly name: string, readonly hasHeader: boolean, readonly value = name) {
    this.rowCount = +hasHeader;
  }

  /** Says why a frame does not fit, if it does not. */
  problemWith({ rowCount, columns }: Heading): string | undefined {
    if (this.rowCount + rowCount > MAX_ROWS) {
      return `has more than the ${MAX_ROWS.toLocaleString("en")} rows that Excel allows. ` +
        "Spread the records over sheets with a template under `sheet`, or write CSV or Parquet";
    }
    const added = columns.filter(({ name }) => !this.#places.has(name)).length;
    return this.columns.length + added > MAX_COLUMNS ? tooManyColumns() : undefined;
  }

  /** Gives the index in the sheet of each of the frame's columns. */
  add({ rowCount, columns, hasLooseNames }: Heading): number[] {
    this.rowCount += rowCount;
    return columns.map(({ name, width }) => {
      const place = this.#places.get(name) ?? (hasLooseNames ? this.#looseMatch(name, columns) : undefined) ??
        this.#addColumn(name);
      this.columns[place].width = Math.max(this.columns[place].width, width);
      return place;
    });
  }

  /** A column that differs only in its spelling, and that no other name of the frame could mean. */
  #looseMatch(name: string, others: Heading["columns"]): number | undefined {
    const isAlike = (column: { name: string }) => looseName(column.name) === looseName(name);
    const place = this.#loosePlaces.get(looseName(name));
    return place !== undefined && others.filter(isAlike).length === 1 ? place : undefined;
  }

  #addColumn(name: string): number {
    this.#places.set(name, this.columns.length);
    this.#loosePlaces.getOrInsert(looseName(name), this.columns.length);
    return this.columns.push({ name, width: 0 }) - 1;
  }
}

/** The sheets of a workbook, in the order in which their records first come. */
export class WorkbookLayout {
  readonly sheets: SheetLayout[] = [];
  /** By what the template gave. */
  readonly #open = new Map<string, SheetLayout>();
  /** In lower case. Excel keeps one name for itself. */
  readonly #names = new Set(["history"]);

  /** The sheet that has room for a frame. It throws if there is none. */
  sheetFor(heading: Heading): SheetLayout {
    let sheet = this.#open.get(heading.sheet);
    if (!sheet || (heading.mayOverflow && sheet.problemWith(heading))) sheet = this.#addSheet(heading);
    const problem = sheet.problemWith(heading);
    if (problem) throw new SoharaError(`the sheet ${show(sheet.name)} ${problem}`);
    return sheet;
  }

  #addSheet({ sheet: wanted, hasHeader, mayOverflow }: Heading): SheetLayout {
    if (this.sheets.length >= MAX_SHEETS && !mayOverflow) {
      const limit = MAX_SHEETS.toLocaleString("en");
      throw new SoharaError(
        `\`sheet\` names more than the limit of ${limit} sheets; split by a field with fewer values`,
      );
    }
    let name = validName(wanted, "");
    for (let use = 2; this.#names.has(name.toLowerCase()); use++) name = validName(wanted, ` (${use})`);
    const sheet = new SheetLayout(name, hasHeader, this.#open.has(wanted) ? name : wanted);
    this.#names.add(name.toLowerCase());
    this.#open.set(wanted, sheet);
    this.sheets.push(sheet);
    return sheet;
  }
}

/** Excel refuses a whole workbook for one name that breaks its rules. */
function validName(wanted: string, suffix: string): string {
  const short = wanted.slice(0, MAX_NAME_LENGTH - suffix.length).replace(/[\ud800-\udbff]$/, "");
  // deno-lint-ignore no-control-regex
  return (short.replace(/[[\]:*?/\\\0-\x1f]|^'|'$/g, "_") || "_") + suffix;
}
