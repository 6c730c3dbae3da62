import { DEFAULT_TIMEOUT } from "../../components/web/calls.ts";
import { formatDuration } from "../../util/duration.ts";
import { RecordError } from "../../util/errors.ts";
import { eventOf, type Provenance } from "../../data/lineage.ts";
import { type Plan, type PlanStep, stepsFrom } from "../../contracts/plan.ts";
import { triggerOf } from "../keys.ts";
import { leadsToReply } from "./reach.ts";

/** Nothing tells this class that an event is done, so it forgets the oldest. */
const MOST_EVENTS = 10_000;

/** The `timeout` of triggers, which limits the time that calls and scripts spend on each of their events. */
export class TimeLimits {
  /** By trigger. Where callers wait for a reply, the `timeout` limits their wait instead. */
  readonly #limits = new Map<string, number>();
  readonly #spent = new Map<string, number>();

  constructor(readonly plan: Plan) {
    for (const { id, trigger, timeout } of plan.steps) {
      if (trigger && timeout !== undefined && !leadsToReply(id, plan)) this.#limits.set(id, timeout);
    }
  }

  get isEmpty(): boolean {
    return this.#limits.size === 0;
  }

  /** A `timeout` for the step, if all its records have a limit below the default. A running script can't be cut off. */
  longestCallOf({ id }: PlanStep): number | undefined {
    const { plan } = this, sources = plan.steps.filter(({ kind }) => kind === "source");
    if (this.isEmpty) return undefined;
    const feeding = sources.filter((source) => stepsFrom(source.id, plan).some((step) => step.id === id));
    const longest = Math.max(...feeding.map((source) => this.#limits.get(source.id) ?? Infinity));
    return longest >= 0 && longest < DEFAULT_TIMEOUT ? longest : undefined;
  }

  /** The record's event, if that has a limit. */
  limitedEventOf(provenance: Provenance): string | undefined {
    const event = this.isEmpty ? undefined : eventOf(provenance);
    return event !== undefined && this.#limits.has(triggerOf(event, this.plan)) ? event : undefined;
  }

  timeLeft(event: string): number {
    return this.#limits.get(triggerOf(event, this.plan))! - (this.#spent.get(event) ?? 0);
  }

  spend(event: string, milliseconds: number): void {
    this.#spent.set(event, (this.#spent.get(event) ?? 0) + milliseconds);
    if (this.#spent.size > MOST_EVENTS) this.#spent.delete(this.#spent.keys().next().value!);
  }

  /** An operator retries a record of the event. */
  reset(provenance: Provenance): void {
    this.#spent.delete(eventOf(provenance) ?? "");
  }

  errorOf(event: string): RecordError {
    const trigger = triggerOf(event, this.plan), limit = formatDuration(this.#limits.get(trigger)!);
    const message = `its event has used up the \`timeout\` of ${limit} that the trigger "${trigger}" gives it`;
    return new RecordError(message, { class: "timeout", isFinal: true });
  }
}
