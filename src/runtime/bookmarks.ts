import { isEndlessSource, type Plan, type PlanStep } from "../contracts/plan.ts";
import type { Registry } from "../contracts/registry.ts";

/**
 * Whether a run of the flow ends by moving a bookmark. That must agree with its files whatever stops it, so it needs a
 * last checkpoint even without `checkpoint`. A dry run moves none, and nor does a run that never ends.
 */
export async function movesBookmarks({ steps, isDryRun }: Plan, registry: Registry): Promise<boolean> {
  if (isDryRun || steps.some(isEndlessSource)) return false;
  const types = await Promise.all(steps.map(({ kind, type }) => registry.get(kind, type)?.load()));
  return types.some((type, index) => type?.keepsBookmark?.(steps[index].options));
}

export function replacesFile({ kind, options }: PlanStep): boolean {
  return kind === "sink" && "append" in options && !options.append;
}
