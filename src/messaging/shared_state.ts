import { ByteWriter, viewOf } from "../bytes/bytes.ts";
import { decodeValue } from "../data/codec.ts";
import { type Cause, EventWriter } from "./event.ts";
import { writeJson } from "../data/json_write.ts";
import { isText } from "../data/notation.ts";
import { compareNumbers, isNumeric } from "../data/number.ts";
import type { Transaction } from "../contracts/transaction.ts";
import type { Key, ListOptions, Store } from "../contracts/store.ts";
import { Topic } from "../contracts/topic.ts";
import type { Value } from "../data/value.ts";

// Shared state as the store has it. An entry is the time at which it expires (a double, 0 for never) and then its value.
// An entry that has expired reads as absent at once, and fires `deleted` when it is next written or swept.
// Steps go through `StateView`.

/** The index of expiry times. Its keys go on with the time, the scope and the key, and its entries are empty. */
const EXPIRIES: Key = ["state-expiry"];
const VALUE_AT = 8;

/** The changes to every scope, in the order of their commits. A group's `interest` is its scope, if it has one. */
export const CHANGES: Topic = new Topic(["state-changes"], "state");

/** The scope in which the steps with `incremental` keep their bookmarks. */
export const BOOKMARKS = "bookmarks";

/** A key space, with the topic for its changes. Shared state is one, and the items of streams are another. */
export interface Space {
  root: Key;
  changes: Topic;
  /** The `interest` of the groups that follow this scope. */
  interestIn(scope: string): string;
  /** The fields that say in an event which entry changed. */
  fieldsOf(address: StateAddress): [name: string, value: string][];
}

const SHARED: Space = {
  root: ["state"],
  changes: CHANGES,
  interestIn: (scope) => scope,
  fieldsOf: ({ scope, key }) => [["scope", scope], ["key", key]],
};

export interface StateAddress {
  scope: string;
  key: string;
}

export interface StateWrite extends StateAddress {
  /** The new value or, as `undefined`, none. A function makes that from the old one; it may run more than once. */
  to: Value | undefined | ((old: Value | undefined) => Value | undefined);
  /**
   * Milliseconds to live. Without it a plain value never expires, and one computed from the old value keeps that one's
   * expiry.
   */
  ttl?: number;
  cause?: Cause;
}

/** `undefined` stands for no value. */
export interface StateChange extends StateAddress {
  old: Value | undefined;
  new: Value | undefined;
  cause?: Cause;
}

export interface StateEntry extends StateAddress {
  value: Value;
  expiresAt?: number;
}

export async function readState(store: Store, addresses: readonly StateAddress[], now: number) {
  const stored = await store.getMany(addresses.map((address) => keyOf(address, SHARED)));
  return stored.map((entry, index) => alive(entry && decode(addresses[index], entry.value), now));
}

/** The transaction then commits only if these entries are unchanged. */
export async function readStateIn(transaction: Transaction, addresses: readonly StateAddress[], now: number) {
  const stored = await transaction.getMany(addresses.map(stateKeyOf));
  return stored.map((bytes, index) => alive(bytes && decode(addresses[index], bytes), now));
}

/** One page of a scope, or of all, in key order. There is a `next` to go on `after` unless it is the last. */
export async function listState(
  store: Store,
  scope: string | undefined,
  now: number,
  { after, limit = 1000 }: { after?: StateAddress } & Pick<ListOptions, "limit"> = {},
  space: Space = SHARED,
): Promise<{ entries: StateEntry[]; next?: StateAddress }> {
  const page = await store.list(scope === undefined ? space.root : [...space.root, scope], {
    limit,
    after: after && keyOf(after, space),
  });
  const entries = page.map(({ key, value }) => decode(addressIn(key), value));
  return {
    entries: entries.filter((entry) => alive(entry, now)),
    next: page.length < limit ? undefined : addressIn(page.at(-1)!.key),
  };
}

/** Adds the writes to a commit, in order, with an event for each that changes something. It gives those changes. */
export async function applyWrites(
  transaction: Transaction,
  store: Store,
  writes: readonly StateWrite[],
  now: number,
  space: Space = SHARED,
): Promise<StateChange[]> {
  const byName = new Map(writes.map((write): [string, StateAddress] => [nameOf(write), write]));
  const addresses = [...byName.values()], keys = addresses.map((address) => keyOf(address, space));
  const stored = await transaction.getMany(keys);
  const before = addresses.map((address, index) => stored[index] && decode(address, stored[index]));
  const entries = new Map([...byName.keys()].map((name, index) => [name, before[index]]));
  const changes: StateChange[] = [];
  for (const write of writes) {
    const { scope, key, to, ttl, cause } = write,
      name = nameOf(write),
      last = entries.get(name),
      old = alive(last, now);
    if (last && !old) changes.push({ scope, key, old: last.value, new: undefined });
    const value = typeof to === "function" ? to(old?.value) : to;
    const expiresAt = ttl !== undefined ? Math.ceil(now + ttl) : typeof to === "function" ? old?.expiresAt : undefined;
    entries.set(name, value === undefined ? undefined : { scope, key, value, expiresAt });
    changes.push({ scope, key, old: old?.value, new: value, cause });
  }
  [...entries.values()].forEach((entry, index) => {
    const old = before[index];
    if (old?.expiresAt) transaction.write(expiryKeyOf(old), null);
    if (entry?.expiresAt) transaction.write(expiryKeyOf(entry), new Uint8Array());
    if (old || entry) transaction.write(keys[index], entry ? encode(entry) : null);
  });
  return await writeChanges(transaction, store, changes, now, space);
}

