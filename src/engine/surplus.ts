// Steps work on whole batches, so they also meet the rows that lie behind a `limit`. What goes wrong with those must
// have no effect, or a run would depend on the size of its batches.

import type { Batch } from "../data/batch.ts";
import type { Lineage } from "../data/lineage.ts";
import type { Node } from "./node.ts";

/** Knows, for each batch in a stage, the last row that each step directly before a `limit` has use for. */
export class Surplus {
  readonly #lastWanted = new WeakMap<Lineage, Map<Node, number>>();
  readonly #leadsToLimit = new Map<Node, boolean>();

  /** Whether all that a source or a mapper emits goes to limits, directly or through the mappers of its stage. */
  leadsToLimit(node: Node): boolean {
    return this.#leadsToLimit.getOrInsertComputed(node, () => {
      const next = followersOf(node), isFused = (to: Node) => !!to.mapper && to.stage === node.stage;
      // A sink writes every record, whatever follows it.
      if (!node.mapper && node.step.kind !== "source") return false;
      return node.context.mostWanted < Infinity ||
        (next.length > 0 && next.every((to) => isFused(to) && this.leadsToLimit(to)));
    });
  }

  /** Takes note of a batch that the step is about to emit. */
  note(node: Node, { rows, lineage }: Batch): void {
    const room = node.context.mostWanted - node.counts.emitted;
    if (room > rows.length) return;
    this.#lastWanted.getOrInsertComputed(lineage, () => new Map()).set(node, room > 0 ? rows[room - 1] : -1);
  }

  /** Forgets the step's failures behind the last row that is wanted of it. `lineage` is that of a source's batch. */
  dropFailures(node: Node, lineage?: Lineage): void {
    if (node.failures.length === 0 || !this.leadsToLimit(node)) return;
    const count = node.failures.length;
    node.failures = node.failures.filter((failure) =>
      "batch" in failure
        ? failure.row <= this.#last(node, failure.batch.lineage)
        : !lineage || failure.beforeRow <= this.#last(node, lineage)
    );
    node.filtered(count - node.failures.length);
  }

  #last(node: Node, lineage: Lineage): number {
    if (node.context.mostWanted < Infinity) return this.#lastWanted.get(lineage)?.get(node) ?? Infinity;
    return Math.max(...followersOf(node).map((to) => this.#last(to, lineage)));
  }
}

function followersOf({ outputs }: Node): Node[] {
  return outputs.filter(({ role }) => role !== "error").map(({ to }) => to);
}
