import type { Arena } from "../bytes/arena.ts";
import { PADDING } from "../bytes/bytes.ts";
import { kernels } from "./built/bytes.ts";
import { allocate, buffer, free, isKernelBuffer, type Pages } from "./pages.ts";

export type Vector = Uint8Array | Int32Array | Uint32Array | Float64Array;

interface VectorType<V> {
  new (buffer: ArrayBufferLike, offset: number, length: number): V;
  BYTES_PER_ELEMENT: number;
}

/** The least that an arena takes from the allocator at a time. */
const RUN_BYTES = 2 ** 18;
const ALIGNMENT = 64;

/** A run that fails or is stopped may leave arenas behind that nothing resets. */
const abandoned = new FinalizationRegistry<Pages[]>((runs) => runs.forEach(free));

/** Each arena has its own handle on the memory. Its arrays refer to that, and so keep the arena from being collected. */
const owners = new WeakMap<ArrayBufferLike, KernelArena>();

/**
 * Arrays in the memory that this thread's kernels work on. A kernel may read and overwrite `PADDING` bytes behind each.
 * They are valid until the arena is reset.
 */
export class KernelArena implements Arena {
  readonly #runs: Pages[] = [];
  #copies?: Map<Vector, Vector>;
  #handle?: ArrayBufferLike;
  #next = 0;
  #end = 0;

  constructor() {
    abandoned.register(this, this.#runs);
  }

  bytes(length: number): Uint8Array {
    return this.#array<Uint8Array>(Uint8Array, length);
  }

  int32(length: number): Int32Array {
    return this.#array<Int32Array>(Int32Array, length);
  }

  uint32(length: number): Uint32Array {
    return this.#array<Uint32Array>(Uint32Array, length);
  }

  float64(length: number): Float64Array {
    return this.#array<Float64Array>(Float64Array, length);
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
    const copy = this.#array(array.constructor as unknown as VectorType<V>, array.length, array.byteOffset % 8);
    copy.set(array);
    return copy;
  }

  /** `import` for an array that never changes, which is copied at most once. */
  importOnce<V extends Vector>(array: V): V {
    if (isInside(array)) return array;
    return (this.#copies ??= new Map()).getOrInsertComputed(array, () => this.import(array)) as V;
  }

  /** Frees all of its arrays. The arena can be used again. */
  reset(): void {
    while (this.#runs.length > 0) free(this.#runs.pop()!);
    this.#next = this.#end = 0;
    this.#copies = undefined;
  }

  #array<V>(Type: VectorType<V>, length: number, skew = 0): V {
    const size = length * Type.BYTES_PER_ELEMENT, address = this.reserve(skew + size) + skew;
    if (!this.#handle || address + size + PADDING > this.#handle.byteLength) {
      owners.set(this.#handle = structuredClone(buffer), this);
    }
    return new Type(this.#handle, address, length);
  }
}

const permanent = new KernelArena();

/** For tables that last as long as the thread. */
export function permanentBytes(length: number): Uint8Array {
  return permanent.bytes(length);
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

/** Gives the array that a kernel makes, in `arena`. If that is the heap, the kernel works in scratch memory. */
export function makeIn<V extends Vector>(arena: Arena, make: (arena: KernelArena) => V): V {
  return arena instanceof KernelArena ? make(arena) : withScratch((scratch) => make(scratch).slice() as V);
}

/** Whether this thread's kernels can reach the array. */
export function isInside(array: ArrayBufferView): boolean {
  return owners.has(array.buffer) || isKernelBuffer(array.buffer);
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
