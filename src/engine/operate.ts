import type { Batch } from "../data/batch.ts";
import { RecordError } from "../util/errors.ts";
import type { Arrival, Operator } from "../contracts/step.ts";
import type { Output } from "../contracts/output.ts";
import { type Node, readsTablesOnly } from "./node.ts";
import { beforeFatal } from "./policy.ts";

/** Has an operator process a batch. For a sink it gives the rows that did not fail, which are to be passed on. */
export async function operate(node: Node, batch: Batch, out: Output, from: string, arrival: Arrival): Promise<Batch> {
  const { instance, can, idempotency, pendingWrites } = node, operator = instance as Operator;
  const lost = !arrival.isSide && lostTableOf(node);
  if (lost) return refuse(batch, lost, out), batch;
  if (node.step.kind !== "sink") return await operator.process(batch, out, from, arrival), batch;
  const failed = new Set<number>();
  const watched: Output = { ...out, fail: (batch, row, error) => (failed.add(row), out.fail(batch, row, error)) };
  const unfailed = (part: Batch) => failed.size > 0 ? part.where((row) => !failed.has(row)) : part;
  if (!idempotency?.receiptPrefix) await operator.process(batch, watched, from, arrival);
  else {
    await idempotency.deliver(batch, async (part) => {
      const before = pendingWrites.length;
      await operator.process(part, watched, from, arrival);
      // A crash undoes a pending write and the output behind a position, so those need no receipt.
      const position = await can.twoPhase?.prepareCommit() ?? null;
      return position === null && pendingWrites.length === before ? beforeFatal(node, unfailed(part)) : undefined;
    });
  }
  return unfailed(batch);
}

/** A redrive reads lookup files again, but not the input of the run. So a lookup in a branch of that has no table. */
function lostTableOf({ mode, can, inputs }: Node): Node | undefined {
  if (mode !== "redrive" || !can.replica) return undefined;
  return inputs.find(({ role, from }) => role === "side" && !readsTablesOnly(from))?.from;
}

function refuse(batch: Batch, table: Node, out: Output): void {
  const problem = `the records of "${table.id}" are gone, as the run that read this one has ended`;
  const error = new RecordError(`${problem}. Put this step before the one where it waited, or name a file in \`with\``);
  for (const row of batch.rows) out.fail(batch, row, error);
}
