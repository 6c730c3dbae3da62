// In a journal even a deletion takes room, and only a snapshot frees any. So a store that had filled JetStream could
// never shrink again. To prevent that, a reserve always holds the room for a snapshot, and is given up when JetStream
// refuses a message. New work is taken only while the reserve can also hold room for finishing the work there is.

import { setTimeout } from "node:timers/promises";
import { StoreUnavailableError } from "../../contracts/store.ts";
import { Mutex } from "../../util/mutex.ts";
import { StoreFullError } from "./errors.ts";
import type { Replicator } from "./replicator.ts";
import { FILLER_BYTES, Reserve } from "./reserve.ts";
import { isSessionAlive, openExclusiveSession } from "./session.ts";
import { dropCoveredJournal } from "./snapshots.ts";
import type { StreamKind, Streams } from "./streams.ts";

/** The session of the node that has given up the reserve. Meanwhile no other fills it. */
const RECLAIMING = "reclaiming";
const POLL_INTERVAL = 50;
/** Left free when the reserve can't grow. Commits of up to half of it, such as deletions, are always tried. */
const WORKING_ROOM = 2 * FILLER_BYTES;
/** A server takes the message that crosses its limit, so this much of a freed reserve may be gone already. */
const LARGEST_MESSAGE = 2 ** 20;
/** A reserve is cut back once it is twice what it should be, and this much more. */
const SURPLUS = 8 * 2 ** 20;
/** The least time before the reserve is tried again at a size that it did not reach. */
const RETRY_INTERVAL = 2000;
const MAX_RECLAIMS = 3;

/** The reserve that lets a store of this size be compacted. */
function roomToCompact(size: number): number {
  return 1.25 * size + Math.min(size, LARGEST_MESSAGE) + FILLER_BYTES;
}

/** The reserve with which a store of this size takes new work. */
function roomForIntake(size: number): number {
  return roomToCompact(size) + size / 2 + WORKING_ROOM;
}

/** Keeps a store able to drain within whatever limit the server, the account or the streams have. */
export class Capacity {
  readonly #reserve: Reserve;
  /** Only one call at a time changes the reserve. */
  readonly #mutex = new Mutex();
  /** How far the reserve last got, for a store of which size, and until when that is believed. */
  #ceiling = { bytes: 0, size: 0, until: 0 };
  #reclaims = 0;
  #isClosed = false;

  constructor(readonly streams: Streams, readonly replicator: Replicator) {
    this.#reserve = new Reserve(streams);
  }

  /** Whether a commit of so many bytes may be sent. */
  admits(bytes: number, isIntake: boolean): Promise<boolean> {
    return this.#mutex.run(async () => {
      const reserve = this.#reserve;
      await reserve.noteCommit(bytes);
      const size = this.replicator.size + bytes;
      if (reserve.bytes > 2 * roomForIntake(size) + SURPLUS) await reserve.shrinkTo(roomForIntake(size));
      if (isIntake) return await this.#hold(roomForIntake(size));
      // Work in hand may use up part of the reserve. The rest is for the deletions that make the store small again.
      return await this.#hold(roomToCompact(size)) || bytes <= WORKING_ROOM / 2 || reserve.bytes - bytes >= size / 2;
    });
  }

  /** Publishes a message, and makes room if it must. `wanted` is the room for it and for those that belong to it. */
  async publish(kind: StreamKind, topic: string, message: Uint8Array, wanted = 0): Promise<number> {
    for (let tries = 0;; tries++) {
      const reclaims = this.#reclaims;
      try {
        return await this.streams.publish(kind, topic, message);
      } catch (error) {
        if (!(error instanceof StoreFullError) || tries === MAX_RECLAIMS || this.#isClosed) throw error;
      }
      await this.#mutex.run(async () => reclaims === this.#reclaims && await this.#reclaim(wanted));
    }
  }

  /** Waits for a reclaim, which must not be left without its reserve. */
  close(): Promise<unknown> {
    return this.#mutex.run(() => Promise.resolve(this.#isClosed = true));
  }

  /** Tells whether the reserve has, or could be given, this many bytes. */
  async #hold(bytes: number): Promise<boolean> {
    const reserve = this.#reserve, { size } = this.replicator, ceiling = this.#ceiling, start = performance.now();
    if (reserve.bytes >= bytes) return true;
    if (bytes > ceiling.bytes && size > 0.75 * ceiling.size && start < ceiling.until) return false;
    await this.#waitForOthers();
    await reserve.count();
    if (await reserve.growTo(bytes)) return true;
    const [journal, snapshots] = await Promise.all([this.streams.range("journal"), this.streams.range("snapshots")]);
    if (journal.bytes + snapshots.bytes > 1.25 * size + WORKING_ROOM) {
      await this.#reclaim(0);
      if (await reserve.growTo(bytes)) return true;
    }
    const end = performance.now();
    this.#ceiling = { bytes: reserve.bytes, size, until: end + Math.max(RETRY_INTERVAL, 4 * (end - start)) };
    await this.#settle(0);
    return false;
  }

  /** Compacts in the room of the reserve, and then fills that again. If another node is doing so, it only waits. */
  async #reclaim(wanted: number): Promise<void> {
    try {
      if (await this.#waitForOthers()) return await this.#reserve.count();
      await this.#reserve.shrinkTo(0);
      await dropCoveredJournal(this.streams);
      const session = await openExclusiveSession(this.streams, RECLAIMING);
      try {
        await this.replicator.compactNow();
      } finally {
        await this.#reserve.growTo(roomToCompact(this.replicator.size) + wanted + WORKING_ROOM)
          .then(() => this.#settle(wanted)).finally(() => session.end());
      }
    } catch (error) {
      // What comes next shows whether there is room after all, as when another node got there first.
      if (!(error instanceof StoreUnavailableError)) throw error;
    } finally {
      this.#reclaims++;
    }
  }

  /** Leaves some room free, and beyond that keeps what a snapshot needs. */
  #settle(wanted: number): Promise<void> {
    const spare = this.#reserve.bytes - wanted - WORKING_ROOM;
    return this.#reserve.shrinkTo(Math.min(roomToCompact(this.replicator.size), spare));
  }

  /** Tells whether another node was reclaiming. */
  async #waitForOthers(): Promise<boolean> {
    let polls = 0;
    for (; await isSessionAlive(this.streams, RECLAIMING); polls++) await setTimeout(POLL_INTERVAL);
    return polls > 0;
  }
}
