// The store has an entry for each version of a file that has fired. It is written with the event, and the server then
// keeps the event's `Fate` in it. It goes when the file does, and outlasts the trigger's being switched off.

import type { FileEntry } from "../../../contracts/storage.ts";
import type { Key } from "../../../contracts/store.ts";
import type { Fields } from "../../../data/value.ts";

/** What an event says of its file. An object that is put again has its old `version`, and a new time. */
export interface Firing {
  path: string;
  size: number;
  modified_at: string;
  version: string;
}

export function firingOf({ path, size, modifiedAt = 0, version }: FileEntry): Firing {
  return { path, size, modified_at: new Date(modifiedAt).toISOString(), version };
}

export function firingIn(metadata: Fields): Firing {
  return Object.fromEntries(metadata) as unknown as Firing;
}

export function prefixOf(flow: string, trigger: string): Key {
  return ["flow", flow, "files", trigger];
}

export function keyOf(prefix: Key, { path, version, modified_at }: Omit<Firing, "size">): Key {
  return [...prefix, path, version, modified_at];
}

export function firingAt(key: Key): Omit<Firing, "size"> {
  const [path, version, modified_at] = key.slice(-3) as string[];
  return { path, version, modified_at };
}
