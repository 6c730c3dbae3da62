/** A record fails once this many workers have gone while they had it. */
export const MOST_LOSSES = 5;
/** By its number of losses, the most records in a call with it. One loss is an ordinary restart, and slows nothing. */
const CALL_SIZES = [Infinity, Infinity, 32, 1];
const MOST_SUSPECTS = 100_000;

export interface Suspicion {
  /** How many workers have gone while they had the record. */
  losses: number;
  /** The most records in a call with it. */
  most: number;
}

const UNSUSPECTED: Suspicion = { losses: 0, most: Infinity };

/**
 * The records of calls that failed as a whole, by their keys. They go into smaller and smaller calls, so that in the end
 * only the one at fault fails. A key outlasts a record's stay in a backlog.
 */
export class Suspects {
  readonly #byKey = new Map<string, Suspicion>();

  of(key: string): Suspicion {
    return (this.#byKey.size > 0 && this.#byKey.get(key)) || UNSUSPECTED;
  }

  /** Whether its worker must have no other call, so that it is certain what ended the worker. */
  needsIsolation(key: string): boolean {
    return CALL_SIZES[this.of(key).losses] !== Infinity;
  }

  narrow(key: string, most: number): void {
    this.#set(key, { losses: this.of(key).losses, most });
  }

  /** Tells whether the record may be sent again. */
  noteLoss(key: string): boolean {
    const known = this.of(key), losses = known.losses + 1;
    if (losses < MOST_LOSSES) this.#set(key, { losses, most: Math.min(known.most, CALL_SIZES[losses] ?? 1) });
    else this.clear(key);
    return losses < MOST_LOSSES;
  }

  clear(key: string): void {
    if (this.#byKey.size > 0) this.#byKey.delete(key);
  }

  #set(key: string, suspicion: Suspicion): void {
    this.#byKey.set(key, suspicion);
    if (this.#byKey.size > MOST_SUSPECTS) this.#byKey.delete(this.#byKey.keys().next().value!);
  }
}
