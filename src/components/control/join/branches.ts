import type { Plan } from "../../../contracts/plan.ts";

type Graph = Pick<Plan, "steps" | "edges">;

/** What the graph says of the branches that lead to a join. */
export interface Branches {
  /** Some step feeds them all. */
  hasFork: boolean;
  /** Several of them choose their records by a condition, so each may have records that the others lack. */
  selectRecords: boolean;
}

/** `inputs` are the last steps of the branches. */
export function describeBranches(inputs: string[], plan: Graph): Branches {
  const ancestors = inputs.map((id) => ancestorsOf(id, plan)), shared = ancestors.reduce((a, b) => a.intersection(b));
  const selecting = ancestors.map((steps) => steps.difference(shared)).filter((branch) =>
    plan.steps.some(({ id, type, when }) => branch.has(id) && (when !== undefined || type === "filter")) ||
    plan.edges.some(({ to, when }) => branch.has(to) && when !== undefined)
  );
  return { hasFork: shared.size > 0, selectRecords: selecting.length > 1 };
}

function ancestorsOf(id: string, { edges }: Graph): Set<string> {
  const found = new Set([id]);
  for (const each of found) for (const { from, to } of edges) if (to === each) found.add(from);
  return found;
}
