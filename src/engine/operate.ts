import type { Batch } from "../data/batch.ts";
import type { Arrival, Operator } from "../contracts/step.ts";
import type { Output } from "../contracts/output.ts";
import type { Node } from "./node.ts";
import { beforeFatal } from "./policy.ts";

/** Has an operator process a batch. For a sink it gives the rows that did not fail, which are to be passed on. */
export async function operate(node: Node, batch: Batch, out: Output, from: string, arrival: Arrival): Promise<Batch> {
  const { instance, can, idempotency, pendingWrites } = node, operator = instance as Operator;
  if (node.step.kind !== "sink") return await operator.process(batch, out, from, arrival), batch;
  const failed = new Set<number>();
  const watched: Output = { ...out, fail: (batch, row, error) => (failed.add(row), out.fail(batch, row, error)) };
  const unfailed = (part: Batch) => failed.size > 0 ? part.where((row) => !failed.has(row)) : part;
  if (!idempotency?.receiptPrefix) await operator.process(batch, watched, from, arrival);
  else {
    await idempotency.deliver(batch, async (part) => {
      const before = pendingWrites.length;
      await operator.process(part, watched, from, arrival);
      // What a commit or a position covers is undone by a crash, and so is not beyond recall.
      const position = await can.twoPhase?.prepareCommit() ?? null;
      return position === null && pendingWrites.length === before ? beforeFatal(node, unfailed(part)) : undefined;
    });
  }
  return unfailed(batch);
}
