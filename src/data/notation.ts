/**
 * How a column writes its numbers or its dates: the decimal mark, or the order of day, month and year. `number` and
 * `date` stand for a column whose cells don't tell, and `unfit` for a cell that would be an amount by itself, but not
 * among the numbers of its column. The stored form of a value holds an index into this list, so it may grow but never
 * change.
 */
export const NOTATIONS = ["point", "comma", "number", "dmy", "mdy", "ymd", "date", "unfit"] as const;
export type Notation = typeof NOTATIONS[number];

export type DecimalMark = "point" | "comma";
export type DateOrder = "dmy" | "mdy" | "ymd";

export function isOfNumbers(notation: Notation): notation is DecimalMark | "number" | "unfit" {
  return notation === "point" || notation === "comma" || notation === "number" || notation === "unfit";
}

/**
 * Text from a column of numbers or dates, such as `$1,250` or `03/04/2026`. It is written and searched as its text. It
 * takes its column's notation along wherever it goes, since the text alone may not tell what it means.
 */
export class Notated {
  // V8 makes an object far faster when its fields are assigned, and not defined as class fields are.
  declare readonly text: string;
  declare readonly notation: Notation;

  constructor(text: string, notation: Notation) {
    this.text = text;
    this.notation = notation;
  }

  toString(): string {
    return this.text;
  }
}

/** What users know as text. `String` gives its characters. */
export type Text = string | Notated;

export function isText(value: unknown): value is Text {
  return typeof value === "string" || value instanceof Notated;
}
