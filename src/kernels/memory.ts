import type { Arena } from "../bytes/arena.ts";
import { PADDING } from "../bytes/bytes.ts";
import { kernels } from "./built/bytes.ts";
import { allocate, buffer, free, isKernelBuffer, type Pages } from "./pages.ts";

export type Vector = Uint8Array | Int32Array | Uint32Array | Float64Array;

/** The least that an arena takes from the allocator at a time. */
const RUN_BYTES = 2 ** 18;
const ALIGNMENT = 64;

/** A run that fails or is stopped may leave arenas behind that nothing resets. */
const abandoned = new FinalizationRegistry<Pages[]>((runs) => runs.forEach(free));

/**
 * Arrays in the memory that this thread's kernels work on. A kernel may read and overwrite `PADDING` bytes behind each.
 * They are valid until the arena is reset or collected, so whoever uses them must hold the arena.
 */
export class KernelArena implements Arena {
  readonly #runs: Pages[] = [];
  #next = 0;
  #end = 0;

  constructor() {
    abandoned.register(this, this.#runs);
  }

  bytes(length: number): Uint8Array {
    const address = this.reserve(length);
    return new Uint8Array(buffer, address, length);
  }

  int32(length: number): Int32Array {
    const address = this.reserve(4 * length);
    return new Int32Array(buffer, address, length);
  }

  uint32(length: number): Uint32Array {
    const address = this.reserve(4 * length);
    return new Uint32Array(buffer, address, length);
  }

  float64(length: number): Float64Array {
    const address = this.reserve(8 * length);
    return new Float64Array(buffer, address, length);
  }

  /** The address of `size` bytes that only kernels will touch. */
  reserve(size: number): number {
    const padded = Math.ceil((size + PADDING) / ALIGNMENT) * ALIGNMENT;
    if (padded > this.#end - this.#next) {
      const run = allocate(Math.max(padded, RUN_BYTES));
      this.#runs.push(run);
      if (padded >= RUN_BYTES) return run.start;
      ({ start: this.#next, end: this.#end } = run);
    }
    return (this.#next += padded) - padded;
  }

  /** The array itself if kernels can reach it, and otherwise a copy. */
  import<V extends Vector>(array: V): V {
    if (isInside(array)) return array;
    // V8 copies into shared memory byte by byte, unless both sides are aligned alike.
    const skew = array.byteOffset % 8, address = this.reserve(skew + array.byteLength) + skew;
    const copy = new (array.constructor as new (...view: [ArrayBufferLike, number, number]) => V)(
      buffer,
      address,
      array.length,
    );
    copy.set(array);
    return copy;
  }

  /** Frees all of its arrays. The arena can be used again. */
  reset(): void {
    while (this.#runs.length > 0) free(this.#runs.pop()!);
    this.#next = this.#end = 0;
  }
}

const idleScratch: KernelArena[] = [];

/** Lends an arena to synchronous work. Nothing that it gives may lie in that arena. */
export function withScratch<T>(work: (scratch: KernelArena) => T): T {
  const scratch = idleScratch.pop() ?? new KernelArena();
  try {
    return work(scratch);
  } finally {
    scratch.reset();
    idleScratch.push(scratch);
  }
}

/** Whether this thread's kernels can reach the array. */
export function isInside(array: ArrayBufferView): boolean {
  return isKernelBuffer(array.buffer);
}

export function addressOf(array: ArrayBufferView): number {
  if (!isInside(array)) throw new Error("a kernel was given an array outside of its memory");
  return array.byteOffset;
}

/** A view of bytes that a kernel has pointed out. */
export function bytesAt(address: number, length: number): Uint8Array {
  return new Uint8Array(buffer, address, length);
}

/** `to.set(from)` within kernel memory, where V8's own is several times slower. They must not overlap. */
export function copyInside<V extends Vector>(from: V, to: V): void {
  if (from.length > to.length) throw new RangeError("the copy does not fit");
  kernels.copy(addressOf(from), from.byteLength, addressOf(to));
}

/** Sets every byte of an array in kernel memory. */
export function fillInside(array: Vector, byte: number): void {
  kernels.fill(addressOf(array), array.byteLength, byte);
}
