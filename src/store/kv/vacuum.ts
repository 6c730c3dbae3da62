import { unlessMissing } from "../../util/paths.ts";
import { FILES } from "./folder.ts";

// SQLite reuses the pages of deleted rows but never gives them back, and Deno KV has no way to ask it to. So a second
// connection runs VACUUM. That is one transaction, so a crash leaves the database as it was or as it became, and the
// connections of other processes carry on.

/** Less than this is not worth giving back. */
const LEAST_WASTE = 8 * 2 ** 20;
/** A vacuum copies all that is in use while every process waits, which must not take more than a few seconds. */
const MOST_IN_USE = 256 * 2 ** 20;
/** How long to wait for the reads that other processes make without the folder lock. */
const BUSY_TIMEOUT = 1000;

/**
 * Shrinks the database's files if at least half of the database is unused, so the copying never costs more than the
 * deleting did. Call it while holding the folder lock.
 */
export async function vacuumIfWasteful(folder: string): Promise<void> {
  const path = `${Deno.realPathSync(folder)}/${FILES.database}`;
  const sizeOf = (file: string) => unlessMissing(() => Deno.statSync(file).size) ?? 0;
  const logBytes = sizeOf(`${path}-wal`);
  if (Math.max(sizeOf(path), logBytes) < LEAST_WASTE) return;
  const { DatabaseSync } = await import("node:sqlite");
  using database = new DatabaseSync(path);
  database.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT}`);
  const { total, free } = database.prepare(
    "SELECT page_count * page_size AS total, freelist_count * page_size AS free " +
      "FROM pragma_page_count, pragma_freelist_count, pragma_page_size",
  ).get() as { total: number; free: number };
  const inUse = total - free, isWasteful = free >= Math.max(LEAST_WASTE, inUse) && inUse <= MOST_IN_USE;
  if (isWasteful) database.exec("VACUUM");
  // The files shrink only once the write-ahead log has been copied back, which a crash may have kept from happening.
  if (isWasteful || sizeOf(path) + logBytes - total >= LEAST_WASTE) database.exec("PRAGMA wal_checkpoint(TRUNCATE)");
}
