import { ConflictError, type Key } from "../../contracts/store.ts";
import { Refusal, type TriggerContext } from "../../contracts/trigger.ts";
import { fromBytes, toBytes } from "../../data/codec.ts";
import type { Lsn } from "../../sql/postgres/replication/lsn.ts";
import type { Cell } from "../../sql/postgres/replication/pgoutput.ts";
import type { ChangeMetadata } from "../../sql/source_types.ts";
import { sleep } from "../../util/clock.ts";
import { keyOfSlot } from "./options.ts";

// Stores hold these forms as JSON, so they may only grow.

/** How much of the slot's stream is stored. */
export interface Position {
  /** Every transaction that committed before this is stored. */
  lsn: Lsn;
  /** Of the transaction that commits at `lsn`, so many changes are stored too. */
  partial?: { lsn: Lsn; count: number };
  /** The last event emptied a table, and may not be through the flow yet. */
  isAfterTruncate?: boolean;
  /** There was no slot, so one that is found from now on was made by this store. */
  isMakingSlot?: boolean;
}

/** The rows of a snapshot that were read as they stood at `lsn`: those behind the part before, up to a key or the end. */
export interface SnapshotPart {
  lsn: Lsn;
  through?: Cell[];
}

export interface TableState {
  name: string;
  /** That of its `SourceTable`. */
  membership: number;
  /** Its snapshot is unfinished. `again` says that the flow has had rows of it, which `truncated` must first take back. */
  unread?: "rest" | "again";
  /** A snapshot that was interrupted has several parts. `key` names the columns of their `through`. */
  parts: SnapshotPart[];
  key?: string[];
}

export interface Tables {
  /** By oid. */
  states: Record<number, TableState>;
  /** For each table or partition that was ever seen, the oid of its table. The log may be older than the catalogue. */
  roots: Record<number, number>;
}

/** An event, and what holds once it is stored. */
export interface CapturedEvent {
  records: Uint8Array;
  metadata?: ChangeMetadata;
  position: Position;
  tables?: Tables;
}

/** `reader` stays for good, and tells this store's connections from others. `session` is new with each `Journal`. */
type Head = Position & { reader: string; session: string };

const ROOM_INTERVAL = 50;

/**
 * Stores events together with the position behind them, so that none is stored twice or passed over. Each commit checks
 * the version of that position, so a session that another has replaced stores nothing more. After any failure, open a
 * new journal.
 */
export class Journal {
  /** It is absent until the slot has been made. */
  tables?: Tables;
  /** Called when it starts to wait for the flow, with the reason, and without one when it goes on. */
  onWait?: (reason?: string) => void;
  readonly #headKey: Key;
  readonly #tablesKey: Key;
  #head: Head = { lsn: 0, reader: crypto.randomUUID(), session: crypto.randomUUID() };
  #version: number | null = null;

  private constructor(slot: string, readonly context: TriggerContext) {
    this.#headKey = [...keyOfSlot(slot), "position"];
    this.#tablesKey = [...keyOfSlot(slot), "tables"];
  }

  static async open(slot: string, context: TriggerContext): Promise<Journal> {
    const journal = new Journal(slot, context), { store } = context;
    const head = await store.get(journal.#headKey), tables = await store.get(journal.#tablesKey);
    if (head) journal.#head = { ...fromBytes<Head>(head.value), session: journal.#head.session };
    journal.#version = head?.version ?? null;
    journal.tables = tables && fromBytes<Tables>(tables.value);
    await journal.save(journal.position);
    return journal;
  }

  get position(): Position {
    const { lsn, partial, isAfterTruncate, isMakingSlot } = this.#head;
    return { lsn, partial, isAfterTruncate, isMakingSlot };
  }

  get reader(): string {
    return `sohara ${this.#head.reader}`;
  }

  /** Moves on without an event. */
  async save(position: Position, tables?: Tables): Promise<void> {
    const writes = this.#writesOf({ position, tables });
    this.#version = (await this.context.store.commit({ checks: this.#checks(), writes })).version;
    this.#head = this.#headAt(position);
    this.tables = tables ?? this.tables;
  }

  /** It waits for as long as the flow's backlog is full. */
  async append(events: readonly CapturedEvent[]): Promise<void> {
    const { submit, clock, signal } = this.context;
    for (let done = 0, size = events.length; done < events.length;) {
      const checks = this.#checks(), group = events.slice(done, done + size);
      const results = await Promise.allSettled(
        group.map((event) =>
          submit({
            records: event.records,
            metadata: event.metadata?.toString(),
            checks,
            writes: this.#writesOf(event),
          })
        ),
      );
      const refused = results.findIndex(({ status }) => status === "rejected");
      const stored = refused < 0 ? group : group.slice(0, refused),
        error = (results[refused] as PromiseRejectedResult)?.reason;
      if (error && !(error instanceof Refusal && error.reason === "backlog")) throw error;
      if (stored.length > 0) await this.#adopt(stored);
      [done, size] = [done + stored.length, 2 * stored.length + 1];
      this.onWait?.(error?.message);
      if (error) await sleep(clock, ROOM_INTERVAL, signal);
    }
  }

  /** A `truncated` goes through the flow alone, since it concerns every row and may take a branch of its own. */
  async appendTruncation(event: CapturedEvent): Promise<void> {
    await this.#drain();
    await this.append([{ ...event, position: { ...event.position, isAfterTruncate: true } }]);
    await this.finishTruncation();
  }

  async finishTruncation(): Promise<void> {
    if (!this.position.isAfterTruncate) return;
    await this.#drain();
    await this.save({ ...this.position, isAfterTruncate: undefined });
  }

  async #drain(): Promise<void> {
    this.onWait?.("a truncation must go through the flow alone");
    await this.context.untilDrained(this.context.signal);
    this.onWait?.();
  }

  /** A receipt does not tell the version of its commit, so that is read back. */
  async #adopt(stored: readonly CapturedEvent[]): Promise<void> {
    const entry = (await this.context.store.get(this.#headKey))!, head = fromBytes<Head>(entry.value);
    if (head.session !== this.#head.session) throw new ConflictError(this.#headKey);
    [this.#head, this.#version] = [head, entry.version];
    this.tables = stored.findLast(({ tables }) => tables)?.tables ?? this.tables;
  }

  #checks() {
    return [{ key: this.#headKey, version: this.#version }];
  }

  #headAt(position: Position): Head {
    return { ...position, reader: this.#head.reader, session: this.#head.session };
  }

  #writesOf({ position, tables }: Pick<CapturedEvent, "position" | "tables">) {
    const head = { key: this.#headKey, value: toBytes(this.#headAt(position)) };
    return tables ? [head, { key: this.#tablesKey, value: toBytes(tables) }] : [head];
  }
}

export function withTable(tables: Tables, oid: number, change: Partial<TableState>): Tables {
  return { ...tables, states: { ...tables.states, [oid]: { ...tables.states[oid], ...change } } };
}
