import type { Batch } from "../core/batch.ts";
import type { Arrival, Operator, Output } from "../core/step.ts";
import type { Node } from "./node.ts";
import { beforeFatal } from "./policy.ts";

/** Has an operator process a batch. For a sink it gives the rows that did not fail, which are to be passed on. */
export async function operate(node: Node, batch: Batch, out: Output, from: string, arrival: Arrival): Promise<Batch> {
  const { instance, hooks, repeats, outgoing } = node, operator = instance as Operator;
  if (node.step.kind !== "sink") return await operator.process(batch, out, from, arrival), batch;
  const failed = new Set<number>();
  const watched: Output = { ...out, fail: (batch, row, error) => (failed.add(row), out.fail(batch, row, error)) };
  const unfailed = (part: Batch) => failed.size > 0 ? part.where((row) => !failed.has(row)) : part;
  if (!repeats?.receiptPrefix) await operator.process(batch, watched, from, arrival);
  else {
    await repeats.deliver(batch, async (part) => {
      const before = outgoing.length;
      await operator.process(part, watched, from, arrival);
      // What a commit or a position covers is undone by a crash, and so is not beyond recall.
      const position = await hooks.sync?.() ?? null;
      return position === null && outgoing.length === before ? beforeFatal(node, unfailed(part)) : undefined;
    });
  }
  return unfailed(batch);
}
