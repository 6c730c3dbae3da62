// Behind a pooler such as PgBouncer, each transaction may get another session, which other clients use too. Nothing is
// prepared there, and settings are made for one transaction at a time.

import type postgres from "postgres";

export interface Pooling {
  /** The statement with which each transaction must begin. */
  setUp: string;
  /** It only fixes how values are spelt, and has none of the user's settings. */
  isOnlySpelling: boolean;
}

/** A query, or a batch of them, whose declared type leaves this method out. */
interface Cancellable {
  signal(signal?: AbortSignal): Promise<unknown>;
}

/** How the server refuses a statement that can't follow another in a transaction, such as `VACUUM`. */
const MUST_RUN_ALONE = /^(25001|2D000)$/;

/** Sends a query together with the set-up, so that they share a transaction and cost no further round trip. */
export async function afterSetUp<Q extends Cancellable>(
  sql: postgres.ISql,
  { setUp, isOnlySpelling }: Pooling,
  pending: () => Q,
  signal?: AbortSignal,
): Promise<Awaited<Q>> {
  try {
    const batch = sql.batch(
      [sql.unsafe(setUp, [], { simple: false }).raw(), pending()] as never,
    ) as never as Cancellable;
    return (await batch.signal(signal) as Awaited<Q>[])[1];
  } catch (error) {
    if (!isOnlySpelling || !MUST_RUN_ALONE.test((error as postgres.PostgresError).code)) throw error;
    return await pending().signal(signal) as Awaited<Q>;
  }
}

/** Runs a cursor in a transaction. Like one outside of any, it commits also if its reader leaves early. */
export async function* inTransaction<T>(
  sql: postgres.Sql,
  { setUp }: Pooling,
  cursor: (sql: postgres.ISql) => AsyncGenerator<T, void>,
): AsyncGenerator<T, void> {
  const reserved = await sql.reserve();
  let commit: Promise<unknown> | undefined;
  try {
    await reserved.unsafe(`BEGIN; ${setUp}`);
    yield* cursor(reserved);
    await (commit = reserved.unsafe("COMMIT"));
  } finally {
    // A reader that has left does not wait for the chunk that is being fetched.
    (commit ?? reserved.unsafe("COMMIT")).catch(() => {}).finally(() => reserved.release());
  }
}
