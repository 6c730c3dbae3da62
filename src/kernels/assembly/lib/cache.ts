// While the input streams through the processor's cache, it pushes out the tables that each block is looked up in. Reading
// a table from start to end brings it back several times as fast as the random reads of a block would.

const LINE_BYTES: usize = 64;

/** Whether reading so many bytes in order costs less than `count` cache misses. */
export function isWorthWarming(length: usize, count: u32): bool {
  return length / LINE_BYTES < 2 * count;
}

/** The caller stores the result, or the reads would be optimised away. */
export function warm(start: usize, length: usize): u32 {
  let sum: u32 = 0;
  for (let at: usize = 0; at < length; at += LINE_BYTES) sum += load<u32>(start + at);
  return sum;
}
