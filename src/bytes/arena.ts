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

/** A copy of the array with room for twice `length`. */
export function enlarged(array: Int32Array, length: number, arena: Arena): Int32Array {
  const larger = arena.int32(2 * length);
  larger.set(array);
  return larger;
}
