import type { Session, Table } from "../../contracts/database.ts";
import { decodeText } from "../../bytes/bytes.ts";
import { decodeValue, encodeValue } from "../../data/codec.ts";
import type { StepContext } from "../../contracts/context.ts";
import { SoharaError } from "../../util/errors.ts";
import { parseJson } from "../../data/json_read.ts";
import { type StateChange, writeChanges } from "../../messaging/shared_state.ts";
import type { Value } from "../../data/value.ts";

/** Users' databases hold entries in this format, so a change needs a new number. */
const FORMAT = 1;

/** How many entries the store remembers having taken. One that it has forgotten could be sent twice, but not lost. */
const RECEIPTS = 32;

/** The changes that one transaction made. */
export interface Entry {
  id: string;
  changes: StateChange[];
}

type StoredChange = [key: string, old: Value, now: Value, hops: number, trace: string | null];

/**
 * A transactional outbox, since the database and the store can't commit together. Changes are first recorded in a table, in the
 * transaction that makes them, and leave it once the store has them. Whatever a killed process has left there is sent
 * with the next write: the record that is then replayed changes nothing, and would otherwise fire nothing.
 */
export class ChangeOutbox {
  readonly #sender: string;
  /** Entries that are on their way to the store, and those that have arrived but are still in the table. */
  readonly #sent = new Set<string>();
  readonly #arrived = new Set<string>();
  #exists = false;

  constructor(readonly table: Table, readonly scope: string, readonly context: StepContext) {
    this.#sender = JSON.stringify([context.plan.name, scope, context.step.id]);
  }

  get #sql(): string {
    return this.table.siblingName("sohara_changes");
  }

  /** Makes the table, outside any transaction. */
  async prepare(): Promise<void> {
    if (this.#exists) return;
    const { database } = this.table, look = () => database.query(`SELECT 1 FROM ${this.#sql} LIMIT 0`);
    const text = this.table.definitionOf?.(this.table.types.at(-1)!, 0) ?? "TEXT";
    const columns =
      `sender ${text} NOT NULL, serial BIGINT NOT NULL, id VARCHAR(36) PRIMARY KEY, changes ${text} NOT NULL`;
    // The right to create may be lacking where the table is there, and another sink may be creating it now.
    await database.query(`CREATE TABLE IF NOT EXISTS ${this.#sql} (${columns})`)
      .catch((error) => look().catch(() => Promise.reject(error)));
    this.#exists = true;
  }

  /** Records the changes, in their transaction. Once that has committed, `send` what this gives. */
  async record(session: Session, changes: StateChange[]): Promise<{ entries: Entry[]; removed: string[] }> {
    const removed = await this.#remove(session), entries: Entry[] = [], sender = this.#sender;
    const { rows } = await session.query(`SELECT id, serial FROM ${this.#sql} WHERE sender = ? ORDER BY serial`, [
      sender,
    ]);
    for (const [id] of rows as string[][]) {
      if (this.#sent.has(id)) continue;
      const found = await session.query(`SELECT changes FROM ${this.#sql} WHERE id = ?`, [id]);
      for (const [text] of found.rows as string[][]) entries.push({ id, changes: this.#decode(text) });
    }
    if (changes.length > 0) {
      const id = crypto.randomUUID(), serial = Number(rows.at(-1)?.[1] ?? 0) + 1;
      await session.query(`INSERT INTO ${this.#sql} VALUES (?, ?, ?, ?)`, [sender, serial, id, encode(changes)]);
      entries.push({ id, changes });
    }
    return { entries, removed };
  }

  async send({ entries, removed }: { entries: Entry[]; removed: string[] }): Promise<void> {
    for (const id of removed) for (const ids of [this.#sent, this.#arrived]) ids.delete(id);
    if (entries.length === 0) return;
    const { store: access, host: { clock } } = this.context, store = await access.open();
    const receiptsKey = ["db-changes", this.#sender];
    for (const { id } of entries) this.#sent.add(id);
    access.withCommit({
      async write(transaction) {
        const [stored] = await transaction.getMany([receiptsKey]),
          receipts = stored ? decodeValue(stored) as string[] : [];
        const fresh = entries.filter(({ id }) => !receipts.includes(id));
        transaction.write(receiptsKey, encodeValue([...receipts, ...fresh.map(({ id }) => id)].slice(-RECEIPTS)));
        await writeChanges(transaction, store, fresh.flatMap(({ changes }) => changes), clock.now());
      },
      committed: () => entries.forEach(({ id }) => this.#arrived.add(id)),
    });
  }

  /** What can't be removed now is skipped later, since the store has a receipt for it. */
  async close(): Promise<void> {
    await this.#remove(this.table.database).catch(() => {});
  }

  async #remove(session: Session): Promise<string[]> {
    const ids = [...this.#arrived];
    for (const id of ids) await session.query(`DELETE FROM ${this.#sql} WHERE id = ?`, [id]);
    return ids;
  }

  #decode(text: string): StateChange[] {
    const [format, changes] = parseJson(text, true) as [number, StoredChange[]];
    if (format !== FORMAT) throw new SoharaError(`${this.#sql} was written by a newer release of Sohara; use that one`);
    return changes.map(([key, old, now, hops, trace]) => (
      {
        scope: this.scope,
        key,
        old: old ?? undefined,
        new: now ?? undefined,
        cause: { hops, trace: trace ?? undefined },
      }
    ));
  }
}

function encode(changes: StateChange[]): string {
  const stored = changes.map((
    { key, old, new: now, cause },
  ): StoredChange => [key, old ?? null, now ?? null, cause?.hops ?? 0, cause?.trace ?? null]);
  const bytes = encodeValue([FORMAT, stored]);
  return decodeText(bytes, 0, bytes.length);
}
