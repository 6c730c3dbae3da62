import type { Plan } from "../contracts/plan.ts";
import type { Awaitable } from "../contracts/step.ts";
import type { Store } from "../contracts/store.ts";
import type { Clock } from "../util/clock.ts";
import type { RunOverrides } from "./run_overrides.ts";

/** The flow that a `StoredRecordService` works on. A server and a command each provide one. */
export interface ServiceContext {
  store: Store;
  flow: string;
  clock: Clock;
  /** The flow as it is now. */
  plan(): Awaitable<Pick<Plan, "steps">>;
  /** Hides the flow's secrets in text that is returned. */
  mask(text: string): string;
  /**
   * Called again and again while a request is not yet applied. It tells whether the flow's owner is working, so that
   * waiting can help. A command first tries to become the owner, with the `overrides` of the run that stored the records.
   */
  ensureOwner(overrides: RunOverrides | undefined): Awaitable<boolean>;
  /** Whether a server is making the calls for the flow's backlogs. */
  isDrainingBacklogs(): boolean;
}
