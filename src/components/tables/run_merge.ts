import { heap } from "../../bytes/arena.ts";
import { ByteWriter, PADDING, viewOf } from "../../bytes/bytes.ts";
import { KEY_AT, KEY_SIZE_AT } from "../../formats/packed/pack.ts";

/** Packed rows in the order of their keys. */
export interface Run {
  length: number;
  /** Fills `target` with the run's bytes from `offset` on. */
  read(offset: number, target: Uint8Array): void;
}

/** The memory that all runs of a merge are read through. */
const READ_BYTES = 8 * 2 ** 20;
const CHUNK_BYTES = 2 ** 20;

/** A buffer over a run that always holds the whole of the row at `at`. */
class RunReader {
  view: DataView;
  at = 0;
  #bytes: Uint8Array;
  #end = 0;
  #offset = 0;

  constructor(readonly run: Run, readonly size: number) {
    this.view = viewOf(this.#bytes = new Uint8Array());
  }

  /** Moves on by `count` bytes and tells whether a row is there. */
  advance(count: number): boolean {
    this.at += count;
    if (this.at + 4 > this.#end) {
      if (this.#offset === this.run.length) return false;
      this.#refill(this.size);
    }
    const rowSize = this.view.getInt32(this.at, true);
    if (this.at + rowSize > this.#end) this.#refill(Math.max(this.size, rowSize));
    return true;
  }

  #refill(size: number): void {
    const kept = this.#bytes.subarray(this.at, this.#end);
    if (this.#bytes.length !== size + PADDING) this.view = viewOf(this.#bytes = new Uint8Array(size + PADDING));
    this.#bytes.set(kept);
    this.at = 0;
    this.#end = Math.min(size, kept.length + this.run.length - this.#offset);
    this.run.read(this.#offset, this.#bytes.subarray(kept.length, this.#end));
    this.#offset += this.#end - kept.length;
  }
}

// A row's code says how its key differs from that of the last row that beat it: the later the first word that
// differs, and the smaller that word, the smaller the code. Two rows coded against the same key are ordered by their
// codes unless those are equal, so most comparisons never touch a key, however long its common prefix.
const SAME = -Infinity, EXHAUSTED = Infinity;
const PER_BYTE = 2 ** 30;
/** A double can't hold a later offset together with a word. */
const LAST_OFFSET = 2 ** 22;

function codeAt(view: DataView, start: number, offset: number): number {
  if (offset >= view.getInt32(start + KEY_SIZE_AT, true)) return SAME;
  return offset >= LAST_OFFSET ? -LAST_OFFSET * PER_BYTE : view.getUint32(start + KEY_AT + offset) - offset * PER_BYTE;
}

/** The offset of the first word in which the keys of two rows differ, or their size. */
function firstDifference(a: DataView, aStart: number, b: DataView, bStart: number, offset: number): number {
  const size = a.getInt32(aStart + KEY_SIZE_AT, true);
  while (offset < size && a.getInt32(aStart + KEY_AT + offset) === b.getInt32(bStart + KEY_AT + offset)) offset += 4;
  return offset;
}

/** A tournament tree over runs, in which each node holds the loser of its match. Of equal keys, the earlier run's wins. */
class LoserTree {
  readonly #cursors: RunReader[];
  readonly #codes: Float64Array;
  /** Node 0 has the winner. Run `i` enters below node `(i + count) >> 1`. */
  readonly #losers: Int32Array;

  constructor(runs: readonly Run[]) {
    const size = Math.min(CHUNK_BYTES, Math.floor(READ_BYTES / runs.length));
    const cursors = this.#cursors = runs.map((run) => new RunReader(run, Math.min(size, run.length)));
    this.#codes = Float64Array.from(cursors, (cursor) => cursor.advance(0) ? codeAt(cursor.view, 0, 0) : EXHAUSTED);
    this.#losers = new Int32Array(runs.length);
    const winnerAt = (node: number): number => {
      if (node >= runs.length) return node - runs.length;
      this.#losers[node] = winnerAt(2 * node);
      return this.#play(node, winnerAt(2 * node + 1));
    };
    this.#losers[0] = winnerAt(1);
  }

  /** Copies rows until `out` has `size` bytes or more, and tells whether any remain. */
  fill(out: ByteWriter, size: number): boolean {
    const cursors = this.#cursors, codes = this.#codes;
    let winner = this.#losers[0];
    while (codes[winner] !== EXHAUSTED && out.at < size) {
      const cursor = cursors[winner], { view, at } = cursor;
      const rowSize = view.getInt32(at, true), start = out.at;
      out.reserve(rowSize);
      const target = out.view;
      for (let i = 0; i < rowSize; i += 16) {
        target.setBigInt64(start + i, view.getBigInt64(at + i, true), true);
        target.setBigInt64(start + i + 8, view.getBigInt64(at + i + 8, true), true);
      }
      out.at += rowSize;
      codes[winner] = cursor.advance(rowSize)
        ? codeAt(cursor.view, cursor.at, firstDifference(cursor.view, cursor.at, target, start, 0))
        : EXHAUSTED;
      if (codes[winner] === SAME) continue;
      for (let node = winner + cursors.length >> 1; node > 0; node >>= 1) winner = this.#play(node, winner);
    }
    this.#losers[0] = winner;
    return codes[winner] !== EXHAUSTED;
  }

  /** Plays a run against the one at a node, leaves the loser there and gives the winner. */
  #play(node: number, run: number): number {
    const other = this.#losers[node], code = this.#codes[run], otherCode = this.#codes[other];
    const loses = code === otherCode ? this.#losesTie(run, other) : code > otherCode;
    // Without a branch, since the processor can't predict the winner.
    const swap = -Number(loses) & (run ^ other);
    this.#losers[node] = other ^ swap;
    return run ^ swap;
  }

  #losesTie(run: number, other: number): boolean {
    const code = this.#codes[run];
    if (code === SAME || code === EXHAUSTED) return run > other;
    const a = this.#cursors[run], b = this.#cursors[other];
    const offset = firstDifference(a.view, a.at, b.view, b.at, -4 * Math.floor(code / (4 * PER_BYTE)));
    const loses = offset >= a.view.getInt32(a.at + KEY_SIZE_AT, true)
      ? run > other
      : a.view.getUint32(a.at + KEY_AT + offset) > b.view.getUint32(b.at + KEY_AT + offset);
    const loser = loses ? a : b;
    this.#codes[loses ? run : other] = codeAt(loser.view, loser.at, offset);
    return loses;
  }
}

/** The rows of all runs in one stable order, in padded chunks, each in memory of its own from `arena`. */
export function* mergeRuns(runs: readonly Run[], chunkBytes = CHUNK_BYTES, arena = () => heap): Generator<Uint8Array> {
  if (runs.length === 0) return;
  const tree = new LoserTree(runs);
  let left = runs.reduce((sum, run) => sum + run.length, 0);
  for (let hasMore = true; hasMore;) {
    const out = new ByteWriter(Math.min(left, chunkBytes + 4096), arena());
    hasMore = tree.fill(out, chunkBytes);
    left -= out.at;
    yield out.written();
  }
}
