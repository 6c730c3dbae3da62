// A quantile for every record, as a `window` needs them.

import type { Arena } from "../../bytes/arena.ts";
import { between, placeAmong, positionOf, quantileOfSorted } from "./order_statistics.ts";
import type { Frames } from "./reducer.ts";

/** A binary heap with the least number on top. */
class Heap {
  readonly items: number[] = [];

  push(number: number): void {
    const { items } = this;
    let at = items.length;
    for (; at > 0 && items[at - 1 >> 1] > number; at = at - 1 >> 1) items[at] = items[at - 1 >> 1];
    items[at] = number;
  }

  pop(): number {
    const { items } = this, top = items[0], last = items.pop()!, { length } = items;
    let at = 0;
    for (let child = 1; child < length; at = child, child = 2 * at + 1) {
      if (child + 1 < length && items[child + 1] < items[child]) child++;
      if (items[child] >= last) break;
      items[at] = items[child];
    }
    if (length > 0) items[at] = last;
    return top;
  }
}

/** The quantile of ever more values. One heap has those up to its position, negated, and another has the rest. */
export class RunningQuantile {
  readonly #lower = new Heap();
  readonly #upper = new Heap();

  constructor(readonly q: number) {}

  get count(): number {
    return this.#lower.items.length + this.#upper.items.length;
  }

  add(number: number): void {
    if (number < -this.#lower.items[0]) this.#lower.push(-number);
    else this.#upper.push(number);
  }

  /** There must be a value. */
  result(): number {
    const lower = this.#lower, upper = this.#upper;
    const position = positionOf(this.q, this.count), rank = Math.floor(position);
    while (lower.items.length > rank + 1) upper.push(-lower.pop());
    while (lower.items.length < rank + 1) lower.push(-upper.pop());
    return between(-lower.items[0], upper.items[0] ?? 0, position - rank);
  }
}

/** A frame that lies more than this many values past the one before is sorted afresh. */
const MOST_CHANGES = 64;

/** It keeps the values of one frame in order, and slides that frame along. */
export function movingQuantiles(
  { starts, ends }: Frames,
  numbers: Float64Array,
  q: number,
  arena: Arena,
): Float64Array {
  const isEnd = arena.bytes(numbers.length).fill(0), byEnd = arena.float64(numbers.length);
  for (let i = 0; i < ends.length; i++) isEnd[ends[i]] = 1;
  const sorted = new Float64Array(numbers.length);
  for (let end = 0, first = 0, next = 0, count = 0; end < numbers.length; end++) {
    if (!isEnd[end]) continue;
    if (starts[end] >= next || starts[end] - first + end - next > MOST_CHANGES) {
      for (count = 0, next = first = starts[end]; next <= end; next++) {
        if (numbers[next] === numbers[next]) sorted[count++] = numbers[next];
      }
      if (count > 1) sorted.subarray(0, count).sort();
    }
    for (; first < starts[end]; first++) count = remove(sorted, count, numbers[first]);
    for (; next <= end; next++) count = insert(sorted, count, numbers[next]);
    byEnd[end] = quantileOfSorted(sorted, count, q);
  }
  const results = arena.float64(ends.length);
  for (let i = 0; i < ends.length; i++) results[i] = byEnd[ends[i]];
  return results;
}

/** From this many values on, a native move repays the call. */
const LONG_MOVE = 32;

/** Both pass over NaN, and give the new count. */
function insert(sorted: Float64Array, count: number, number: number): number {
  if (number !== number) return count;
  const place = placeAmong(sorted, count, number);
  if (count - place >= LONG_MOVE) sorted.copyWithin(place + 1, place, count);
  else for (let at = count; at > place; at--) sorted[at] = sorted[at - 1];
  sorted[place] = number;
  return count + 1;
}

function remove(sorted: Float64Array, count: number, number: number): number {
  if (number !== number) return count;
  const place = placeAmong(sorted, count, number);
  if (count - place >= LONG_MOVE) sorted.copyWithin(place, place + 1, count);
  else for (let at = place + 1; at < count; at++) sorted[at - 1] = sorted[at];
  return count - 1;
}
