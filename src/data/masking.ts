// How a record is shown to people. Steps, sinks and the store always have the record itself.
import { RecordError } from "../util/errors.ts";
import { isCredential } from "./credentials.ts";
import { toJson } from "./json_write.ts";
import type { Provenance } from "./lineage.ts";
import { isText, Notated } from "./notation.ts";
import { MASK, type Mask, masker, spellingsOf } from "./secrets.ts";
import type { Fields, Value } from "./value.ts";

/** A shorter credential may be an ordinary word, so in the record's other fields it is looked for only in quotes. */
const SHORTEST_COPY = 12;
/** Each is looked for in every text of the record. */
const MOST_COPIES = 32;
/** A message cuts a long value short, and leaves at least so much of one that it shows by itself. */
const SHORTEST_CUT = 12;

/**
 * Masks the fields that are named as credentials, their copies in other fields, and whatever `mask` finds in any text,
 * the names of fields too. `name` is the one that the whole value is kept under, if any.
 */
export function maskValue(value: Value, mask: Mask, name = ""): Value {
  return masked(value, credentialsIn(value), mask, name);
}

/** Like `maskValue`, and also masks copies of the credentials among the headers of the record's message. */
export function maskRecord(record: Value, provenance: Provenance, mask: Mask): Value {
  return masked(record, credentialsOf(record, provenance), mask, "");
}

function masked(value: Value, credentials: string[], mask: Mask, name: string): Value {
  const copies = credentials.slice(0, MOST_COPIES)
    .map((secret) => secret.length < SHORTEST_COPY ? `"${secret}"` : secret);
  const maskCopies = copies.length > 0 ? cutMasker(copies) : undefined;
  const maskText: Mask = maskCopies ? (text) => maskCopies(mask(text)) : mask;
  const shown = (value: Value, isHidden: boolean): Value => {
    if (Array.isArray(value)) return value.map((item) => shown(item, isHidden));
    if (value instanceof Map) {
      return new Map(value.entries().map(([key, item]) => [maskText(key), shown(item, isHidden || hides(value, key))]));
    }
    if (isHidden && isGiven(value)) return MASK;
    if (value instanceof Notated) return new Notated(maskText(value.text), value.notation);
    return typeof value === "string" ? maskText(value) : value;
  };
  return shown(value, isCredential(name));
}

/** Masks the credentials of the record, and of its message's headers, in a text about it, such as its error. */
export function maskCredentials(text: string, record: Value, provenance: Provenance): string {
  const credentials = credentialsOf(record, provenance);
  return credentials.length > 0 ? cutMasker(credentials)(text) : text;
}

/** A `masker` that also finds the start of a secret where a message has cut it short. */
function cutMasker(secrets: string[]): Mask {
  const maskWhole = masker(secrets), long = secrets.flatMap(spellingsOf).filter(({ length }) => length > SHORTEST_CUT);
  const maskEnd = (part: string) => {
    const length = long.reduce((most, secret) => Math.max(most, startOf(secret, part)?.length ?? 0), 0);
    return length > 0 ? part.slice(0, -length) + MASK : part;
  };
  return (text) =>
    maskWhole(text).split("…").map((part, at, { length }) => at < length - 1 ? maskEnd(part) : part).join("…");
}

/** The longest start of the secret with which the text ends. */
function startOf(secret: string, text: string): string | undefined {
  const head = secret.slice(0, SHORTEST_CUT);
  for (let at = text.indexOf(head, text.length - secret.length); at >= 0; at = text.indexOf(head, at + 1)) {
    if (secret.startsWith(text.slice(at))) return text.slice(at);
  }
}

/**
 * Puts back what was masked in a value that someone has edited. `shown` is what they saw of the `original`. It throws if
 * a mask is left that stands for nothing certain.
 */
export function unmask(edited: Value, original: Value, shown: Value): Value {
  const json = toJson(edited), shownJson = toJson(shown);
  if (json === shownJson) return original;
  if (!json.includes(MASK) || shownJson === toJson(original)) return edited;
  if (edited instanceof Map && original instanceof Map && shown instanceof Map) {
    return new Map(
      edited.entries().map(([key, item]) => {
        return [
          key,
          original.has(key) ? unmask(item, original.get(key)!, shown.get(key) ?? null) : refuseMask([key, item])[1],
        ];
      }),
    );
  }
  if (Array.isArray(edited) && Array.isArray(original) && Array.isArray(shown)) {
    return unmaskItems(edited, original, shown);
  }
  return refuseMask(edited);
}

/** Items may have been moved or removed, so an item's place tells which it is only while the others keep theirs. */
function unmaskItems(edited: Value[], original: Value[], shown: Value[]): Value[] {
  const before = shown.map((item) => toJson(item)), after = edited.map((item) => toJson(item));
  const isInPlace = after.length === before.length && after.filter((json, at) => json !== before[at]).length === 1;
  const places = Map.groupBy(before.keys(), (at) => before[at]);
  return edited.map((item, index) => {
    const [at, other] = isInPlace ? [index] : places.get(after[index]) ?? [];
    return at === undefined || other !== undefined ? refuseMask(item) : unmask(item, original[at], shown[at]);
  });
}

function refuseMask<T extends Value>(edited: T): T {
  if (!toJson(edited).includes(MASK)) return edited;
  throw new RecordError(
    `the new value has ${MASK} where a secret was hidden; write that out, or leave its part as it was`,
  );
}

function credentialsOf(record: Value, { metadata }: Provenance): string[] {
  return credentialsIn([metadata?.get("headers") ?? null, record]);
}

function credentialsIn(value: Value, isHidden = false, found: string[] = []): string[] {
  if (Array.isArray(value)) { for (const item of value) credentialsIn(item, isHidden, found); }
  else if (value instanceof Map) {
    for (const [key, item] of value) credentialsIn(item, isHidden || hides(value, key), found);
  } else if (isHidden && isGiven(value)) found.push(String(value));
  return found;
}

/** Whether all that is under the key is masked. */
function hides(fields: Fields, key: string): boolean {
  // An object of this name is a payment's, and its own fields decide.
  if (isCredential(key)) return !(fields.get(key) instanceof Map && /authori[sz]ations?$/i.test(key));
  // Headers and settings often come as a list of pairs.
  const name = key === "value" && (fields.get("name") ?? fields.get("key"));
  return isText(name) && isCredential(String(name));
}

/** That a credential is missing is worth seeing, and gives nothing away. */
function isGiven(value: Value): boolean {
  return value !== null && value !== "" && typeof value !== "boolean";
}
