import type { Provenance } from "../data/lineage.ts";
import type { RecordError } from "../util/errors.ts";
import type { Host, StepContext } from "./context.ts";
import type { Plan, PlanStep } from "./plan.ts";
import type { StepStore } from "./transaction.ts";

/** One record's call of a function. */
export interface Invocation {
  /** As JSON, which most records can be copied to without being decoded. */
  input: Uint8Array;
  /** The idempotency key. */
  key: string;
  cause: Pick<Provenance, "hops" | "trace">;
  /** JSON too. It is set as soon as it is known, so it counts even if the calls for other records are given up. */
  result?: Uint8Array | RecordError;
}

export interface CallControl {
  /** Gives up the calls that are under way. */
  signal: AbortSignal;
  /** No further call is begun. */
  interrupted?: AbortSignal;
  /** Nor is one once a record has failed. */
  stopsAtFailure?: boolean;
}

/** The part of a step's context that calls to the outside need. */
export interface CallerContext extends Pick<StepContext, "signal" | "log" | "scope"> {
  plan: Pick<Plan, "env">;
  step: Pick<PlanStep, "timeout" | "retry">;
  host: Pick<Host, "clock" | "realStore">;
  store: Pick<StepStore, "open">;
}

/** One caller's hold on a function. */
export interface FunctionHandle {
  /** How many records it can work on at once, at present. */
  readonly capacity: number;
  /** How many calls that is, if it `takesBatches`. */
  readonly concurrency?: number;
  /** Without this, `call` is given one record at a time. */
  readonly takesBatches: boolean;
  /**
   * Makes one try under the caller's `timeout`. Records that were not begun are left without a result. It rejects with a
   * `RecordError` that stands for those, such as an outage.
   */
  call(invocations: readonly Invocation[], control: CallControl): Promise<void>;
  close?(): Promise<void>;
}

/** The functions that flows call by name: those of workers, and the HTTP endpoints of `sohara.yaml`. */
export interface Functions {
  open(name: string, context: CallerContext): Promise<FunctionHandle>;
}

/** The HTTP functions that a folder's `sohara.yaml` declares. */
export interface DeclaredFunctions {
  byName: ReadonlyMap<string, { description?: string }>;
  secrets: readonly string[];
  /** Gives nothing for a name that is not declared. A call that is answered with `Retry-After` gets so many `tries`. */
  open(name: string, context: CallerContext, tries: number): FunctionHandle | undefined;
}
