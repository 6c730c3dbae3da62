import { fromBytes, toBytes } from "../../data/codec.ts";
import type { Transaction } from "../../contracts/transaction.ts";
import type { Store } from "../../contracts/store.ts";
import type { Advance } from "../../contracts/topic.ts";
import { transact } from "../../store/transaction.ts";
import type { Feed } from "./feeds.ts";
import { PARTITIONS } from "./assignment.ts";

/** Offsets of a log that some partitions have yet to read. */
export interface OffsetRange {
  from: number;
  until: number;
  partitions: ReadonlySet<number>;
}

/** A member's offsets at its last checkpoint. They stay true when partitions move, so reading them needs no fencing. */
interface Ahead {
  rule: string;
  offsets: number[];
}

/**
 * How far each partition of a feed has come. The feed's own cursor is that of the slowest, and is all that a consumer
 * of every partition stores. One with fewer stores under its member id which partitions are ahead of that.
 */
export class Cursors {
  #offsets: number[] = Array(PARTITIONS).fill(0);

  constructor(readonly store: Store, readonly feed: Feed, readonly memberId: number) {}

  /** Learns what others have committed, and brings the feed's cursor up to the slowest partition. */
  async refresh(): Promise<void> {
    const { store, feed } = this, [cursor, entries] = await Promise.all([feed.cursor(), store.list(feed.ahead)]);
    const known = entries.map(({ value }) => fromBytes<Ahead>(value)).filter(({ rule }) => rule === feed.rule);
    this.#offsets = this.#offsets.map((own, at) => Math.max(own, cursor, ...known.map(({ offsets }) => offsets[at])));
    const slowest = Math.min(...this.#offsets);
    if (slowest === cursor) return;
    let advance: Advance | undefined;
    await transact(store, undefined, async (transaction) => {
      // Reading it keeps a slower node from setting the cursor back.
      if (feed.cursorKey) await transaction.getMany([feed.cursorKey]);
      if (feed.cursorKey && await feed.cursor() >= slowest) return;
      writeAdvance(transaction, advance = await feed.advance(slowest));
    });
    if (advance) await this.#trimAgain(slowest, advance);
  }

  /** Of these partitions, those that are furthest behind, up to where the next of them stands. */
  next(among: ReadonlySet<number>): OffsetRange {
    const offsets = this.#offsets, own = [...among], from = Math.min(...own.map((at) => offsets[at]));
    const until = Math.min(...own.map((at) => offsets[at]).filter((offset) => offset > from));
    return { from, until, partitions: new Set(own.filter((at) => offsets[at] === from)) };
  }

  /** `round` commits the changes that move the partitions to `end`. */
  async move({ partitions }: OffsetRange, end: number, round: (advance: Advance) => Promise<void>) {
    const { feed } = this, isWhole = partitions.size === PARTITIONS;
    const offsets = this.#offsets.map((offset, at) => partitions.has(at) ? end : offset);
    const advance = isWhole ? await feed.advance(end) : {
      writes: [{ key: [...feed.ahead, this.memberId], value: toBytes({ rule: feed.rule, offsets } satisfies Ahead) }],
      trims: [],
    };
    await round(advance);
    this.#offsets = offsets;
    await (isWhole ? this.#trimAgain(end, advance) : this.refresh());
  }

  /** Groups that move on at the same time each see the others where they were, and so trim too little. */
  async #trimAgain(cursor: number, { trims: [done] }: Advance): Promise<void> {
    if (done.before === cursor) return;
    const { trims } = await this.feed.advance(cursor);
    if (trims[0].before > done.before) await this.store.commit({ trims });
  }
}

export function writeAdvance(transaction: Transaction, { writes, trims }: Advance): void {
  for (const { key, value } of writes) transaction.write(key, value);
  for (const { log, before } of trims) transaction.trim(log, before);
}
