// Merges runs of packed rows through a tournament tree, in which each node holds the loser of its match. Of equal keys, the
// earlier run's wins. Node 0 has the winner, and run `i` enters below node `(i + count) >> 1`.
//
// A row's code says how its key differs from that of the last row that beat it: the later the first word that differs, and
// the smaller that word, the smaller the code. Two rows coded against the same key are ordered by their codes unless those
// are equal, so most comparisons never touch a key, however long its common prefix.
import { warm } from "./lib/cache";
import { copyRow, KEY_AT, KEY_SIZE_AT } from "./lib/packed";
import { maskOf } from "./lib/vectors";

const SAME: u64 = 0, EXHAUSTED: u64 = <u64> -1, FIRST_OFFSET: u32 = 0x7fffffff;

/**
 * The words of a run: where its row is, where its buffer ends, whether that is the end of the run, and a spare. A node is the
 * code of a run's row, and the address of the run.
 */
const AT: usize = 0, END: usize = 4, IS_LAST: usize = 8, UNUSED: usize = 12, RUN: usize = 8, ITEM_BYTES: usize = 16;

/** The processor can't read ahead in hundreds of runs, so a run's bytes are brought into the cache this many at a time. */
const AHEAD_BYTES: u32 = 1024;

function wordAt(row: usize, offset: u32): u32 {
  const word = load<u32>(row + offset, KEY_AT);
  return rotl<u32>(word & 0xff00ff00, 8) | rotr<u32>(word & 0x00ff00ff, 8);
}

function codeAt(row: usize, offset: u32): u64 {
  return offset >= load<u32>(row, KEY_SIZE_AT) ? SAME : <u64> (FIRST_OFFSET - offset) << 32 | <u64> wordAt(row, offset);
}

/** The offset of the first word from `offset` on in which the keys of two rows differ. It may be beyond them if none does. */
function firstDifference(a: usize, b: usize, offset: u32): u32 {
  for (const size = load<u32>(a, KEY_SIZE_AT); offset < size; offset += 16) {
    const differing = maskOf(v128.load(a + offset, KEY_AT), v128.load(b + offset, KEY_AT)) ^ 0xffff;
    if (differing) return offset + (ctz(differing) & ~3);
  }
  return offset;
}

/** Plays a run against the one at a node with the same code. It leaves the loser there, coded anew, and gives the winner. */
function playTie(node: usize, run: usize, code: u64): usize {
  const other = <usize> load<u32>(node, RUN);
  let loser = max(run, other);
  if (code != SAME && code != EXHAUSTED) {
    const a = <usize> load<u32>(run, AT), b = <usize> load<u32>(other, AT);
    const offset = firstDifference(a, b, FIRST_OFFSET - <u32> (code >> 32));
    if (offset < load<u32>(a, KEY_SIZE_AT)) loser = select(run, other, wordAt(a, offset) > wordAt(b, offset));
    store<u64>(node, codeAt(load<u32>(loser, AT), offset));
  }
  store<u32>(node, loser, RUN);
  return run ^ other ^ loser;
}

/** Plays a run up the tree. While the tree is being built, it stops at the first node that has no run yet. */
function play(runs: usize, count: u32, run: usize, code: u64, isBuilding: bool): void {
  const nodes = runs + count * ITEM_BYTES;
  let index = (<u32> (run - runs) / ITEM_BYTES + count) >> 1;
  for (; index > 0; index >>= 1) {
    const node = nodes + index * ITEM_BYTES, otherCode = load<u64>(node), other = <usize> load<u32>(node, RUN);
    if (isBuilding && !other) break;
    if (code == otherCode) run = playTie(node, run, code);
    else {
      // Without a branch, since the processor can't predict the winner.
      const loses = -<i64> (code > otherCode),
        runSwap = (run ^ other) & <usize> loses,
        codeSwap = (code ^ otherCode) & loses;
      store<u64>(node, otherCode ^ codeSwap);
      store<u32>(node, other ^ runSwap, RUN);
      run ^= runSwap;
      code ^= codeSwap;
    }
  }
  store<u64>(nodes + index * ITEM_BYTES, code);
  store<u32>(nodes + index * ITEM_BYTES, run, RUN);
}

/** `runs` has room behind them for as many nodes. Each run's buffer holds the key of its first row, if it has one. */
export function build(runs: usize, count: u32): void {
  const nodes = runs + count * ITEM_BYTES;
  for (let i: u32 = 0; i < count; i++) store<u32>(nodes + i * ITEM_BYTES, 0, RUN);
  for (let run = runs; run < nodes; run += ITEM_BYTES) {
    const row = <usize> load<u32>(run, AT);
    play(runs, count, run, row == load<u32>(run, END) ? EXHAUSTED : codeAt(row, 0), true);
  }
}

/** The index of the run whose row comes next, or -1 if there is none. */
export function winner(runs: usize, count: u32): i32 {
  const root = runs + count * ITEM_BYTES;
  return load<u64>(root) == EXHAUSTED ? -1 : <i32> ((load<u32>(root, RUN) - runs) / ITEM_BYTES);
}

function replace(runs: usize, count: u32, run: usize, previous: usize): void {
  const row = <usize> load<u32>(run, AT);
  const code = row == load<u32>(run, END) ? EXHAUSTED : codeAt(row, firstDifference(row, previous, 0));
  if (code != SAME) play(runs, count, run, code, false);
}

/** The winner's row has been taken, and lies at `previous`. Its buffer holds the key of its next row, if it has one. */
export function advance(runs: usize, count: u32, previous: usize): void {
  replace(runs, count, load<u32>(runs + count * ITEM_BYTES, RUN), previous);
}

/**
 * Copies the winning rows to `out`, and gives their size. It stops before a row that would exceed `room`, or whose run lacks
 * a part of it or the key behind it in its buffer.
 */
export function copyWinners(runs: usize, count: u32, out: usize, room: u32): u32 {
  const root = runs + count * ITEM_BYTES;
  let size: u32 = 0;
  while (load<u64>(root) != EXHAUSTED) {
    const run = <usize> load<u32>(root, RUN), row = <usize> load<u32>(run, AT), length = load<u32>(row);
    const held = load<u32>(run, END) - <u32> row;
    if (length > room - size) break;
    if (
      !load<u32>(run, IS_LAST) &&
      (length + KEY_AT > held || length + KEY_AT + load<u32>(row + length, KEY_SIZE_AT) > held)
    ) break;
    if ((row ^ row + length) >= AHEAD_BYTES && held > 3 * AHEAD_BYTES) {
      store<u32>(run, warm((row | AHEAD_BYTES - 1) + 1 + AHEAD_BYTES / 4, AHEAD_BYTES), UNUSED);
    }
    copyRow(row, length, out + size);
    size += length;
    store<u32>(run, row + length, AT);
    replace(runs, count, run, row);
  }
  return size;
}
