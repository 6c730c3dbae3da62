import { PADDING } from "../../bytes/bytes.ts";
import type { Layout } from "./group_table.ts";
import { quantileOfSorted, sortByInsertion } from "./order_statistics.ts";
import { Quantile } from "./quantile.ts";
import { compress, estimate, interleave, MOST_CENTROIDS } from "./t_digest.ts";

/** When a group has listed this many values, they go into its digest. */
const MOST_LISTED = 1024;

const digestCopy = new Float64Array(2 * MOST_CENTROIDS);
const merged = new Float64Array(2 * (MOST_CENTROIDS + MOST_LISTED) + PADDING), mergedView = new DataView(merged.buffer);

/** It lists values as `Quantile` does, and is exact until the list is full. A group's third cell holds its t-digest. */
export class ApproximateQuantile extends Quantile {
  static override readonly layout: Layout = { numbers: 0, cells: 3 };

  protected override take(id: number, number: number): void {
    if (this.countOf(id) === MOST_LISTED) {
      this.cellsAt(2).set(id, mergedView, 0, compress(this.#withDigest(id, this.#listed(id).sort())).byteLength);
      this.values.clear(id);
    }
    super.take(id, number);
  }

  protected override takeAll(ids: Int32Array, numbers: Float64Array): void {
    for (let index = 0; index < ids.length; index++) {
      if (numbers[index] === numbers[index]) this.take(ids[index], numbers[index]);
    }
  }

  protected override resultOf(id: number): number {
    if (this.cellsAt(2).length(id) === 0) return super.resultOf(id);
    return estimate(this.#withDigest(id, this.#listed(id).sort()), this.parameter);
  }

  /** It keeps the list in order, so that only the last value must find its place. */
  protected override runningResultOf(id: number): number {
    const listed = this.#listed(id);
    sortByInsertion(listed, 0, listed.length);
    this.values.writeDoubles(id, listed);
    if (this.cellsAt(2).length(id) === 0) return quantileOfSorted(listed, listed.length, this.parameter);
    return estimate(this.#withDigest(id, listed), this.parameter);
  }

  #listed(id: number): Float64Array {
    return this.copyOf(id).subarray(0, this.countOf(id));
  }

  #withDigest(id: number, sorted: Float64Array): Float64Array {
    const digests = this.cellsAt(2);
    digests.readDoubles(id, digestCopy);
    return interleave(digestCopy.subarray(0, digests.length(id) / 8), sorted, merged);
  }
}
