// The kinds of column that a table can have. A seed chooses each column's range, spelling, script and nulls.

import type { Random } from "../data.ts";

export type Type = "integer" | "float" | "boolean" | "timestamp" | "text";

/**
 * Value number `n` is `heads[n / tails.length] + tails[n % tails.length]`. Two short lists thus spell millions of
 * different values, and writing a cell takes only two copies.
 */
export interface Values {
  type: Type;
  heads: string[];
  tails: string[];
  /** Gives the number of a row's value. Without it, all values are equally likely. */
  draw?(random: Random, row: number): number;
}

export interface Column extends Values {
  name: string;
  /** In a thousand rows. */
  nulls: number;
}

/** A JSON object, or with `mostItems` an array of such objects. */
export interface Group {
  name: string;
  fields: Field[];
  /** In a thousand rows. */
  nulls: number;
  mostItems?: number;
}

export type Field = Column | Group;

export const pick = <T>(random: Random, items: readonly T[]): T => items[random(items.length)];
export const between = (random: Random, least: number, most: number): number => least + random(most - least + 1);
export const list = <T>(length: number, make: (index: number) => T): T[] => Array.from({ length }, (_, i) => make(i));
const padded = (number: number, digits: number): string => String(number).padStart(digits, "0");

export function shuffled<T>(random: Random, items: T[]): T[] {
  const rest = [...items];
  return items.map(() => rest.splice(random(rest.length), 1)[0]);
}

function distinct(count: number, make: () => string): string[] {
  const texts = new Set<string>();
  while (texts.size < count) texts.add(make());
  return [...texts];
}

const ASCII = [..."abcdefghijklmnopqrstuvwxyz"];
const SCRIPTS = [
  "aeinorstléèüöñçåø",
  "абвгдежзиклмнопрстуя",
  "αβγδεζηθικλμνξπρτω",
  "東京大阪配送注文商品確認時間",
  "abcdefghij👍🚀🎉",
].map((letters) => [...letters]);
/** Each of these needs quotes in CSV, an escape in JSON, or both. */
const SPECIALS = [", ", ", ", ' "', '" ', "\\", "\t", "\n"];

const word = (random: Random, letters: string[], length: number): string =>
  list(length, () => pick(random, letters)).join("");

/** A field's name. The underscore keeps it from being a keyword of any tool. */
export const fieldName = (random: Random): string =>
  `${word(random, ASCII, between(random, 1, 6))}_${word(random, ASCII, between(random, 3, 6))}`;

/** Gives a maker of words, of which `percent` are in one script other than ASCII. */
function words(random: Random, percent: number, longest: number): () => string {
  const script = pick(random, SCRIPTS);
  return () => word(random, random(100) < percent ? script : ASCII, between(random, 3, longest));
}

/** Whole numbers from `least` on, of which there are `count`. */
export function integers(count: number, least = 0): Values {
  return { type: "integer", heads: [""], tails: list(count, (i) => String(least + i)) };
}

/** Whole numbers from `thousands` × 1,000 on. */
export function largeIntegers(count: number, thousands: number): Values {
  const heads = list(Math.ceil(count / 1000), (i) => String(thousands + i));
  return { type: "integer", heads, tails: list(1000, (i) => padded(i, 3)) };
}

/** Whole numbers that rise by one with each row. */
export function serials(random: Random): Values {
  const values = largeIntegers(100_000_000, pick(random, [1, 1, 1000, 1_700_000_000]));
  return { ...values, draw: (_, row) => row % 100_000_000 };
}

/** Numbers with a fixed number of places, in rising order of their heads. */
export function amounts(random: Random): Values {
  const places = pick(random, [1, 2, 2, 2, 3, 4]), count = pick(random, [100, 1000, 10_000]);
  const least = pick(random, [0, 0, -count / 2]);
  const heads = list(count, (i) => String(least + i));
  return { type: "float", heads, tails: list(10 ** places, (i) => `.${padded(i, places)}`) };
}

/** Numbers with about as many digits as a double holds. */
export function measurements(random: Random): Values {
  const heads = list(4096, () => `${random(180) - 90}.${padded(random(1e6), 6)}`);
  return { type: "float", heads, tails: list(4096, () => padded(random(1e6), 6) + between(random, 1, 9)) };
}

export const booleans = (): Values => ({ type: "boolean", heads: [""], tails: ["true", "false"] });

/** The times of one year, in rising order as in a log, or in none. */
export function timestamps(random: Random): Values {
  const [separator, zone] = pick(random, [["T", "Z"], ["T", "Z"], [" ", ""]]), hasMilliseconds = random(3) === 0;
  const start = Date.UTC(between(random, 2015, 2030), 0), iso = (ms: number): string => new Date(ms).toISOString();
  const heads = list(365 * 24, (hour) => iso(start + hour * 3_600_000).slice(0, 14).replace("T", separator));
  const tails = list(3600, (second) => iso(second * 1000 + random(1000)).slice(14, hasMilliseconds ? 23 : 19) + zone);
  const rising = (random: Random, row: number): number => (row * 8 + random(8)) % (heads.length * tails.length);
  return { type: "timestamp", heads, tails, draw: random(2) ? rising : undefined };
}

/** A few different texts. In half of such columns, the first texts are much more common than the last. */
export function categories(random: Random, count: number): Values {
  const next = words(random, pick(random, [0, 0, 10, 50]), pick(random, [4, 6, 8, 14]));
  const prefix = pick(random, ["", "", "", "", "/api/v2/", "eu-"]);
  const skewed = (random: Random): number => random(1 + random(count));
  return { type: "text", heads: [prefix], tails: distinct(count, next), draw: random(2) ? skewed : undefined };
}

/** At least `count` different texts, like the ids of users or sessions. */
export function identifiers(random: Random, count: number): Values {
  const [prefix, suffix] = pick(random, [["u", ""], ["id-", ""], ["s_", ""], ["m", "@example.com"]]);
  const letters = pick(random, [[..."0123456789abcdef"], ASCII]), length = pick(random, [4, 4, 5, 8]);
  const half = (): string[] => distinct(Math.ceil(Math.sqrt(count)), () => word(random, letters, length));
  return { type: "text", heads: half().map((text) => prefix + text), tails: half().map((text) => text + suffix) };
}

/** Free text, always with some escapes and some words that are not ASCII. */
export function sentences(random: Random): Values {
  const next = words(random, pick(random, [2, 5, 20, 60]), 7), most = pick(random, [1, 2, 2, 3, 5]);
  const specials = SPECIALS.slice(0, between(random, 4, SPECIALS.length)), percent = pick(random, [2, 10, 30]);
  const gap = (): string => random(100) < percent ? pick(random, specials) : " ";
  const phrase = (): string => list(between(random, 1, most), () => gap() + next()).join("");
  return { type: "text", heads: list(2048, next), tails: list(4096, phrase) };
}
