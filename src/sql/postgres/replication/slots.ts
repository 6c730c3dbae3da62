import { sleep, systemClock } from "../../../util/clock.ts";
import { SoharaError } from "../../../util/errors.ts";
import { literal } from "../settings.ts";
import type { CaptureConnection } from "./connection.ts";
import { type Lsn, parseLsn } from "./lsn.ts";

export interface Slot {
  /** It has forgotten the transactions that committed before this. */
  confirmed: Lsn;
  /** The server has removed log that the slot still needed. */
  isInvalid: boolean;
}

interface SlotRow {
  isFit: boolean;
  confirmed: string | null;
  isInvalid: boolean;
  pid: number | null;
  reader: string | null;
}

const RELEASE_WAIT = 20, RELEASE_TRIES = 100;

/**
 * Finds the slot, and sees to it that nobody reads it. A connection with the name `reader` is one that a dead or frozen
 * process has left, and is ended. The server would take a minute to notice.
 */
export async function findSlot(connection: CaptureConnection, name: string, reader: string): Promise<Slot | undefined> {
  for (let tries = 0;; tries++) {
    const [slot] = await connection.query<SlotRow>(`
      SELECT database = current_database() AND plugin = 'pgoutput' AS "isFit", confirmed_flush_lsn AS confirmed,
        coalesce(to_jsonb(s) ->> 'wal_status' = 'lost', false) OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL AS "isInvalid",
        active_pid AS pid, (SELECT application_name FROM pg_stat_activity WHERE pid = active_pid) AS reader
      FROM pg_replication_slots s WHERE slot_name = ${literal(name)}`);
    if (!slot) return undefined;
    if (slot.isFit && slot.pid === null) return { confirmed: parseLsn(slot.confirmed!), isInvalid: slot.isInvalid };
    const isLeftOver = slot.reader === reader || slot.reader === null;
    if (!slot.isFit || !isLeftOver || tries === RELEASE_TRIES) {
      const use = slot.isFit ? `is being read by its process ${slot.pid}` : "is for another database or plugin";
      throw new SoharaError(`${connection.place}: the slot "${name}" ${use}. Each reader needs a \`slot\` of its own`);
    }
    if (slot.reader === reader) await connection.query(`SELECT pg_terminate_backend(${slot.pid})`);
    await sleep(systemClock, RELEASE_WAIT, connection.signal);
  }
}

/** It waits for the transactions that are open, and gives the position from which the slot has every change. */
export function createSlot(replication: CaptureConnection, name: string): Promise<Lsn> {
  return create(replication, `"${name}" LOGICAL pgoutput NOEXPORT_SNAPSHOT`);
}

export async function dropSlot(connection: CaptureConnection, name: string): Promise<void> {
  await connection.query(dropSlotSql(name));
}

export function dropSlotSql(name: string): string {
  return `SELECT pg_drop_replication_slot('${name}')`;
}

/**
 * Begins a transaction that sees just what committed before the position that it gives. Only a new slot tells that
 * position, so a temporary one is made, which ends with the connection.
 */
export async function beginSnapshot(replication: CaptureConnection): Promise<Lsn> {
  await replication.query("BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ");
  const name = `sohara_snapshot_${crypto.randomUUID().slice(0, 8)}`;
  return await create(replication, `${name} TEMPORARY LOGICAL pgoutput USE_SNAPSHOT`);
}

export async function endOfLog(replication: CaptureConnection): Promise<Lsn> {
  return parseLsn((await replication.query<{ xlogpos: string }>("IDENTIFY_SYSTEM"))[0].xlogpos);
}

async function create(replication: CaptureConnection, definition: string): Promise<Lsn> {
  const [slot] = await replication.query<{ consistent_point: string }>(`CREATE_REPLICATION_SLOT ${definition}`);
  return parseLsn(slot.consistent_point);
}
