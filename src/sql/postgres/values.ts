import type { Kinds } from "../../contracts/database.ts";
import { decodeText } from "../../bytes/bytes.ts";
import { decodeNumber, parseJson, shortNumber } from "../../data/json_read.ts";
import { toJson, toText } from "../../data/json_write.ts";
import { Decimal, DOUBLE_DIGITS, numberFromJson } from "../../data/number.ts";
import type { Value } from "../../data/value.ts";
import { asJson } from "../json.ts";
import { BOOLEAN, BYTES, DATE, FLOAT, INSTANT, INTEGER, LOCAL_TIME, NESTED, TEXT } from "../kinds.ts";

export interface Type {
  /** Its numbers in the catalogue `pg_type`. */
  oids: number[];
  kinds: Kinds;
  parse(text: string): Value;
  /** `parse` without making the text. A type that lacks it stays bytes in a cursor, so its `parse` must not fail. */
  decode?(bytes: Uint8Array, start: number, end: number): Value;
}

const asItIs = (text: string) => text;
/** JSON has no NaN and no infinity, so they stay text. */
const ifFinite = (parse: (text: string) => Value) => (text: string) => /\d$/.test(text) ? parse(text) : text;
const floatOf = ifFinite(Number);

function atOnce(parse: Type["parse"]): Pick<Type, "parse" | "decode"> {
  return { parse, decode: (bytes, start, end) => parse(decodeText(bytes, start, end)) };
}

/** Values of all other types are text, as the server spells them. */
export const TYPES: Type[] = [
  { oids: [16], kinds: BOOLEAN, ...atOnce((text) => text === "t") },
  { oids: [20, 21, 23], kinds: INTEGER, parse: numberFromJson, decode: decodeNumber },
  { oids: [700, 701], kinds: FLOAT, parse: floatOf, decode: decodeFloat },
  { oids: [1700], kinds: FLOAT, parse: ifFinite(decimalOf) },
  { oids: [25, 1042, 1043], kinds: TEXT, parse: asItIs },
  { oids: [17], kinds: BYTES, parse: asItIs },
  { oids: [1082], kinds: DATE, parse: asItIs },
  { oids: [1114], kinds: LOCAL_TIME, parse: isoTime },
  { oids: [1184], kinds: INSTANT, parse: (text) => isoTime(inUtc(text)) },
  { oids: [114, 3802], kinds: NESTED, ...atOnce((text) => parseJson(text)) },
];

function decodeFloat(bytes: Uint8Array, start: number, end: number): Value {
  const number = shortNumber(bytes, start, end);
  return number === number ? number : floatOf(decodeText(bytes, start, end));
}

function isoTime(text: string): string {
  if (text[10] !== " " || text.endsWith("BC")) return text;
  return `${text.slice(0, 10)}T${text.endsWith("+00") ? `${text.slice(11, -3)}Z` : text.slice(11)}`;
}

const ZONED_TIME = /^(\d+)-(\d\d)-(\d\d) (\d\d):(\d\d):(\d\d)(\.\d+)?([+-])(\d\d)(?::(\d\d))?(?::(\d\d))?( BC)?$/;

/** The calendar repeats after this many years, which brings every year of the server's within the range of `Date`. */
const CALENDAR_CYCLE = 400;

/** A `timestamptz` as the server would spell it if the session's zone were UTC. */
function inUtc(text: string): string {
  const parts = text.endsWith("+00") ? null : ZONED_TIME.exec(text);
  if (!parts) return text;
  const [, written, month, day, hour, minute, second, fraction = "", sign, hours, minutes = 0, seconds = 0, bc] = parts;
  const offset = (sign === "-" ? -1 : 1) * (+hours * 3600 + +minutes * 60 + +seconds);
  const localYear = bc ? 1 - +written : +written, standIn = 2000 + localYear % CALENDAR_CYCLE;
  const utc = new Date(Date.UTC(standIn, +month - 1, +day, +hour, +minute, +second - offset)), iso = utc.toISOString();
  const year = localYear + utc.getUTCFullYear() - standIn, digits = String(year > 0 ? year : 1 - year).padStart(4, "0");
  return `${digits}${iso.slice(4, 10)} ${iso.slice(11, 19)}${fraction}+00${year > 0 ? "" : " BC"}`;
}

function decimalOf(text: string): Decimal {
  const point = text.indexOf("."), digits = text.replace(".", "");
  const units = digits.length <= DOUBLE_DIGITS ? Number(digits) : BigInt(digits);
  return new Decimal(units, point < 0 ? 0 : text.length - point - 1);
}

export function kindsOfType(oid: number): Kinds {
  return TYPES.find(({ oids }) => oids.includes(oid))?.kinds ?? 0;
}

/** Replaces the driver's conversions, which go through doubles and `Date`. It applies these to arrays too. */
export const DRIVER_TYPES = Object.fromEntries(TYPES.map(({ oids, kinds, parse, decode }) => [`type${oids[0]}`, {
  to: oids[0],
  from: oids,
  parse,
  decode,
  serialize: kinds === NESTED ? asJson : toText,
}]));

/** For a type that is not listed above the driver calls `toString`, by which an object must give its JSON. */
export function toParameter(value: Value): Value {
  if (Array.isArray(value)) return value.map(toParameter);
  return value instanceof Map ? Object.assign(new Map(value), { toString: () => toJson(value) }) : value;
}
