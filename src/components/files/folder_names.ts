// Reads `key=value` folders as Hive, Spark and DuckDB write them, and writes them so for templated paths.
import { isWebAddress, percentDecoded } from "../../util/paths.ts";

export interface NamedValue {
  text: string | null;
  /** A file that has the column too is sure to spell the value so, if it agrees with its folder at all. */
  isVerbatim: boolean;
}

/** `Plan = final` and `a=b=c` are only names. */
const KEY_AND_VALUE = /^([\p{L}_%](?:[\p{L}\p{M}\p{N}_.% -]*[\p{L}\p{M}\p{N}_])?)=([^=]*)$/u;

/** Hive's, that of older DuckDB, and what a templated path has for an empty value. */
const NULLS = ["__HIVE_DEFAULT_PARTITION__", "NULL", "_"];

/**
 * The values of each path by their keys, for those keys that are columns. Folders that all the paths share with one of
 * the `homes` tell where the user works, and say nothing of the data.
 */
export function valuesInPaths(paths: string[], homes: string[]): Map<string, NamedValue>[] {
  const folders = paths.map((path) => {
    const names = path.split("/").slice(0, -1);
    return isWebAddress(path) ? names.map(percentDecoded) : names;
  });
  const start = Math.max(0, ...homes.map((home) => sharedLength(home.replaceAll("\\", "/").split("/"), folders)));
  const values = folders.map((names) => valuesIn(names.slice(start)));
  const byKey = Map.groupBy(values.flatMap((own) => [...own]), ([key]) => key);
  for (const [key, found] of byKey) {
    const texts = new Set(found.map(([, { text }]) => text));
    // Such are a stray `rev=2` among other folders, and a name in Base64, which may end in `=`.
    const isName = texts.size === 1 && (found.length < paths.length || texts.has(""));
    if (isName) { for (const own of values) own.delete(key); }
  }
  return values;
}

function sharedLength(home: string[], folders: string[][]): number {
  const length = home.findIndex((name, at) => folders.some((names) => names[at] !== name));
  return length < 0 ? home.length : length;
}

/** Of two folders with one key, the inner one counts. */
function valuesIn(names: string[]): Map<string, NamedValue> {
  const values = new Map<string, NamedValue>(), matches = names.map((name) => KEY_AND_VALUE.exec(name));
  matches.forEach((match, at) => {
    if (!match) return;
    const [, key, written] = match, text = NULLS.includes(written) ? null : decoded(written);
    // Where a writer has not encoded a slash, the value goes on in the next folder.
    values.set(percentDecoded(key), { text, isVerbatim: text === written && matches[at + 1] !== null });
  });
  return values;
}

/** A `%` that begins no escape stays, and does not keep the others from being decoded. */
function decoded(written: string): string {
  return written.replace(/(%[\da-f]{2})+/gi, (escapes) => percentDecoded(escapes));
}

/**
 * How to write a value that stands between these two parts of a path, if that is in a `key=value` folder. Only what would
 * be read back as something else is encoded.
 */
export function valueEncoderBetween(before: string, after: string): ((text: string) => string) | undefined {
  const start = before.slice(before.lastIndexOf("/") + 1), end = after.indexOf("/");
  if (end < 0 || !start.includes("=") || !KEY_AND_VALUE.test(start + after.slice(0, end))) return undefined;
  const isWhole = start.endsWith("=") && end === 0;
  const encoded = (character: string) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`;
  return (text) =>
    isWhole && NULLS.includes(text) ? encoded(text) + text.slice(1) : text.replace(/[/\\=]|%(?=[\da-f]{2})/gi, encoded);
}
