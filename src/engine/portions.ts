import { heap } from "../bytes/arena.ts";
import { Batch } from "../data/batch.ts";
import { ByteWriter } from "../bytes/bytes.ts";
import type { Node } from "./node.ts";

const PORTION_BYTES = 8 * 2 ** 20, SAMPLES = 16;

/**
 * The copies that a `split` makes share their values, so a small batch can stand for gigabytes. This gives how many
 * of its rows a step that writes them out may take at once, judged by what is left of them when they reach it.
 */
export function portionSize(node: Node, batch: Batch): number {
  if (!node.writesCopies) return batch.size;
  const sample = new ByteWriter();
  let largest = 1;
  for (let index = 0; index < batch.size; index += Math.ceil(batch.size / SAMPLES)) {
    const row = batch.rows[index];
    sample.at = 0;
    for (const name of batch.shape(row).names) batch.column(name).writeJson(row, sample, false);
    largest = Math.max(largest, sample.at);
  }
  return Math.ceil(PORTION_BYTES / largest);
}

/** Each has memory of its own, since the batch's arena is freed only at the next barrier. */
export function* portionsOf(batch: Batch, size: number): Generator<Batch> {
  if (size >= batch.size) return yield batch;
  const backing = { ...batch.backing, arena: heap, column: (name: string) => batch.column(name) };
  for (let at = 0; at < batch.size; at += size) yield new Batch(backing, batch.rows.subarray(at, at + size));
}
