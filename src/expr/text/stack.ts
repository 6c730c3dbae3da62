import { ByteWriter, decodeText } from "../../bytes/bytes.ts";
import type { Column, Needle } from "../../data/column.ts";
import type { Time } from "../../data/time/calendar.ts";
import { writeIso } from "../../data/time/iso.ts";
import type { Value } from "../../data/value.ts";
import { KernelArena } from "../../kernels/memory.ts";
import { asText, checkTextLength, needText } from "../convert.ts";

/**
 * Text functions work on UTF-8, as a cell arrives and leaves in it, and making a string costs more than most of them.
 * A text on this stack is known by its start. It ends where the next begins, and the last one at `stack.at`.
 */
export const stack = new ByteWriter(256, new KernelArena());

/** The start of `null`, which takes no room. */
export const NONE = -1;

/** Takes a value as `needText` does. */
export function pushValue(value: Value): number {
  return value === null ? NONE : pushAny(typeof value === "number" ? value : needText(value));
}

/** Takes a value as a template does. */
export function pushAny(value: Value): number {
  const start = stack.at;
  if (typeof value === "number") stack.number(value);
  else stack.text(asText(value));
  return start;
}

export function pushUnlessNull(value: Value): number {
  return value === null ? NONE : pushAny(value);
}

export function pushTime(time: Time): number {
  const start = stack.at;
  writeIso(time, stack);
  return start;
}

export function pushNeedle({ view, length }: Needle): number {
  stack.copyBytes(view, 0, length);
  return stack.at - length;
}

/**
 * Gives `NONE` where the cell's value must decide: it is a respelt number, or may be `null`, an array, an object or a
 * boolean such as `TRUE`.
 */
export function pushCell(column: Column, row: number): number {
  if (column.isRespelt(row)) return NONE;
  const start = stack.at;
  column.writeText(row, stack);
  const length = stack.at - start, first = stack.bytes[start] | 0x20;
  const mayBeBoolean = length === 4 ? first === 0x74 : length === 5 && first === 0x66;
  return length === 0 || first === 0x7b || mayBeBoolean ? drop(start) : start;
}

/** Removes all from `start` on. */
export function drop(start: number): typeof NONE {
  stack.at = start;
  return NONE;
}

export function pop(start: number): string | null {
  if (start === NONE) return null;
  const text = decodeText(stack.bytes, start, stack.at);
  drop(start);
  return text;
}

/** Makes the bytes between `from` and `to` the last text, at `start`, which is not behind them. */
export function settle(start: number, from: number, to: number): number {
  stack.at = from === start ? to : start;
  if (from !== start) stack.copyBytes(stack.view, from, to);
  return start;
}

/** Refuses the text that is being built at `start` once no record could hold it. */
export function checkGrowth(start: number): number {
  checkTextLength(stack.at - start);
  return start;
}
