import type { Batch } from "../../data/batch.ts";
import type { StepContext } from "../../contracts/context.ts";
import { sha256 } from "../../util/hash.ts";
import { toJson } from "../../data/json_write.ts";
import { recordId } from "../../data/lineage.ts";
import type { PlanEdge, PlanStep } from "../../contracts/plan.ts";

/**
 * Gives an idempotency key, as a UUID, for each record that comes from the step `from`. It is derived from the record's
 * origin and not from its contents, so a `now()` on the way does not change it.
 */
export function deliveryIds(batch: Batch, from: string, context: StepContext): (row: number) => string {
  const { plan, step, runId } = context;
  // Copies of a record have one id. Once their branches have met, only their contents tell them apart.
  const hasCopies = joinsBranches(plan.edges, from);
  // A resumed run may put other records into a timed batch or window, and a receiver must not drop that as a duplicate.
  const timed = new Set(plan.steps.filter(gathersByClock).map(({ id }) => id));
  const place = toJson([plan.name, step.id, from]);
  const starts = new Map<string, string>();
  return (row) => {
    const provenance = batch.lineage(row), { run = runId, metadata } = provenance, rounds = metadata?.get("rounds");
    const needsContents = hasCopies || timed.has(provenance.source);
    const copy = needsContents || rounds ? toJson([rounds ?? null, needsContents ? batch.record(row) : null]) : "";
    // A hash costs a tenth of a call. So if the position is a number, the key is one hash for the source and then that
    // number.
    const { source, position, path } = provenance;
    const isNumbered = !copy && !path?.length && Number.isInteger(position) && Number(position) < 2 ** 48;
    const hex = isNumbered
      ? starts.getOrInsertComputed(`${run}\n${source}`, (series) => sha256(`${place}\n${series}`).slice(0, 18)) +
        position.toString(16).padStart(12, "0")
      : sha256(`${place}\n${run}\n${copy}\n${recordId(provenance)}`);
    return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-8${hex.slice(12, 15)}-8${hex.slice(15, 18)}-${hex.slice(18, 30)}`;
  };
}

function gathersByClock({ options }: PlanStep): boolean {
  const window = options.window as { size: { isTime: boolean }; time?: unknown } | undefined;
  return options.within !== undefined || (!!window?.size.isTime && !window.time);
}

/** Whether two paths lead from some step to this one. */
function joinsBranches(edges: readonly PlanEdge[], id: string): boolean {
  const found = new Set([id]);
  for (const each of found) {
    for (const { from, to, role } of edges) {
      if (to !== each || role === "back" || role === "side") continue;
      if (found.has(from)) return true;
      found.add(from);
    }
  }
  return false;
}
