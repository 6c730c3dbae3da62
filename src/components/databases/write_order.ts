// Puts the records of a batch into few statements, whose result is that of one statement for each record in order.

import type { Column } from "../../data/column.ts";
import { toText } from "../../data/json_write.ts";

export interface Operation {
  row: number;
  /** Records of one kind can share a statement. No kind has both deletes and others. */
  kind: string;
  isDelete: boolean;
  /** From `keyText`. */
  key: string;
}

export interface Ordering {
  /** Records with different keys may change places. */
  mayReorder: boolean;
  /** A statement may have a key twice. */
  mayRepeat: boolean;
}

export interface Group {
  kind: string;
  isDelete: boolean;
  /** Ascending. */
  rows: number[];
}

export function keyText(columns: readonly Column[], row: number): string {
  return columns.length === 1
    ? toText(columns[0].value(row))
    : columns.map((column) => toText(column.value(row)).replaceAll("\0", "\0\x01")).join("\0\0");
}

/** Leaves out what a later delete undoes. */
export function withoutUndone(operations: readonly Operation[]): Operation[] {
  const lastDeletes = new Map<string, number>();
  for (const { row, isDelete, key } of operations) if (isDelete) lastDeletes.set(key, row);
  return operations.filter(({ row, key }) => row >= (lastDeletes.get(key) ?? 0));
}

/**
 * Each record joins the first round of statements that comes after the earlier records with its key. If the database
 * refuses the new order, as for a unique value that passes from one row to another, bisection restores the old one.
 */
export function inGroups(operations: readonly Operation[], { mayReorder, mayRepeat }: Ordering): Group[] {
  const rounds: Map<string, Group>[] = [], latest = new Map<string, { round: number; operation: Operation }>();
  let lastRound = 0, lastKind = operations[0]?.kind;
  for (const operation of operations) {
    const { row, kind, isDelete, key } = operation, loose = looseKey(key), earlier = latest.get(loose);
    const canJoin = mayRepeat && earlier?.operation.kind === kind && earlier.operation.key === key;
    let round = earlier ? earlier.round + Number(!canJoin) : 0;
    if (!mayReorder) round = Math.max(round, lastRound + Number(kind !== lastKind));
    latest.set(loose, { round, operation });
    (rounds[round] ??= new Map()).getOrInsertComputed(kind, () => ({ kind, isDelete, rows: [] })).rows.push(row);
    [lastRound, lastKind] = [round, kind];
  }
  // Deletes go first, since they make room for unique values.
  return rounds.flatMap((round) => [...round.values()].sort((a, b) => Number(b.isDelete) - Number(a.isDelete)));
}

/**
 * The same for keys that a type or a collation may take for one: `7` and `07`, `é` and `E `, or two spellings of a
 * time. To take too many for one only costs statements.
 */
function looseKey(key: string): string {
  if (/^[1-9]\d*$/.test(key)) return key;
  return key.split("\0\0").map((part) => {
    if (/^\s*[+-]?\d*\.?\d+(e[+-]?\d+)?\s*$/i.test(part)) return /[.e]/i.test(part) ? Number(part) : BigInt(part);
    if (/^\d{4}-\d\d-\d\d/.test(part)) {
      const time = Date.parse(/:\d\d(\.\d+)?$/.test(part) && !/[+-]\d\d:\d\d$/.test(part) ? `${part}Z` : part);
      if (!Number.isNaN(time)) return time;
    }
    return part.normalize("NFKD").toUpperCase().replace(/[^\p{L}\p{N}]+/gu, "");
  }).join();
}
