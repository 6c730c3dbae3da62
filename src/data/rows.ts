let counting = new Int32Array(0);

/** The rows 0 to `count - 1`. The array is shared and must not be written to. */
export function firstRows(count: number): Int32Array {
  if (count > counting.length) {
    counting = new Int32Array(2 * count);
    for (let row = 0; row < counting.length; row++) counting[row] = row;
  }
  return counting.subarray(0, count);
}
