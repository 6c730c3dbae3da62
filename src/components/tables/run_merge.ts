import { type Arena, heap } from "../../bytes/arena.ts";
import { ByteWriter, PADDING, viewOf } from "../../bytes/bytes.ts";
import { KEY_AT, KEY_SIZE_AT } from "../../formats/packed/pack.ts";
import { kernels } from "../../kernels/built/merge_runs.ts";
import { addressOf, isInside, KernelArena, withScratch } from "../../kernels/memory.ts";

/** Packed rows in the order of their keys. */
export interface Run {
  length: number;
  /** Fills `target` with the run's bytes from `offset` on. */
  read(offset: number, target: Uint8Array): void;
}

/** The memory that all runs of a merge are read through. */
const READ_BYTES = 16 * 2 ** 20;
const CHUNK_BYTES = 2 ** 20, BUFFER_BYTES = 2 ** 17;

/** The words of a run in assembly/merge_runs.ts. The tree has as many again. */
const AT = 0, END = 1, IS_LAST = 2, WORDS = 4;

/** A buffer over a run that always holds the key of the run's next row. */
class RunReader {
  #bytes: Uint8Array;
  /** Where the buffer begins in the run. */
  #offset = 0;

  constructor(readonly run: Run, readonly words: Uint32Array, size: number, readonly arena: KernelArena) {
    this.#bytes = arena.bytes(Math.min(Math.max(size, KEY_AT), run.length));
    this.#fill(0);
  }

  get rowSize(): number {
    return viewOf(this.#bytes).getUint32(this.#at, true);
  }

  /** Reads on, so that the buffer begins with the next row. It tells whether that has changed anything. */
  refill(): boolean {
    if (this.#at === 0 || this.words[IS_LAST]) return false;
    this.#fill(this.#offset + this.#at);
    return true;
  }

  /** Passes over the next row, which may be larger than the buffer. It gives the address of a copy of its key. */
  takeRow(out: ByteWriter, scratch: KernelArena): number {
    const { rowSize } = this,
      offset = this.#offset + this.#at,
      keySize = viewOf(this.#bytes).getUint32(this.#at + KEY_SIZE_AT, true);
    const key = scratch.bytes(KEY_AT + keySize);
    key.set(this.#bytes.subarray(this.#at, this.#at + key.length));
    out.reserve(rowSize);
    this.run.read(offset, out.bytes.subarray(out.at, out.at += rowSize));
    this.#fill(offset + rowSize);
    return addressOf(key);
  }

  get #at(): number {
    return this.words[AT] - this.#bytes.byteOffset;
  }

  #fill(offset: number): void {
    const length = Math.min(this.#bytes.length, this.run.length - offset), address = this.#bytes.byteOffset;
    this.run.read(this.#offset = offset, this.#bytes.subarray(0, length));
    this.words[AT] = address;
    this.words[END] = address + length;
    this.words[IS_LAST] = Number(offset + length === this.run.length);
    const needed = length === 0 ? 0 : KEY_AT + viewOf(this.#bytes).getUint32(KEY_SIZE_AT, true);
    if (needed <= length) return;
    this.#bytes = this.arena.bytes(Math.max(needed, 2 * length));
    this.#fill(offset);
  }
}

class RunMerger {
  readonly #arena = new KernelArena();
  readonly #readers: RunReader[];
  readonly #tree: number;
  /** For rows on their way to memory that the kernels don't reach. */
  #buffer?: Uint8Array;

  constructor(runs: readonly Run[], readBytes: number) {
    const size = Math.min(CHUNK_BYTES, Math.floor(readBytes / runs.length)),
      words = this.#arena.uint32(2 * WORDS * runs.length);
    this.#readers = runs.map((run, i) => new RunReader(run, words.subarray(WORDS * i), size, this.#arena));
    kernels.build(this.#tree = addressOf(words), runs.length);
  }

  /** Adds rows for as long as they fit into `size` bytes, and at least one. It tells whether any remain. */
  fill(out: ByteWriter, size: number): boolean {
    const count = this.#readers.length;
    while (true) {
      const copied = this.#copyWinners(out, size - out.at), reader = this.#readers[kernels.winner(this.#tree, count)];
      if (!reader || (out.at > 0 && out.at + reader.rowSize > size)) return !!reader;
      if (copied > 0 || reader.refill()) continue;
      withScratch((scratch) => kernels.advance(this.#tree, count, reader.takeRow(out, scratch)));
    }
  }

  close(): void {
    this.#arena.reset();
  }

  #copyWinners(out: ByteWriter, room: number): number {
    if (room <= 0) return 0;
    const target = isInside(out.bytes) ? out.bytes.subarray(out.at) : this.#buffer ??= this.#arena.bytes(BUFFER_BYTES);
    const most = Math.min(room, target.length - PADDING);
    const size = kernels.copyWinners(this.#tree, this.#readers.length, addressOf(target), most);
    if (target === this.#buffer) out.append(target.subarray(0, size));
    else out.at += size;
    return size;
  }
}

/** The rows of all runs in one stable order, in padded chunks, each in memory of its own from `arena`. */
export function* mergeRuns(
  runs: readonly Run[],
  chunkBytes = CHUNK_BYTES,
  arena = (): Arena => heap,
  readBytes = READ_BYTES,
): Generator<Uint8Array> {
  if (runs.length === 0) return;
  const merger = new RunMerger(runs, readBytes);
  try {
    let left = runs.reduce((sum, run) => sum + run.length, 0);
    for (let hasMore = true; hasMore;) {
      const size = Math.min(left, chunkBytes), out = new ByteWriter(size, arena());
      hasMore = merger.fill(out, size);
      left -= out.at;
      yield out.written();
    }
  } finally {
    merger.close();
  }
}
