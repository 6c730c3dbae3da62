import { sleep } from "../../core/clock.ts";
import { RecordError } from "../../core/errors.ts";
import type { Provenance } from "../../core/lineage.ts";
import type { PlanStep, Retry } from "../../core/plan.ts";
import { backoffOf, retrying, withinTimeout } from "../../engine/attempt.ts";
import type { Node, Supervisor } from "../../engine/node.ts";
import type { FlowObserver } from "../observe/flow_observer.ts";
import type { Endings } from "./endings.ts";

const DEFAULT_RETRY: Retry = { max: 2, backoff: 1000, factor: 2, on: ["timeout", "io"] };
/** Unlike an expression, a script that throws may well do otherwise next time. */
const SCRIPT_RETRY: Retry = { ...DEFAULT_RETRY, on: [...DEFAULT_RETRY.on, "data"] };
const FIRST_OUTAGE_WAIT = 250, LONGEST_OUTAGE_WAIT = 5000;

/** A failed record is parked until its next try, so it holds up no other. An outage holds the whole flow. */
export class ServeSupervisor implements Supervisor {
  /** Called whenever a step is about to wait for its destination. */
  onHold?: () => void;
  /** What is wrong, for each step whose destination is down. */
  readonly outages = new Map<string, string>();
  readonly #triggers: Map<string, PlanStep>;

  constructor(steps: readonly PlanStep[], readonly endings: Endings, readonly observer: FlowObserver) {
    this.#triggers = new Map(steps.filter(({ trigger }) => trigger).map((step) => [step.id, step]));
  }

  async attempt<T>(node: Node, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { host, signal, log } = node.context;
    // A source has no record to park.
    const once = node.step.kind === "source" ? retrying : withinTimeout;
    for (let tries = 0;; tries++) {
      let error: RecordError | undefined;
      try {
        return await once(node, work);
      } catch (cause) {
        signal.throwIfAborted();
        if (!(cause instanceof RecordError && cause.outage)) throw cause;
        error = cause;
      } finally {
        if (!error && tries > 0 && this.outages.delete(node.id)) log("info", "the destination is back");
      }
      if (!this.outages.has(node.id)) log("warn", `${error.message}; the flow holds until that is over`);
      this.outages.set(node.id, error.message);
      this.onHold?.();
      await sleep(host.clock, outageWait(error, tries), signal);
    }
  }

  retryAt(node: Node, error: RecordError, attempts: number, provenance: Provenance): number | undefined {
    const isFinal = node.inputs.length === 0 || this.endings.isAwaited(provenance);
    const retry = node.step.retry ?? this.#triggers.get(provenance.source)?.retry ?? defaultRetry(node.step);
    const wait = isFinal ? undefined : error.outage ? outageWait(error, attempts) : backoffOf(retry, error, attempts);
    this.observer.failed(node, provenance, error, wait !== undefined);
    if (wait !== undefined) return node.context.host.clock.now() + wait;
    if (node.step.errorsTo === undefined) this.endings.failed(provenance, node, error);
  }
}

function defaultRetry({ options }: PlanStep): Retry {
  return options.script ?? options.inline ? SCRIPT_RETRY : DEFAULT_RETRY;
}

function outageWait({ retryAfter }: RecordError, tries: number): number {
  return Math.max(Math.min(FIRST_OUTAGE_WAIT * 2 ** tries, LONGEST_OUTAGE_WAIT), retryAfter);
}
