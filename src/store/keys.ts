import type { Key } from "../contracts/store.ts";

// A row's id is a text that sorts as its key does, whether compared by code unit or as UTF-8.

/** The first character of an id says what the row holds. */
export const Space = { version: "v", entry: "k", bounds: "b", segment: "s" } as const;

/** The first part of the keys and log names that the store uses for itself. */
export const INTERNAL = "\0";

const END = "\x01";
const NUMBER = "#", TEXT = "$";
/** Follows the start of a text that was too long, and precedes the hash of all of it. */
const CUT = "\x02~";
const LONGEST_PART = 128;
/** Deno KV takes 2,048 bytes, some of which go to its own encoding and to suffixes. */
const MAX_ID_BYTES = 1950;

// deno-lint-ignore no-control-regex
const UNSAFE = /[\x00-\x02\ud7ff-\uffff]/g;
// deno-lint-ignore no-control-regex
const ESCAPED = /[\x02\ud7ff]([0-9a-f]{4})/g;

export function encodeKey(key: Key): string {
  let id = "";
  for (const part of key) id += (typeof part === "number" ? NUMBER + sortable(part) : TEXT + encodeText(part)) + END;
  if (3 * id.length > MAX_ID_BYTES && new TextEncoder().encode(id).length > MAX_ID_BYTES) {
    throw new RangeError(`a store key has too many long parts: ${JSON.stringify(key).slice(0, 200)}`);
  }
  return id;
}

/** A key in the characters that any server takes in a name. */
export function nameOfKey(key: Key): string {
  return new TextEncoder().encode(encodeKey(key)).toBase64({ alphabet: "base64url", omitPadding: true });
}

/** Whether `decodeKey` can give the key back. If not, its row has to spell it out. */
export function isReversible(id: string): boolean {
  return !id.includes(CUT);
}

export function decodeKey(id: string): Key {
  return id.split(END).slice(0, -1).map((part) =>
    part.startsWith(NUMBER)
      ? parseInt(part.slice(1), 16)
      : part.slice(1).replace(ESCAPED, (_, unit) => String.fromCharCode(parseInt(unit, 16)))
  );
}

export function checkWhole(number: number): number {
  if (!Number.isSafeInteger(number) || number < 0) {
    throw new RangeError(`a store key or offset must be a whole number from 0 up, not ${number}`);
  }
  return number;
}

export function sortable(number: number): string {
  return checkWhole(number).toString(16).padStart(14, "0");
}

/** An id that sorts right after `id`, before those of the keys that extend it. */
export function justAfter(id: string): string {
  return id + END;
}

/** An id that sorts after those of all keys that extend `id`. */
export function pastAll(id: string): string {
  return id + "~";
}

function encodeText(text: string): string {
  const escaped = text.replace(UNSAFE, escapeUnit);
  if (escaped.length <= LONGEST_PART) return escaped;
  // Loaded only here, since Node's modules slow every start.
  const hash = process.getBuiltinModule("node:crypto").hash("sha256", escaped, "base64url");
  return escaped.slice(0, LONGEST_PART) + CUT + hash;
}

function escapeUnit(unit: string): string {
  return (unit <= "\x02" ? "\x02" : "\ud7ff") + unit.charCodeAt(0).toString(16).padStart(4, "0");
}
