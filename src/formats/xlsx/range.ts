import { SoharaError } from "../../util/errors.ts";

export const MAX_ROWS = 1_048_576, MAX_COLUMNS = 16_384;

/** A part of a sheet. Rows and columns count from 1, and the last ones belong to it. */
export interface Range {
  top: number;
  left: number;
  bottom: number;
  right: number;
}

/** Reads `B3:F20`, `B3:F`, `B:F` or `3:20`. One cell stands for all from there on, and nothing for the whole sheet. */
export function parseRange(text = "A1"): Range {
  const [, left, top, right, bottom] = /^([A-Z]{0,3})([1-9]\d*)?(?::([A-Z]{0,3})([1-9]\d*)?)?$/
    .exec(text.toUpperCase().replace(/[$\s]/g, "")) ?? [];
  const range = {
    top: Number(top ?? 1),
    left: left ? columnNumber(left) : 1,
    bottom: Number(bottom ?? Infinity),
    right: right ? columnNumber(right) : MAX_COLUMNS,
  };
  const isWhole = right === undefined ? left && top : left || top;
  if (isWhole && range.top <= range.bottom && range.left <= range.right && range.right <= MAX_COLUMNS) return range;
  throw new SoharaError(`"${text}" is no range of cells; write one such as B3:F20, B3:F, B:F or 3:20`);
}

function columnNumber(letters: string): number {
  return Array.from(letters).reduce((number, letter) => 26 * number + parseInt(letter, 36) - 9, 0);
}

/** `A` for 1, and `AA` for 27. */
export function columnLetters(number: number): string {
  return number === 0 ? "" : columnLetters((number - 1) / 26 | 0) + String.fromCharCode(65 + (number - 1) % 26);
}
