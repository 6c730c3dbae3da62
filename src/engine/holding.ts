import type { Batch } from "../data/batch.ts";
import type { Provenance } from "../data/lineage.ts";
import type { BarrierView, Holding, JoinsBranches } from "../contracts/capabilities.ts";
import type { Held } from "./chunks.ts";
import { ancestorsOf, bodyOf, type Node } from "./node.ts";

// A join must keep a record's copies for as long as another branch holds its own, and no longer. It learns by name of
// those that are stored or in a step that `keepsAll`, and from each barrier whether a step holds others.

/** Tells the steps in the branches of a join that it is behind them. */
export function watchBranches(join: Node, fork: Node | undefined): void {
  for (const input of new Set(join.inputs.filter(({ role }) => role !== "origin").map(({ from }) => from))) {
    const branch = fork ? ancestorsOf(input).difference(ancestorsOf(fork)) : ancestorsOf(input);
    for (const node of new Set([...branch].flatMap((each) => [each, ...bodyOf(each)]))) {
      node.watchers.push({ join, input: input.id });
    }
  }
}

/** Tells each join behind the node that the node has stored these records (1), or that they have left the store (-1). */
export function storedNotices(node: Node, records: Provenance[], change: 1 | -1): Held[] {
  return records.length > 0 ? noticesOf(node, (join, input) => join.noteStored(input, records, change)) : [];
}

/** Tells each join behind a node that `keepsAll` that the node has taken this batch. */
export function keptNotices(node: Node, batch: Batch): Held[] {
  return noticesOf(node, (join, input) => join.noteKept(input, batch));
}

function noticesOf({ watchers }: Node, tell: (join: JoinsBranches, input: string) => void): Held[] {
  return watchers.map(({ join, input }) => ({ is: "held", to: join, tell: (join) => tell(join, input) }));
}

export function holdingOf(nodes: Node[]): Map<Node, Holding> {
  return new Map(nodes.map((node) => [node, node.holding] as const).filter(([, holding]) => holding !== "none"));
}

const WIDEST_FIRST: Holding[] = ["releasing", "any", "kept", "stored"];

export function barrierViewOf(held: ReadonlyMap<Node, Holding>, join: Node): BarrierView {
  return {
    heldBefore(input) {
      const branch = [...held].filter(([{ watchers }]) =>
        watchers.some((each) => each.join === join && each.input === input)
      );
      return WIDEST_FIRST.find((holding) => branch.some(([, own]) => own === holding)) ?? "none";
    },
  };
}
