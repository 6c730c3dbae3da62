import { DatabaseError } from "../errors.ts";
import { tokensOf } from "../statement.ts";
import { postgres } from "./dialect.ts";
import type { Driver } from "./driver.ts";

/** A server that takes more milliseconds than this to roll back loses its connection, which does the same. */
const ROLLBACK_WAIT = 5000;

/** In PostgreSQL, only the words of a statement decide this, as no procedure can leave a transaction open. */
export function transactionControlOf(sql: string): "begin" | "end" | undefined {
  if (!/\b(begin|start|commit|end|rollback|abort|prepare)\b/i.test(sql)) return undefined;
  const words = tokensOf(sql, postgres).slice(0, 5).map(([token]) => token.toLowerCase()).join(" ");
  if (/^(begin|start)\b/.test(words)) return "begin";
  const ends = /^(commit|end|rollback|abort|prepare transaction)\b/.test(words) && !/ (to|and chain)\b/.test(words);
  return ends ? "end" : undefined;
}

/** A transaction that a user's statement has begun. */
export class UserTransaction {
  constructor(readonly driver: Driver, readonly place: string) {}

  /** What to fail with if its connection is gone, since the rest of it would commit on a new one. */
  get loss(): DatabaseError | undefined {
    if (!this.driver.isClosed) return undefined;
    return new DatabaseError(`${this.place}: the connection was lost in a transaction`, "outage");
  }

  async rollBack(): Promise<void> {
    const { driver } = this, close = () => driver.close(0), timer = setTimeout(close, ROLLBACK_WAIT);
    if (!driver.isClosed) await driver.sql.unsafe("ROLLBACK").catch(close);
    clearTimeout(timer);
  }
}
