import type { Category } from "../contracts/envelope.ts";
import type { Key } from "../contracts/store.ts";

// The keys under which the store keeps a flow's data. Stores of earlier releases have this layout, so it may only grow.
// "Then ..." names the parts that follow a prefix.

/** Who owns a checkpoint and its state. A server keeps them for good, a run or a redrive (`run-on`) until it ends. */
export type Scope = "run" | "run-on" | "serve";

export class FlowKeys {
  readonly #root: Key;

  constructor(readonly flow: string) {
    this.#root = ["flow", flow];
  }

  /** Held by the one process that may commit for the flow. */
  get lease(): Key {
    return this.#root;
  }

  /** The id of a run without checkpoints that holds the lease, and has parked records before its end. */
  get unfinishedRun(): Key {
    return [...this.#root, "unfinished"];
  }

  /** The steps of the flow as it last ran. See `checkEdit`. */
  get outline(): Key {
    return [...this.#root, "outline"];
  }

  /** The `Checkpoint`. */
  checkpoint(scope: Scope): Key {
    return [...this.#root, "checkpoint", scope];
  }

  /** Then the step and the entry's name. `held` has the groups of joins that wait for a record which a run parked. */
  state(scope: Scope | "held"): Key {
    return [...this.#root, "state", scope];
  }

  /** Then a subscription to a broker, and a partition. See `StoredPositions`. */
  get positions(): Key {
    return [...this.#root, "position"];
  }

  /** Then a `partitionId`. The entry has the token of its owner's claim. */
  get partitionOwners(): Key {
    return [...this.#root, "owner"];
  }

  /** Then the `id` of each step that keeps its state by partition. See `KeyedState`. */
  get keyedSteps(): Key {
    return [...this.#root, "keyed-steps"];
  }

  /** Then that `id`, under which lie the step's state and the homes of its keys. */
  keyed(step: string): Key {
    return [...this.#root, "keyed", step];
  }

  /** Then the parts of the id, of which the first is the step. */
  category(category: Category): Key {
    return [...this.#root, category];
  }

  /** Then the step. Each entry is the number of its records in the category. */
  sizes(category: Category): Key {
    return [...this.#root, `${category}-count`];
  }

  /** `undefined` if `id` is malformed. */
  envelope(category: Category, id: string): Key | undefined {
    const parts = partsOf(id);
    return parts && [...this.category(category), ...parts];
  }

  /** Then the time and the parts of the id. The entries are empty. */
  get wakeIndex(): Key {
    return [...this.#root, "wake"];
  }

  /** Then the parts of the id. The entries are empty. */
  keyIndex(key: string): Key {
    return [...this.#root, "key", key];
  }

  /** Then the id of a run that stored records. The entry has the options from its command line. */
  get runOptions(): Key {
    return [...this.#root, "options"];
  }

  /** Then the parts of the id. The entries are empty. */
  eventIndex(category: Category, event: string): Key {
    return [...this.#root, `${category}-of`, event];
  }

  /** A log of what became of a served flow's recent events. See `OutcomeLog`. */
  get outcomes(): Key {
    return [...this.#root, "guarded"];
  }

  /** Then an event that is not over yet. See `EventTallies`. */
  get tallies(): Key {
    return [...this.#root, "tally"];
  }

  /** The position of a served flow's event that is partly through, so that its steps hold a part of it. */
  get partialEvent(): Key {
    return [...this.#root, "partial"];
  }

  /** A log of `Request`s. The owner trims it in the commit that applies one. */
  get requests(): Key {
    return [...this.#root, "inbox"];
  }

  /** Then the request's offset in the request log. */
  get receipts(): Key {
    return [...this.#root, "receipt"];
  }

  /** Then the sink, and the `idempotency_key` of a record that it has delivered since the last commit. */
  delivered(scope: Scope): Key {
    return [...this.#root, "delivered", scope];
  }
}

/** Then the flow, the start time and the run's id. */
export const HISTORY: Key = ["history"];

/** Splits a record's id into its step, series and number, which is how keys spell it. */
export function partsOf(id: string): Key | undefined {
  const match = /^(.+)-([0-9a-z]+)-(\d{1,15})$/s.exec(id);
  return match ? [match[1], match[2], Number(match[3])] : undefined;
}

/** The id at the end of a record's key or of an index key. */
export function idIn(key: Key): string {
  return key.slice(-3).join("-");
}
