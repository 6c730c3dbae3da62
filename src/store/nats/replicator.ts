import type { Rows } from "../backend.ts";
import { Mutex } from "../../util/mutex.ts";
import { decodeMessage } from "./messages.ts";
import { type Applied, Replica, stampOf } from "./replica.ts";
import { compact, latestHead, restore } from "./snapshots.ts";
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
    if (seq > this.#position && this.#held.size < MAX_HELD) this.#held.set(seq, message);
  }

  /** Runs `reader` once the messages up to `seq` have been applied. */
  after<T>(seq: number, reader: (rows: Rows) => Promise<T>): Promise<T> {
    return this.#mutex.run(async () => {
      if (this.#isClosed) throw this.#streams.unavailable("it has been closed");
      await this.#catchUp(seq);
      return await reader(this.#replica.table);
    });
  }

  /** It lets a compaction finish, or a store that only short commands write to would never get one. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#mutex.run(async () => {
      await this.#compaction;
      this.#replica.table.close();
    });
  }

  get #position(): number {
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
    while (this.#position < target) {
      const message = this.#held.get(this.#position + 1);
      if (message) await this.#apply(message);
      else await this.#fetch(target);
    }
  }

  async #apply(message: Uint8Array): Promise<void> {
    const step = () => Math.floor(this.#replica.progress.weight / COMPACTION_STEP);
    const stepBefore = step();
    const applied = await this.#replica.apply(message);
    this.#held.delete(this.#position);
    this.#onApplied(applied);
    if (applied.header.writer !== this.#writer || step() === stepBefore) return;
    // One that fails leaves only pages, which the next one drops.
    this.#compaction ??= compact(this.#streams, this.#replica).catch(() => {}).then(() => this.#compaction = undefined);
  }

  async #fetch(target: number): Promise<void> {
    const next = this.#position + 1;
    const wanted = Array.from({ length: Math.min(target - next + 1, MAX_FETCHED) }, (_, i) => next + i);
    const messages = await Promise.all(wanted.map((seq) => this.#held.get(seq) ?? this.#streams.get("journal", seq)));
    messages.forEach((message, i) => message && this.#held.set(wanted[i], message));
    if (messages[0]) return;

    if (await this.#hasNewerSnapshot()) return await this.#restoreSnapshot();
    // A new leader may not have caught up yet.
    if ((await this.#streams.range("journal")).last < next) throw this.#streams.unavailable("its journal is behind");
    if (!await this.#streams.get("journal", next)) throw this.#streams.damaged(`its journal lacks message ${next}`);
  }

  /** A server that lost power or was restored from a backup may have given the same numbers to other messages. */
  async #checkDivergence(): Promise<void> {
    const { outages } = this.#streams;
    if (this.#checkedAt === outages) return;
    this.#held.clear();
    if (!await this.#matchesJournal()) {
      await this.#restoreSnapshot();
      while (this.#position > 0 && !await this.#matchesJournal()) {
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
    return ((await latestHead(this.#streams))?.head.position ?? 0) > this.#position;
  }

  async #restoreSnapshot(): Promise<void> {
    await this.#compaction;
    const restored = await restore(this.#streams);
    this.#replica.table.close();
    this.#replica = restored;
    this.#held.clear();
  }
}
