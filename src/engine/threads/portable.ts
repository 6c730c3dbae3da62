import { decodeValue, encodeValue } from "../../data/codec.ts";
import { Notated } from "../../data/notation.ts";
import { Exact } from "../../data/number.ts";

// `structuredClone` keeps maps and arrays but no class, so values that have one cross to a thread in their stored form.
// Plans and envelopes hold no other bytes.

export function toPortable<T>(data: T): T {
  return mapLeaves(data, (leaf) => hasClass(leaf) ? encodeValue(leaf) : leaf) as T;
}

export function fromPortable<T>(data: T): T {
  return mapLeaves(data, (leaf) => leaf instanceof Uint8Array ? decodeValue(leaf) : leaf) as T;
}

function hasClass(leaf: unknown): leaf is Exact | Notated {
  return leaf instanceof Exact || leaf instanceof Notated;
}

function mapLeaves(data: unknown, convert: (leaf: unknown) => unknown): unknown {
  if (Array.isArray(data)) return data.map((item) => mapLeaves(item, convert));
  if (data instanceof Map) return new Map(Array.from(data, ([key, item]) => [key, mapLeaves(item, convert)]));
  if (typeof data !== "object" || data === null || hasClass(data) || data instanceof Uint8Array) {
    return convert(data);
  }
  return Object.fromEntries(Object.entries(data).map(([key, item]) => [key, mapLeaves(item, convert)]));
}
