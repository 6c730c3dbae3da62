import type { Batch } from "../../data/batch.ts";

/** Rejoins parts of `whole` that share no row, in the order of `whole`. */
export function union(whole: Batch, parts: readonly Batch[]): Batch {
  if (parts.length === 1) return parts[0];
  const isChosen = whole.arena.bytes(whole.backing.rowCount).fill(0);
  for (const { rows } of parts) for (let i = 0; i < rows.length; i++) isChosen[rows[i]] = 1;
  const { rows } = whole, chosen = whole.arena.int32(rows.length);
  let count = 0;
  for (let i = 0; i < rows.length; i++) {
    chosen[count] = rows[i];
    count += isChosen[rows[i]];
  }
  return whole.select(chosen.subarray(0, count));
}
