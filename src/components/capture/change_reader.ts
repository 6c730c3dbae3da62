import { ByteWriter } from "../../bytes/bytes.ts";
import type { Lsn } from "../../sql/postgres/replication/lsn.ts";
import { parseMessage, type RowMessage } from "../../sql/postgres/replication/pgoutput.ts";
import { ChangeMetadata } from "../../sql/source_types.ts";
import type { CapturedEvent, Position } from "./journal.ts";
import { type PendingChange, settle } from "./pending_changes.ts";
import { Relations } from "./relations.ts";
import { type Commit, commitAt, EVENT_BYTES, EVENT_ROWS } from "./rows.ts";
import type { Capture } from "./setup.ts";
import { storeTruncation } from "./truncation.ts";

/** A position that has moved without an event is stored no more often than this. */
const IDLE_INTERVAL = 500;

/**
 * Turns the frames of a slot into stored events, one for each transaction or for each part of a large one. The server
 * sends a transaction again from its start, so the changes that an earlier session stored are counted off.
 */
export class ChangeReader {
  readonly #relations: Relations;
  /** Behind the last event that was cut, or further if nothing is to fire in between. */
  #position: Position;
  /** The transaction at hand, and how many of its changes have come. */
  #transaction?: { commit: Commit; xid: number; count: number };
  /** The changes that are not stored, and where among them each event ends. Those behind the last are in none yet. */
  readonly #changes: PendingChange[] = [];
  readonly #cuts: { end: number; position: Position }[] = [];
  #uncutBytes = 0;
  /** The store has copied its records by the time it is used again. */
  readonly #out = new ByteWriter();
  #storedAt = -Infinity;

  constructor(readonly capture: Capture) {
    this.#relations = new Relations(capture);
    this.#position = capture.journal.position;
  }

  async read(frames: readonly Uint8Array[]): Promise<void> {
    for (const frame of frames) {
      const message = parseMessage(frame);
      switch (message?.is) {
        case "begin":
          this.#transaction = { commit: commitAt(message.lsn, message.time), xid: message.xid, count: 0 };
          break;
        case "relation":
          await this.#relations.define(message);
          break;
        case "row":
          if (this.#isNew()) this.#add(message, frame.length);
          break;
        case "truncate":
          await this.#truncate(message.oids);
          break;
        case "commit":
          this.#cut({ lsn: message.end });
          this.#transaction = undefined;
          break;
        case "keepalive":
          this.#passTo(message.end);
      }
    }
    await this.#store();
    await this.#relations.checkIfDue();
  }

  /** Counts a change, and tells whether it has yet to be stored. */
  #isNew(): boolean {
    const { partial } = this.#position, transaction = this.#transaction!;
    return ++transaction.count > (partial?.lsn === transaction.commit.lsn ? partial.count : 0);
  }

  #add(message: RowMessage, bytes: number): void {
    const relation = this.#relations.byOid.get(message.oid), { commit } = this.#transaction!;
    if (!relation) return;
    for (const change of relation.format.changesOf(message)) this.#changes.push({ change, relation, commit });
    if (this.#uncut >= EVENT_ROWS || (this.#uncutBytes += bytes) >= EVENT_BYTES) this.#cut(this.#within());
  }

  get #uncut(): number {
    return this.#changes.length - (this.#cuts.at(-1)?.end ?? 0);
  }

  /** The position behind the changes of the transaction at hand that have come so far. */
  #within(): Position {
    const { commit: { lsn }, count } = this.#transaction!;
    return { lsn: this.#position.lsn, partial: { lsn, count } };
  }

  #cut(position: Position): void {
    if (this.#uncut > 0) this.#cuts.push({ end: this.#changes.length, position });
    this.#position = position;
    this.#uncutBytes = 0;
  }

  /** The server reads from further back than it sends, and a transaction that is stored in part may yet be to come. */
  #passTo(lsn: Lsn): void {
    const { partial } = this.#position;
    if (this.#transaction || lsn <= this.#position.lsn) return;
    this.#position = { lsn, partial: partial && partial.lsn >= lsn ? partial : undefined };
  }

  async #store(): Promise<void> {
    const { journal, context: { clock } } = this.capture, events = await this.#takeEvents();
    const isDue = this.#position.lsn > journal.position.lsn && clock.now() - this.#storedAt >= IDLE_INTERVAL;
    if (events.length === 0 && !isDue) return;
    await (events.length > 0 ? journal.append(events) : journal.save(this.#position));
    this.#storedAt = clock.now();
  }

  async #takeEvents(): Promise<CapturedEvent[]> {
    const cuts = this.#cuts.splice(0), changes = this.#changes.splice(0, cuts.at(-1)?.end ?? 0);
    const out = this.#out, events: CapturedEvent[] = [];
    await settle(this.capture, changes);
    let next = out.at = 0;
    for (const { end, position } of cuts) {
      const start = out.at, metadata = new ChangeMetadata();
      for (; next < end; next++) {
        const { change, relation: { format }, commit, isInSnapshot } = changes[next];
        if (!isInSnapshot && format.fires(change)) format.write(out, change, commit, metadata);
      }
      if (out.at > start) events.push({ records: out.bytes.subarray(start, out.at), metadata, position });
    }
    return events;
  }

  async #truncate(oids: number[]): Promise<void> {
    const before = this.#within(), { commit, xid } = this.#transaction!;
    if (!this.#isNew()) return;
    this.#cut(before);
    await this.#store();
    const tables = oids.flatMap((oid) => this.#relations.byOid.get(oid)?.table ?? []);
    await storeTruncation(this.capture, { tables, oids, commit, xid }, this.#position = this.#within());
  }
}
