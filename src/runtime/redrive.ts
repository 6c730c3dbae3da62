import type { Outcome } from "../contracts/outcome.ts";
import type { Plan } from "../contracts/plan.ts";
import { RequestLog } from "../stored/request_log.ts";
import { KeptMessages } from "../stored/kept_messages.ts";
import type { CheckpointCoordinator } from "../checkpoint/coordinator.ts";
import { DurableCheckpoints } from "../checkpoint/durable_checkpoints.ts";
import { readCheckpoint } from "../checkpoint/recovery.ts";
import { retrying } from "../engine/attempt.ts";
import type { RetryPolicy } from "../engine/node.ts";
import { Redelivery } from "../stored/redelivery.ts";
import { RedeliveryScheduler } from "../stored/scheduler.ts";
import { StoredRecords } from "../stored/records.ts";
import { execute } from "./execute.ts";
import { inHistory, newRunId, type Session, type SessionOptions, withSession } from "./session.ts";

/** The result of an attempt to redeliver a flow's stored records in this process. */
export interface RedeliveryResult {
  /** Of the run that this process made, if it made one. */
  outcome?: Outcome;
  /** Why it could make none: another process owns the flow, or a checkpointed run must first be resumed. */
  obstacle?: "owned" | "unfinished";
}

/** A redriven record that fails has no input to be read from again, so it is kept as a dead letter. */
const KEEP_FAILURES: RetryPolicy = { attempt: retrying, retryAt: () => undefined };

/** Wakes the records that are due and applies the requests that wait, unless the flow has an owner to do that. */
export function redeliver(plan: Plan, options: SessionOptions): Promise<RedeliveryResult> {
  return withSession(plan, options, (session) => redeliverInSession(plan, session));
}

/** With `leavesServed`, it does nothing for a flow that a server has checkpointed. */
export async function redeliverInSession(
  plan: Plan,
  session: Session,
  { leavesServed = false } = {},
): Promise<RedeliveryResult> {
  const { data, settings } = session;
  const store = await data.open(), { name } = plan;
  const requests = new RequestLog(store, name), storedRecords = new StoredRecords(store, name);
  const phaseOf = async (scope: "run" | "run-on") => (await readCheckpoint(store, name, scope))?.note?.phase ?? "done";
  const hasWork = async () => {
    const [request, [next], phase] = await Promise.all([
      requests.first(),
      storedRecords.nextWakes(1),
      phaseOf("run-on"),
    ]);
    if (request || phase !== "done" || (next?.wakeAt ?? Infinity) <= settings.clock.now()) return true;
    // Records whose step is gone are to become dead letters.
    return (await storedRecords.steps("parked")).some((step) => !plan.steps.some(({ id }) => id === step));
  };
  await new KeptMessages(store, name).deliverAll(settings.clock.now());
  let outcome: Outcome | undefined;
  // A request may come just as the lease is let go, from a sender that has seen it held.
  while (await hasWork()) {
    const isServed = await readCheckpoint(store, name, "serve") !== undefined && await phaseOf("run-on") === "done";
    if (isServed && leavesServed) break;
    const lease = await store.acquire(requests.keys.lease, `a command (process ${Deno.pid})`);
    if (!lease) return { outcome, obstacle: "owned" };
    try {
      if (plan.checkpoint && await phaseOf("run") !== "done") return { outcome, obstacle: "unfinished" };
      const checkpoints = await DurableCheckpoints.recover({
        ...settings,
        store,
        lease,
        plan,
        scope: isServed ? "serve" : "run-on",
        runId: newRunId(settings.clock),
        folder: data.folder,
      });
      outcome = await inHistory(plan, session, "run-on", () => redriveOnce(plan, session, checkpoints));
    } finally {
      await lease.release();
    }
    if (outcome.status !== "succeeded") break;
  }
  return { outcome };
}

/** A run that reads no source. It applies the queued requests and wakes what is due, with a checkpoint after each round. */
function redriveOnce(plan: Plan, { settings }: Session, checkpoints: DurableCheckpoints): Promise<Outcome> {
  const mode = checkpoints.options.scope === "serve" ? "serve" : "redrive";
  const feed = async (coordinator: CheckpointCoordinator) => {
    const { pipeline } = coordinator;
    const { storedRecords } = checkpoints, redelivery = new Redelivery(storedRecords, pipeline, coordinator);
    // The end of another event would end that one too, so the server releases them once it has read on.
    redelivery.holdsEvents = mode === "serve" && !!await checkpoints.options.store.get(storedRecords.keys.partialEvent);
    const scheduler = new RedeliveryScheduler(redelivery);
    checkpoints.onParked = (parked) => scheduler.noteParked(parked);
    await scheduler.drain();
    // The steps of a served flow never end.
    if (mode === "serve") return;
    for (const node of pipeline.nodes) if (node.step.kind === "source") await pipeline.end(node);
  };
  // Sinks add to what the run wrote.
  const steps = plan.steps.map((step) =>
    mode === "redrive" && step.kind === "sink" && "append" in step.options
      ? { ...step, options: { ...step.options, append: true } }
      : step
  );
  // Redriven records are no sample of the input, and a redrive that failed for good would block all later ones.
  const withoutLimit = { ...plan, steps, maxErrors: undefined };
  return execute(withoutLimit, { ...settings, mode, checkpoints, feed, retryPolicy: KEEP_FAILURES });
}
