import { firstRows } from "../data/batch.ts";
import { concat, gather } from "../data/gather.ts";
import type { Delivery } from "./chunks.ts";
import type { Node } from "./node.ts";

/** Several steps fail their records of one batch in turn. This puts those back in input order for the step they share. */
export class FailureOrder {
  readonly #waiting = new Map<Node, Delivery[]>();

  /** Keeps a delivery for `release`, if it is of that kind. */
  holds(delivery: Delivery): boolean {
    const { to } = delivery.edge;
    if (!to.gathersFailures || delivery.isInOrder) return false;
    this.#waiting.set(to, [...this.#waiting.get(to) ?? [], delivery]);
    return true;
  }

  /** All that waits for the node, as one delivery. It is due at each barrier, as those follow each source batch. */
  release(node: Node): Delivery | undefined {
    const deliveries = this.#waiting.get(node);
    if (!deliveries) return undefined;
    this.#waiting.delete(node);
    const all = concat(deliveries.map(({ batch }) => batch));
    const ranks = Array.from(all.rows, (row) => {
      const { line, position } = all.lineage(row);
      return line ?? (Number(position) || 0);
    });
    const order = [...firstRows(all.size)].sort((a, b) => ranks[a] - ranks[b]);
    const batch = gather([all], Int32Array.from(order, (index) => all.rows[index]));
    return { ...deliveries[0], batch, isInOrder: true };
  }
}
