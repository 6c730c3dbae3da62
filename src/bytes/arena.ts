/** Where the typed arrays of a batch come from. Their contents start out undefined. */
export interface Arena {
  bytes(length: number): Uint8Array;
  int32(length: number): Int32Array;
  float64(length: number): Float64Array;
}

/** Memory that lives for as long as anything refers to it. */
export const heap: Arena = {
  bytes: (length) => new Uint8Array(length),
  int32: (length) => new Int32Array(length),
  float64: (length) => new Float64Array(length),
};

/**
 * Memory that is used again after `reset`. It spares a block the page faults and garbage collection of fresh arrays,
 * and suits only work in which nothing outlives the block.
 */
export class ReusedArena implements Arena {
  #buffer: ArrayBufferLike = new ArrayBuffer(0);
  #used = 0;

  bytes(length: number): Uint8Array {
    const offset = this.#claim(length);
    return new Uint8Array(this.#buffer, offset, length);
  }

  int32(length: number): Int32Array {
    const offset = this.#claim(length * 4);
    return new Int32Array(this.#buffer, offset, length);
  }

  float64(length: number): Float64Array {
    const offset = this.#claim(length * 8);
    return new Float64Array(this.#buffer, offset, length);
  }

  reset(): void {
    this.#used = 0;
  }

  #claim(size: number): number {
    if (this.#used + size >= this.#buffer.byteLength) {
      // Arrays handed out earlier keep the old buffer alive. Untouched pages cost nothing, so grow generously.
      this.#buffer = new ArrayBuffer(Math.max(8 * 2 ** 20, 2 * (this.#buffer.byteLength + size)));
      this.#used = 0;
    }
    const offset = this.#used;
    this.#used += Math.ceil(size / 64) * 64;
    return offset;
  }
}

/** A copy of the array with room for twice `length`. */
export function enlarged(array: Int32Array, length: number, arena: Arena): Int32Array {
  const larger = arena.int32(2 * length);
  larger.set(array);
  return larger;
}
