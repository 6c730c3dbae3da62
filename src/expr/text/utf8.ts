import { RecordError } from "../../util/errors.ts";
import { checkTextLength } from "../convert.ts";
import { checkGrowth, pop, pushAny, settle, stack } from "./stack.ts";

// Texts are given by their starts on the stack. A function that gives a text leaves it in place of its arguments.

export const EVERY_BYTE = 0x01010101, HIGH_BITS = 0x80808080 | 0;

/** Characters are code points, so that no emoji is cut in half. */
export function characterCount(start: number, end = stack.at): number {
  const { view } = stack;
  let count = end - start;
  for (let at = start; at < end; at += 4) {
    const word = view.getInt32(at, true) << 8 * Math.max(at + 4 - end, 0);
    count -= Math.imul((word & ~(word << 1) & HIGH_BITS) >>> 7, EVERY_BYTE) >>> 24;
  }
  return count;
}

export function isAscii(start: number): boolean {
  const { view, at: end } = stack;
  let bits = 0;
  for (; start + 4 <= end; start += 4) bits |= view.getInt32(start, true);
  for (; start < end; start++) bits |= view.getUint8(start);
  return (bits & HIGH_BITS) === 0;
}

/** The place `count` characters behind `at`, or `end`. */
function skip(at: number, count: number, end: number): number {
  if (count >= end - at) return end;
  const { bytes } = stack;
  for (; count > 0 && at < end; count--) {
    do at++; while (at < end && (bytes[at] & 0xc0) === 0x80);
  }
  return at;
}

/** Whether the bytes at `at` are those from `part` to `partEnd`. */
export function standsAt(at: number, part: number, partEnd = stack.at): boolean {
  const { bytes } = stack;
  while (part < partEnd) if (bytes[at++] !== bytes[part++]) return false;
  return true;
}

/** Where a part first stands between `from` and `end`, or -1. It looks for its first and last byte in four places at once. */
export function find(from: number, end: number, part: number, partEnd = stack.at): number {
  if (part === partEnd) return from;
  const { bytes, view } = stack, reach = partEnd - part - 1;
  const firsts = Math.imul(bytes[part], EVERY_BYTE), lasts = Math.imul(bytes[partEnd - 1], EVERY_BYTE);
  for (let at = from; at + reach < end; at += 4) {
    const differences = view.getInt32(at, true) ^ firsts | view.getInt32(at + reach, true) ^ lasts;
    for (let hits = differences - EVERY_BYTE & ~differences & HIGH_BITS; hits !== 0; hits &= hits - 1) {
      const place = at + (31 - Math.clz32(hits & -hits) >> 3);
      if (place + reach < end && standsAt(place, part, partEnd)) return place;
    }
  }
  return -1;
}

export function substr(text: number, start: number, length = Infinity): number {
  if (length < 0) throw new RecordError(`the length ${length} is negative`);
  const end = stack.at, from = skip(text, start < 0 ? characterCount(text) + start : start, end);
  return settle(text, from, skip(from, length, end));
}

export function trim(text: number): number {
  const { bytes } = stack;
  let from = text, to = stack.at;
  while (from < to && bytes[from] === 0x20) from++;
  while (from < to && bytes[to - 1] === 0x20) to--;
  const isDone = from === to || !(mayStartSpace(bytes[from]) || mayStartSpace(bytes[startOfCharacter(to - 1)]));
  return isDone ? settle(text, from, to) : pushAny(pop(text)!.trim());
}

/** Other white space is a control character, U+00A0, U+FEFF or between U+1680 and U+3000. */
function mayStartSpace(byte: number): boolean {
  return byte < 0x20 || byte === 0xc2 || byte === 0xef || (byte >= 0xe1 && byte <= 0xe3);
}

function startOfCharacter(at: number): number {
  while ((stack.bytes[at] & 0xc0) === 0x80) at--;
  return at;
}

export function replace(text: number, old: number, fresh: number): number {
  const result = stack.at;
  let at = old === fresh ? -1 : find(text, old, old, fresh), from = text;
  if (at < 0) return settle(text, text, old);
  for (; at >= 0; at = find(from = at + fresh - old, old, old, fresh)) {
    stack.copyBytes(stack.view, from, at);
    stack.copyBytes(stack.view, fresh, result);
    checkGrowth(result);
  }
  stack.copyBytes(stack.view, from, old);
  return settle(text, result, stack.at);
}

export function pad(text: number, width: number, fill = pushAny(" ")): number {
  const result = stack.at, each = characterCount(fill);
  let missing = Math.abs(width) - characterCount(text, fill);
  if (missing <= 0 || each === 0) return settle(text, text, fill);
  checkTextLength(fill - text + missing * (result - fill) / each);
  if (width < 0) stack.copyBytes(stack.view, text, fill);
  for (; missing > 0; missing -= each) stack.copyBytes(stack.view, fill, skip(fill, missing, result));
  if (width > 0) stack.copyBytes(stack.view, text, fill);
  return settle(text, result, stack.at);
}
