// Tells a source which batches the steps behind it drop unread. It follows what `Router.intake` and `Router.admit` do
// with a batch, and anything there that may read a value counts as a need for it.

import type { Batch } from "../data/batch.ts";
import type { Edge, Node } from "./node.ts";

export function needsValues(source: Node, batch: Batch): boolean {
  if (source.instance.conform) return true;
  const verdict = source.when ? source.when.verdict(batch) : true;
  if (verdict !== true) return verdict === undefined;
  return !!source.watcher || source.outputs.some((edge) => edge.role !== "error" && !dropsUnread(edge, batch));
}

function dropsUnread({ role, when, to }: Edge, batch: Batch): boolean {
  // A gate or an operator's backlog may store the records before any condition is tested.
  if (role !== "main" || !to.mapper || to.gate || to.watcher) return false;
  for (const condition of [when, to.when]) {
    const verdict = condition ? condition.verdict(batch) : true;
    if (verdict !== true) return verdict === false;
  }
  return !to.instance.conform && !!to.mapper.dropsUnread?.(batch);
}
