// The values that a bookmark can have, and their order.

import { show, toText } from "../../data/json_write.ts";
import { isPlaceholder, notationOf } from "../../data/meaning.ts";
import { isText } from "../../data/notation.ts";
import { isNumeric, numberFromJson, toDouble } from "../../data/number.ts";
import { secondsOf } from "../../data/time/calendar.ts";
import { readIso } from "../../data/time/iso.ts";
import { exists, readDate } from "../../data/time/written.ts";
import type { Value } from "../../data/value.ts";
import { RecordError } from "../../util/errors.ts";

/**
 * What a value is ordered by: milliseconds, a double or the text. Values that a double can't tell apart share one, which
 * is safe, since the rows of one rank are told apart by their digests.
 */
export type Rank = number | string;

export interface Point {
  /** As the source spelt it, which is the spelling that it will understand. */
  value: Value;
  kind: "time" | "number" | "text";
  rank: Rank;
}

/** For messages. */
export const A_KIND = { time: "a time", number: "a number", text: "neither a time nor a number" };

/** A time this far ahead is a mistake in any zone, and would hide every row until then. */
export const FAR_FUTURE = 24 * 3_600_000;

const DECIMAL = /^-?\d+(\.\d+)?$/;
/** How databases spell a time that is none. */
const NO_TIME = /^(?:$|0000-00-00|-?infinity$)/;

/** `undefined` for `null` and whatever stands for it. */
export function pointOf(value: Value): Point | undefined {
  if (value === null) return undefined;
  if (isNumeric(value)) return { value, kind: "number", rank: toDouble(value) };
  if (!isText(value)) throw new RecordError(`\`incremental\` needs a time, a number or text, not ${show(value)}`);
  const text = String(value), time = readDate(text, notationOf(value));
  if (exists(time)) {
    return { value, kind: "time", rank: 1000 * (secondsOf(time) - (time.offset ?? 0)) + time.nanos / 1e6 };
  }
  if (DECIMAL.test(text)) return { value, kind: "number", rank: Number(text) };
  return NO_TIME.test(text) || isPlaceholder(text) ? undefined : { value, kind: "text", rank: text };
}

export function later(a: Point | undefined, b: Point | undefined): Point | undefined {
  return !a || (b && b.rank > a.rank) ? b : a;
}

/**
 * At least `amount` before the point, in milliseconds for a time. It keeps the spelling of a number or of a time in
 * ISO 8601. Other text has nothing before it that could be named.
 */
export function earlier(point: Point, amount: number): Point {
  if (amount === 0 || point.kind === "text") return point;
  const text = toText(point.value);
  if (point.kind === "number") return pointOf(lessBy(point, text, Math.ceil(amount)))!;
  if (!readIso(text)) return pointOf(new Date(point.rank as number - amount).toISOString())!;
  const isDay = text.length === 10, clock = isDay ? "00:00:00" : text.slice(11, 19);
  const moved = new Date(Date.parse(`${text.slice(0, 10)}T${clock}Z`) - 1000 * Math.ceil(amount / 1000)).toISOString();
  return pointOf(moved.slice(0, 10) + (isDay ? "" : text[10] + moved.slice(11, 19) + text.slice(19))) ?? point;
}

/** What to ask a service for, so that it gives the rows at the point whether it compares with `>` or with `>=`. */
export function justBefore(point: Point): Value {
  return point.kind === "time" && !readIso(toText(point.value)) ? point.value : earlier(point, 1).value;
}

/** An id does not go below 0, which services refuse. */
function lessBy({ value, rank }: Point, text: string, amount: number): Value {
  const [, whole, fraction = ""] = /^(\d+)(\.\d+)?$/.exec(text) ?? [];
  if (!whole) return rank as number - amount;
  const less = BigInt(whole) - BigInt(amount), spelt = less < 0 ? "0" : less + fraction;
  if (isNumeric(value)) return numberFromJson(spelt);
  return whole.startsWith("0") ? spelt.padStart(text.length, "0") : spelt;
}
