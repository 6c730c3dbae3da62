import type { Rows } from "../backend.ts";
import { Mutex } from "../../util/mutex.ts";
import { decodeMessage } from "./messages.ts";
import { type Applied, Replica, stampOf } from "./replica.ts";
import { compact, compactFully, latestHead, restore } from "./snapshots.ts";
import type { Streams } from "./streams.ts";

/** The most messages held ahead of the replica, and the most fetched at once. */
const MAX_HELD = 128, MAX_FETCHED = 32;
/** The writer whose message takes the journal's weight past a multiple of this runs the compaction. */
const COMPACTION_STEP = 8 * 2 ** 20;

/**
 * Keeps a replica up to date with the journal. Messages are received as they are stored, and any that were missed
 * are fetched by number, so there is no JetStream consumer to lose with a server.
 */
export class Replicator {
  readonly #streams: Streams;
  readonly #writer: string;
  readonly #onApplied: (applied: Applied) => void;
  readonly #mutex = new Mutex();
  readonly #held = new Map<number, Uint8Array>();
  #replica = new Replica();
  /** `Streams.outages` when the replica was last known to agree with the journal. */
  #checkedAt = -1;
  #lastReceived = 0;
  #isFollowing = false;
  #isClosed = false;
  #compaction: Promise<void> | undefined;

  constructor(streams: Streams, writer: string, onApplied: (applied: Applied) => void) {
    this.#onApplied = onApplied;
    this.#streams = streams;
    this.#writer = writer;
    streams.onJournaled((seq, message) => this.#receive(seq, message));
  }

  /** Offers a message that is known to be in the journal, which saves fetching it. */
  hold(seq: number, message: Uint8Array): void {
    if (seq > this.position && this.#held.size < MAX_HELD) this.#held.set(seq, message);
  }

  /** Runs `reader` once the messages up to `seq` have been applied. */
  after<T>(seq: number, reader: (rows: Rows) => Promise<T>): Promise<T> {
    return this.#mutex.run(async () => {
      if (this.#isClosed) throw this.#streams.unavailable("it has been closed");
      await this.#catchUp(seq);
      return await reader(this.#replica.table);
    });
  }

  /** About the bytes that a snapshot would take now. */
  get size(): number {
    return this.#isClosed ? 0 : this.#replica.table.size;
  }

  /** Catches up, and compacts whether that is due or not. */
  async compactNow(): Promise<void> {
    const { done } = await this.after((await this.#streams.range("journal")).last, async () => {
      await this.#compaction;
      return { done: this.#track(compactFully(this.#streams, this.#replica)) };
    });
    await done;
  }

  /** It lets a compaction finish, or a store that only short commands write to would never get one. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#mutex.run(async () => {
      await this.#compaction;
      this.#replica.table.close();
    });
  }

  /** The sequence number of the last message applied. */
  get position(): number {
    return this.#replica.progress.position;
  }

  #receive(seq: number, message: Uint8Array): void {
    this.hold(seq, message);
    this.#lastReceived = seq;
    if (this.#isFollowing) return;
    this.#isFollowing = true;
    this.#mutex.run(async () => {
      this.#isFollowing = false;
      // A failure here recurs, and is reported, in the next read or commit.
      if (!this.#isClosed) await this.#catchUp(this.#lastReceived).catch(() => {});
    });
  }

  async #catchUp(target: number): Promise<void> {
    await this.#checkDivergence();
    // The numbers between the position and `next` are those of messages that the server refused.
    for (let next = 0; (next = Math.max(next, this.position + 1)) <= target;) {
      const message = this.#held.get(next);
      if (message) await this.#apply(message, next);
      else next = await this.#fetch(next, target) ?? next;
    }
  }

  async #apply(message: Uint8Array, seq: number): Promise<void> {
    if (seq > this.position + 1 && (decodeMessage(message)[0].seen ?? seq) > this.position) throw this.#lacksNext();
    const step = () => Math.floor(this.#replica.progress.weight / COMPACTION_STEP);
    const stepBefore = step();
    const applied = await this.#replica.apply(message, seq);
    this.#held.delete(seq);
    this.#onApplied(applied);
    if (applied.header.writer !== this.#writer || step() === stepBefore) return;
    // One that fails leaves only pages, which the next one drops.
    if (!this.#compaction) this.#track(compact(this.#streams, this.#replica));
  }

  #track(compaction: Promise<void>): Promise<void> {
    this.#compaction = compaction.catch(() => {}).then(() => this.#compaction = undefined);
    return compaction;
  }

  /**
   * If there is no message `next`, it gives the number to go on with. That one need not be lost, since NATS 2.9 uses up a
   * number on a message that exceeds the account's limit.
   */
  async #fetch(next: number, target: number): Promise<number | void> {
    await this.#streams.settled();
    const wanted = Array.from({ length: Math.min(target - next + 1, MAX_FETCHED) }, (_, i) => next + i);
    const messages = await Promise.all(wanted.map((seq) => this.#held.get(seq) ?? this.#streams.get("journal", seq)));
    messages.forEach((message, i) => message && this.#held.set(wanted[i], message));
    if (messages[0]) return;

    // The range is read first, since a compaction publishes its snapshot before it drops messages.
    const { first, last, count } = await this.#streams.range("journal");
    if (await this.#hasNewerSnapshot()) return await this.#restoreSnapshot();
    // A new leader may not have caught up yet.
    if (last < next) throw this.#streams.unavailable("its journal is behind");
    if (count === 0 || (this.position > 0 && first > this.position + 1)) throw this.#lacksNext();
    if (await this.#streams.get("journal", next)) return;
    return await this.#hasNewerSnapshot() ? await this.#restoreSnapshot() : Math.max(next + 1, first);
  }

  #lacksNext(): Error {
    return this.#streams.damaged(`its journal lacks message ${this.position + 1}`);
  }

  /** A server that lost power or was restored from a backup may have given the same numbers to other messages. */
  async #checkDivergence(): Promise<void> {
    const { outages } = this.#streams;
    if (this.#checkedAt === outages) return;
    this.#held.clear();
    if (!await this.#matchesJournal()) {
      await this.#restoreSnapshot();
      while (this.position > 0 && !await this.#matchesJournal()) {
        if (!await this.#hasNewerSnapshot()) throw this.#streams.damaged("its snapshot and journal disagree");
        await this.#restoreSnapshot();
      }
    }
    this.#checkedAt = outages;
  }

  async #matchesJournal(): Promise<boolean> {
    const { position, stamp } = this.#replica.progress;
    const message = position > 0 && await this.#streams.get("journal", position);
    return !!message && stampOf(decodeMessage(message)[0]) === stamp;
  }

  async #hasNewerSnapshot(): Promise<boolean> {
    return ((await latestHead(this.#streams))?.head.position ?? 0) > this.position;
  }

  async #restoreSnapshot(): Promise<void> {
    await this.#compaction;
    const restored = await restore(this.#streams);
    this.#replica.table.close();
    this.#replica = restored;
    this.#held.clear();
  }
}
