import { rest } from "../../util/clock.ts";
import { RecordError } from "../../util/errors.ts";
import { eventOf, type Provenance } from "../../data/lineage.ts";
import type { PlanStep, Retry } from "../../contracts/plan.ts";
import { backoffOf, retrying, withinTimeout } from "../../engine/attempt.ts";
import type { Node, RetryPolicy } from "../../engine/node.ts";
import { triggerOf } from "../keys.ts";
import type { FlowObserver } from "../observe/flow_observer.ts";
import { outageWait, recoveryOf } from "./circuit_breaker.ts";
import type { ReplyTracker } from "./reply_tracker.ts";

const DEFAULT_RETRY: Retry = { max: 2, backoff: 1000, factor: 2, on: ["timeout", "io"] };
/** Unlike an expression, a script that throws may well do otherwise next time. */
const SCRIPT_RETRY: Retry = { ...DEFAULT_RETRY, on: [...DEFAULT_RETRY.on, "data"] };

/**
 * Decides the retries of a served flow. A failed record is parked until its next try, so it holds up no other.
 * Work that has no record to store, such as a source's, waits where it is for an outage to end.
 */
export class ServedRetryPolicy implements RetryPolicy {
  /** Called whenever a step is about to wait for its destination. */
  onHold?: () => void;
  /** What is wrong, for each step whose destination is down. */
  readonly outages = new Map<string, string>();
  readonly #triggers: Map<string, PlanStep>;

  constructor(steps: readonly PlanStep[], readonly replies: ReplyTracker, readonly observer: FlowObserver) {
    this.#triggers = new Map(steps.filter(({ trigger }) => trigger).map((step) => [step.id, step]));
  }

  async attempt<T>(node: Node, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { host, signal, log } = node.context;
    // A source has no record to park, and nor has a trigger that calls its condition.
    const retryFor = ({ outage }: RecordError) =>
      !node.step.trigger ? node.step.retry : outage ? undefined : node.step.retry ?? DEFAULT_RETRY;
    const once = () => node.step.kind === "source" ? retrying(node, work, retryFor) : withinTimeout(node, work);
    for (let tries = 0;; tries++) {
      let error: RecordError | undefined;
      try {
        return await once();
      } catch (cause) {
        signal.throwIfAborted();
        if (!(cause instanceof RecordError && cause.outage)) throw cause;
        error = cause;
      } finally {
        if (!error && tries > 0 && this.outages.delete(node.id)) log("info", recoveryOf(node.step));
      }
      if (!this.outages.has(node.id)) log("warn", `${error.message}; the flow holds until that is over`);
      this.outages.set(node.id, error.message);
      this.onHold?.();
      await rest(host.clock, outageWait(error, tries), AbortSignal.any([signal, error.recovered ?? signal]));
      signal.throwIfAborted();
    }
  }

  retryAt(node: Node, error: RecordError, attempts: number, provenance: Provenance): number | undefined {
    const isFinal = node.inputs.length === 0 || this.replies.awaitsReplyFrom(node, provenance);
    const trigger = this.#triggers.get(triggerOf(eventOf(provenance) ?? "", node.context.plan));
    const retry = node.step.retry ?? trigger?.retry ?? defaultRetry(node.step),
      isOutage = error.outage && !node.backlog;
    const wait = isFinal ? undefined : isOutage ? outageWait(error, attempts) : backoffOf(retry, error, attempts);
    if (wait !== undefined) {
      this.observer.failed(node, provenance, error, "retrying");
      return node.context.host.clock.now() + wait;
    }
    const isRouted = node.step.errorsTo !== undefined;
    const outcome = isRouted ? "routed" : this.replies.failed(provenance, node, error) ? "rejected" : "dead";
    this.observer.failed(node, provenance, error, outcome);
  }
}

function defaultRetry({ options }: PlanStep): Retry {
  return options.script ?? options.inline ? SCRIPT_RETRY : DEFAULT_RETRY;
}
