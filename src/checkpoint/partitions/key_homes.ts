// The state of a key lies in one partition for good, which is called its home. That is where the producers put the key's
// messages, as a rule. One that comes by another partition, because partitions were added, it has no key, or its producer
// partitions differently, is taken to the home. So no key ever has two counts.
//
// The first keys are at home where they were first seen. If one of the usual partitioners explains them, it gives the homes
// of all later keys, and nothing more is stored. If none does, each further key gets an entry when it is first seen.

import { crc32 } from "node:zlib";
import { ByteWriter } from "../../bytes/bytes.ts";
import type { Key, Lease, Store } from "../../contracts/store.ts";
import type { Transaction } from "../../contracts/transaction.ts";
import { fromBytes, toBytes } from "../../data/codec.ts";
import type { Column } from "../../data/column.ts";
import { Exact } from "../../data/number.ts";
import { transact } from "../../store/transaction.ts";
import { murmur2 } from "../../util/hash.ts";

/** The hashes by which Java's producer, librdkafka and Sarama place keys. Stored homes depend on them and on their order. */
const HASHES: ((key: ByteWriter) => number)[] = [
  ({ view, at }) => murmur2(view, at) & 0x7fffffff,
  (key) => crc32(key.written()),
  (key) => Math.abs(key.written().reduce((hash, byte) => Math.imul(hash ^ byte, 0x01000193), 0x811c9dc5 | 0)),
];

const SAMPLE_SIZE = 64, LEAST_EXPLAINED = 56;
const MOST_PARTITIONS = 4096;
const MOST_CACHED = 1_000_000;

/** A key, by its `HASHES`, of which the first stands for it. Keys that share that one share a home, which does no harm. */
interface Sighting {
  hashes: number[];
  partition: string;
}

/** Stored as JSON. It never changes once the sample is full. */
interface Rule {
  sample: Sighting[];
  /** `hash` is an index into `HASHES`. */
  partitioner?: { hash: number; count: number };
}

/** The homes of one step's keys, on which all nodes agree. */
export class KeyHomes {
  readonly #key = new ByteWriter();
  readonly #known = new Map<number, string>();
  /** Once the partitioner is known. */
  #partitioned?: { hash: number; partitions: string[] };

  /** `prefix` is the key of the rule, and begins those of single homes. */
  constructor(
    readonly store: Store,
    readonly lease: Lease | undefined,
    readonly prefix: Key,
    /** How many partitions the topic is known to have at least. */
    readonly countPartitions: () => Promise<number>,
  ) {}

  /**
   * The home of each row's key, by index into the rows. A new key may get the partition that `seenIn` gives, and has no
   * home if that is none.
   */
  async of(
    rows: Int32Array,
    keys: Column,
    seenIn: (row: number) => string | undefined,
  ): Promise<(string | undefined)[]> {
    const homes = Array.from(rows, (row) => this.#find(keys, row)), fresh = new Map<number, Sighting>();
    if (!homes.includes(undefined)) return homes;
    rows.forEach((row, index) => {
      const partition = homes[index] === undefined ? seenIn(row) : undefined;
      if (partition === undefined) return;
      const key = this.#textOf(keys, row);
      fresh.getOrInsertComputed(HASHES[0](key), () => ({ hashes: HASHES.map((hash) => hash(key)), partition }));
    });
    await this.#learn([...fresh.values()]);
    return homes.map((home, index) => home ?? this.#find(keys, rows[index]));
  }

  #find(keys: Column, row: number): string | undefined {
    const key = this.#textOf(keys, row), id = HASHES[0](key), home = this.#known.get(id);
    if (home !== undefined || !this.#partitioned) return home;
    const { hash, partitions } = this.#partitioned;
    return partitions[(hash === 0 ? id : HASHES[hash](key)) % partitions.length];
  }

  /** Values that a step takes for the same key must have the same text here. */
  #textOf(keys: Column, row: number): ByteWriter {
    const key = this.#key;
    key.at = 0;
    keys.writeText(row, key);
    if (key.at === 0 || !mayBeSpeltOtherwise(key)) return key;
    const value = keys.value(row);
    if (typeof value === "string") return key;
    key.at = 0;
    if (typeof value === "number" || value instanceof Exact) {
      key.number((value instanceof Exact ? value.number : value) + 0);
    } else keys.writeKey(row, key);
    return key;
  }

  /** A home is a fact whether or not the round commits, so it is stored at once. Whoever stores one first decides. */
  async #learn(fresh: Sighting[]): Promise<void> {
    let rule!: Rule, single: [id: number, home: string][] = [];
    await transact(this.store, this.lease, async (transaction) => {
      const [stored] = await transaction.getMany([this.prefix]);
      rule = stored ? fromBytes(stored) : { sample: [] };
      const sampled = new Set(rule.sample.map(({ hashes }) => hashes[0]));
      const rest = fresh.filter(({ hashes }) => !sampled.has(hashes[0]));
      const added = rest.splice(0, SAMPLE_SIZE - rule.sample.length);
      if (added.length > 0) {
        const isFull = rule.sample.push(...added) === SAMPLE_SIZE;
        if (isFull) rule.partitioner = partitionerOf(rule.sample, await this.countPartitions());
        transaction.write(this.prefix, toBytes(rule));
      }
      single = rule.partitioner ? [] : await this.#settle(transaction, rest);
    });
    if (this.#known.size > MOST_CACHED) this.#known.clear();
    for (const { hashes, partition } of rule.sample) this.#known.set(hashes[0], partition);
    for (const [id, home] of single) this.#known.set(id, home);
    if (!rule.partitioner) return;
    const { hash, count } = rule.partitioner, start = rule.sample[0].partition.replace(/\d+$/, "");
    this.#partitioned = { hash, partitions: Array.from({ length: count }, (_, number) => start + number) };
  }

  async #settle(transaction: Transaction, sightings: Sighting[]): Promise<[id: number, home: string][]> {
    const keys = sightings.map(({ hashes }) => [...this.prefix, hashes[0]]), stored = await transaction.getMany(keys);
    return sightings.map(({ hashes, partition }, at) => {
      if (!stored[at]) transaction.write(keys[at], toBytes(partition));
      return [hashes[0], stored[at] ? fromBytes<string>(stored[at]) : partition];
    });
  }
}

export function numberOf(partition: string): number {
  return Number(/\d+$/.exec(partition)![0]);
}

/** Whether it looks like an object, an array, or a number such as `1.50`, `1e3` or `-0`. */
function mayBeSpeltOtherwise({ bytes, at }: ByteWriter): boolean {
  const [first] = bytes;
  if (first === 0x7b || first === 0x5b || first === 0x2d) return true;
  let digits = 0;
  while (digits < at && bytes[digits] >= 0x30 && bytes[digits] <= 0x39) digits++;
  return digits > 0 && digits < at && (bytes[digits] === 0x2e || (bytes[digits] | 0x20) === 0x65);
}

/** Keys from one partition also fit the divisors of the true count, so the largest count that fits is the true one. */
function partitionerOf(sample: Sighting[], leastCount: number): Rule["partitioner"] {
  const numbers = sample.map(({ partition }) => numberOf(partition));
  for (let count = MOST_PARTITIONS; count >= leastCount; count--) {
    for (const hash of HASHES.keys()) {
      const explained = sample.reduce((sum, { hashes }, at) => sum + Number(hashes[hash] % count === numbers[at]), 0);
      if (explained >= LEAST_EXPLAINED) return { hash, count };
    }
  }
}
