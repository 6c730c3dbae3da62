import type { Provenance } from "../data/lineage.ts";
import type { BarrierView, Holding } from "../contracts/capabilities.ts";
import type { Held } from "./chunks.ts";
import { ancestorsOf, bodyOf, type Node } from "./node.ts";

// A join must keep a record's copies for as long as another branch holds its own, and no longer. It learns by name of
// those that are parked or in a step that `keepsAll`, and from each barrier whether a step holds others.

/** Tells the steps in the branches of a join that it is behind them. */
export function watchBranches(join: Node, fork: Node | undefined): void {
  for (const input of new Set(join.inputs.filter(({ role }) => role !== "origin").map(({ from }) => from))) {
    const branch = fork ? ancestorsOf(input).difference(ancestorsOf(fork)) : ancestorsOf(input);
    for (const node of new Set([...branch].flatMap((each) => [each, ...bodyOf(each)]))) {
      node.watchers.push({ join, input: input.id });
    }
  }
}

/** The news, for each join behind the node, that it has taken these records (1) or let them go (-1). */
export function heldNews(node: Node, records: Iterable<Provenance>, change: Held["change"]): Held[] {
  const provenances = node.watchers.length > 0 ? [...records] : [];
  if (provenances.length === 0) return [];
  return node.watchers.map(({ join, input }) => ({ is: "held", to: join, input, provenances, change }));
}

export function holdingOf(nodes: Node[]): Map<Node, Holding> {
  return new Map(nodes.map((node) => [node, node.holding] as const).filter(([, holding]) => holding !== "none"));
}

export function barrierViewOf(held: ReadonlyMap<Node, Holding>, join: Node): BarrierView {
  return {
    heldBefore(input) {
      let most: Holding = "none";
      for (const [{ watchers }, holding] of held) {
        if (most !== "any" && watchers.some((each) => each.join === join && each.input === input)) most = holding;
      }
      return most;
    },
  };
}
