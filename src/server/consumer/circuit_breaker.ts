import { functionOfStep } from "../../contracts/function_name.ts";
import type { PlanStep } from "../../contracts/plan.ts";
import type { RecordError } from "../../util/errors.ts";

const FIRST_WAIT = 250, LONGEST_WAIT = 5000;
/** A short outage should keep the records in order, so another is tried only after this many failures of the first. */
const TRIES_BEFORE_OTHERS = 2;
const MOST_SUSPECTS = 10_000;

/** How long to wait for a destination that has failed this often since it went down. */
export function outageWait({ retryAfter }: RecordError, tries: number): number {
  return Math.max(Math.min(FIRST_WAIT * 2 ** tries, LONGEST_WAIT), retryAfter);
}

export interface Outage {
  since: number;
  message: string;
  tries: number;
  /** When the next record is to be tried. */
  nextTry: number;
  /** That record is to be another than the first in the backlog. */
  triesOther: boolean;
}

/**
 * A circuit breaker for one step's destination. An answer such as 502 may mean that the service is down, or that it
 * can't deal with one record. So after the first record of the backlog has failed again, one of the others is tried.
 * A record is at fault if it fails both before and after another gets through.
 */
export class CircuitBreaker {
  outage?: Outage;
  /** How many jobs have got a record through. */
  #successes = 0;
  /** By the id of a stored record: that count when it last failed. */
  readonly #suspects = new Map<string, number>();
  /** The wait that a failure of the first record asked for, which starts once another has been tried. */
  #wait = 0;

  /** `wasAtFault` says that the record has been found so before, and has come back for a retry. */
  isAtFault(id: string | undefined, wasAtFault: boolean, error: RecordError): boolean {
    if (error.affectsAll) return false;
    return (wasAtFault && !this.outage) || (id !== undefined && (this.#suspects.get(id) ?? Infinity) < this.#successes);
  }

  suspect(id: string): void {
    this.#suspects.delete(id);
    this.#suspects.set(id, this.#successes);
    if (this.#suspects.size > MOST_SUSPECTS) this.#suspects.delete(this.#suspects.keys().next().value!);
  }

  forget(id: string): void {
    this.#suspects.delete(id);
  }

  /** A job has met an outage. `since` is when its records first did. */
  open(error: RecordError, since: number, now: number): void {
    const { tries = 0, triesOther: wasOther = false } = this.outage ?? {};
    const triesOther = !wasOther && !error.affectsAll && tries + 1 >= TRIES_BEFORE_OTHERS;
    this.#wait = wasOther ? Math.max(this.#wait, error.retryAfter) : outageWait(error, tries);
    this.outage = {
      since: Math.min(since, this.outage?.since ?? now),
      message: error.message,
      tries: wasOther ? tries : tries + 1,
      nextTry: triesOther ? now : now + this.#wait,
      triesOther,
    };
  }

  /** The backlog has no other record to try. */
  passOverOther(now: number): void {
    Object.assign(this.outage!, { triesOther: false, nextTry: now + this.#wait });
  }

  /** A job has ended without an outage. `hasAnswered` is false if its calls only timed out or broke off. */
  close(hasAnswered: boolean): void {
    this.outage = undefined;
    if (hasAnswered) this.#successes++;
  }
}

/** What the log says when a step's outage is over. */
export function recoveryOf(step: PlanStep): string {
  const name = functionOfStep(step);
  return `the ${name === undefined ? "destination" : `function "${name}"`} is back`;
}