/** Fires the triggers that follow these changes. It leaves out those that change nothing, and gives the others. */
export async function writeChanges(
  transaction: Transaction,
  store: Store,
  given: readonly StateChange[],
  now: number,
  space: Space = SHARED,
): Promise<StateChange[]> {
  const changes = given.filter((change) => !isSame(change.old, change.new)), writer = new EventWriter();
  const followed = new Set((await space.changes.groups(store)).map(({ interest }) => interest));
  for (const change of changes) {
    if (!followed.has(space.interestIn(change.scope)) && !followed.has(undefined)) continue;
    writer.add({ time: now, ...change.cause }, [eventOf(change, space)]);
  }
  const entries = writer.entries();
  if (entries.length > 0) transaction.append(space.changes.log, entries);
  return changes;
}

/** Where the store has an entry, for a commit that checks its version. */
export function stateKeyOf(address: StateAddress): Key {
  return keyOf(address, SHARED);
}

export function storedValueOf(bytes: Uint8Array): Value {
  return decodeValue(bytes.subarray(VALUE_AT));
}

/** A write for Sohara's own entries, which fires no trigger. */
export function silentWrite(entry: StateEntry): { key: Key; value: Uint8Array } {
  return { key: stateKeyOf(entry), value: encode(entry) };
}

/** The writes that remove the next expired entries. */
export async function expiredWrites(store: Store, now: number): Promise<StateWrite[]> {
  const [first] = await store.list(EXPIRIES, { limit: 1 }), isDue = (key: Key) => key[EXPIRIES.length] as number <= now;
  if (!first || !isDue(first.key)) return [];
  const due = (await store.list(EXPIRIES, { limit: 500 })).filter(({ key }) => isDue(key));
  return due.map(({ key }) => ({ ...addressIn(key), to: (old) => old }));
}

/** Stricter than `==`: a number is not its text. Neither its spelling nor the order of fields counts. */
export function isSame(a: Value | undefined, b: Value | undefined): boolean {
  if (isNumeric(a) && isNumeric(b)) return compareNumbers(a, b) === 0;
  if (isText(a) && isText(b)) return String(a) === String(b);
  if (Array.isArray(a) && Array.isArray(b)) return a.length === b.length && a.every((item, i) => isSame(item, b[i]));
  if (!(a instanceof Map && b instanceof Map)) return a === b;
  return a.size === b.size && a.entries().every(([name, item]) => isSame(item, b.get(name)));
}

export function nameOf({ scope, key }: StateAddress): string {
  return `${scope.length} ${scope}${key}`;
}

function eventOf({ old, new: now, ...address }: StateChange, space: Space): Value {
  const [before, after] = [old, now].map((value) => value instanceof Map ? value : new Map<string, Value>());
  const names = new Set([...after.keys(), ...before.keys()]);
  return new Map<string, Value>([
    ["event", old === undefined ? "created" : now === undefined ? "deleted" : "updated"],
    ...space.fieldsOf(address),
    ["old", old ?? null],
    ["new", now ?? null],
    ["changed", [...names].filter((name) => !isSame(before.get(name), after.get(name)))],
  ]);
}

function alive(entry: StateEntry | undefined, now: number): StateEntry | undefined {
  return entry && (entry.expiresAt ?? Infinity) > now ? entry : undefined;
}

function keyOf({ scope, key }: StateAddress, { root }: Space): Key {
  return [...root, scope, key];
}

function expiryKeyOf({ scope, key, expiresAt }: StateEntry): Key {
  return [...EXPIRIES, expiresAt!, scope, key];
}

function addressIn(key: Key): StateAddress {
  return { scope: key.at(-2) as string, key: key.at(-1) as string };
}

const scratch = new ByteWriter();

function encode({ value, expiresAt = 0 }: StateEntry): Uint8Array {
  scratch.view.setFloat64(0, expiresAt, true);
  scratch.at = VALUE_AT;
  writeJson(scratch, value, true);
  return scratch.written().slice();
}

function decode({ scope, key }: StateAddress, bytes: Uint8Array): StateEntry {
  const expiresAt = viewOf(bytes).getFloat64(0, true) || undefined;
  return { scope, key, value: storedValueOf(bytes), expiresAt };
}
