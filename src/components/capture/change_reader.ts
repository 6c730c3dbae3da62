import { ByteWriter } from "../../bytes/bytes.ts";
import type { Value } from "../../data/value.ts";
import { emptiesTable, type SourceTable } from "../../sql/postgres/replication/catalog.ts";
import { type BeginMessage, parseMessage, type RowMessage } from "../../sql/postgres/replication/pgoutput.ts";
import { Reconnect } from "../../sql/postgres/replication/stream.ts";
import { type CapturedEvent, type Position, withTable } from "./journal.ts";
import { Relations } from "./relations.ts";
import { type PendingChange, settle } from "./pending_changes.ts";
import { EVENT_BYTES, EVENT_ROWS, truncationOf } from "./rows.ts";
import type { Capture } from "./setup.ts";

/** A position that has moved without an event is stored no more often than this. */
const IDLE_INTERVAL = 500;

/** An event whose changes are not yet records. */
interface PendingEvent {
  changes: PendingChange[];
  transaction: BeginMessage;
  position: Position;
}

/**
 * Turns the frames of a slot into stored events, one for each transaction or for each part of a large one. The server
 * sends a transaction again from its start, so the changes that an earlier session stored are counted off.
 */
export class ChangeReader {
  readonly #relations: Relations;
  /** Behind the last whole message that was read. It is ahead of the journal's until the next `#store`. */
  #position: Position;
  #transaction?: BeginMessage;
  /** Of the transaction at hand: how many changes have come, and those that are in no event yet. */
  #count = 0;
  #changes: PendingChange[] = [];
  #bytes = 0;
  #events: PendingEvent[] = [];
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
          [this.#transaction, this.#count] = [message, 0];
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
    const { partial } = this.#position;
    return ++this.#count > (partial?.lsn === this.#transaction!.lsn ? partial.count : 0);
  }

  #add(message: RowMessage, bytes: number): void {
    const relation = this.#relations.byOid.get(message.oid), { lsn } = this.#transaction!;
    for (const change of relation?.format.changesOf(message) ?? []) {
      this.#changes.push({ change, relation: relation!, lsn });
    }
    if (this.#changes.length >= EVENT_ROWS || (this.#bytes += bytes) >= EVENT_BYTES) this.#cut(this.#within());
  }

  /** The position behind the changes of the transaction at hand that have come so far. */
  #within(): Position {
    return { lsn: this.#position.lsn, partial: { lsn: this.#transaction!.lsn, count: this.#count } };
  }

  #cut(position: Position): void {
    if (this.#changes.length > 0) {
      this.#events.push({ changes: this.#changes, transaction: this.#transaction!, position });
    }
    [this.#position, this.#changes, this.#bytes] = [position, [], 0];
  }

  /** The server reads from further back than it sends, and a transaction that is stored in part may yet be to come. */
  #passTo(lsn: number): void {
    const { partial } = this.#position;
    if (this.#transaction || lsn <= this.#position.lsn) return;
    this.#position = { lsn, partial: partial && partial.lsn >= lsn ? partial : undefined };
  }

  async #store(): Promise<void> {
    const { journal, context: { clock } } = this.capture,
      pending = this.#events.splice(0),
      events: CapturedEvent[] = [];
    await settle(this.capture, pending.flatMap(({ changes }) => changes));
    const out = new ByteWriter();
    for (const { changes, transaction, position } of pending) {
      const start = out.at;
      for (const { change, relation: { format }, lsn, isInSnapshot } of changes) {
        if (!isInSnapshot && format.fires(change)) format.write(out, change, lsn);
      }
      if (out.at === start) continue;
      events.push({ records: out.bytes.subarray(start, out.at), metadata: metadataOf(transaction), position });
    }
    const isDue = this.#position.lsn > journal.position.lsn && clock.now() - this.#storedAt >= IDLE_INTERVAL;
    if (events.length > 0) await journal.append(events);
    else if (isDue) await journal.save(this.#position);
    else return;
    this.#storedAt = clock.now();
  }

  async #truncate(oids: number[]): Promise<void> {
    const { journal, options, catalog, context: { log } } = this.capture,
      transaction = this.#transaction!,
      { lsn, xid } = transaction;
    const before = this.#within();
    if (!this.#isNew()) return;
    this.#cut(before);
    await this.#store();
    let tables = journal.tables!;
    const records: Value[] = [], tableOf = (oid: number) => this.#relations.byOid.get(oid)?.table;
    for (
      const table of new Map(
        oids.flatMap((oid) => tableOf(oid) ?? []).map((table): [number, SourceTable] => [table.oid, table]),
      ).values()
    ) {
      if (lsn < tables.states[table.oid].parts[0]?.lsn) continue;
      if (table.kind !== "p" || await emptiesTable(catalog, table, oids, xid)) {
        records.push(truncationOf(table.name, lsn));
        // It takes back the snapshot's rows, so every later change must fire, even those that were in the snapshot.
        tables = withTable(tables, table.oid, { parts: [] });
        continue;
      }
      const outcome = options.snapshot ? "so the table is read again" : "which fires nothing";
      log("warn", `only some partitions of "${table.name}" were truncated, ${outcome}`);
      if (options.snapshot) tables = withTable(tables, table.oid, { unread: "again" });
    }
    const position = this.#position = this.#within(),
      fires = records.length > 0 && options.events.includes("truncated");
    if (fires) await journal.appendTruncation({ records, metadata: metadataOf(transaction), position, tables });
    else await journal.save(position, tables);
    if (Object.values(tables.states).some(({ unread }) => unread)) throw new Reconnect();
  }
}

function metadataOf({ xid, time }: BeginMessage): string {
  return `{"xid":${xid},"committed_at":"${new Date(time).toISOString()}"}`;
}
