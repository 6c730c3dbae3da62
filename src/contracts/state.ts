import { decodeValue, encodeValue } from "../data/codec.ts";
import type { Value } from "../data/value.ts";

/** Stored entries by key. `null` removes one. */
export type StateChanges = Map<string, Uint8Array | null>;

/** What the names of stored entries begin with. Blobs sort first. */
export const BLOB = "b";
const VALUE = "v";

/**
 * All that a step remembers. It notes which entries changed, so a checkpoint costs what changed and not what is kept.
 * A step that keeps packed memory of its own stores it as blobs, in its `save` method.
 */
export class StepState {
  /** It comes from a checkpoint, even if it is empty. So the step may get records that it has seen before. */
  readonly isRestored: boolean;
  readonly #isStored: boolean;
  readonly #values = new Map<string, Value>();
  readonly #changedValues = new Set<string>();
  readonly #restoredBlobs = new Map<string, Uint8Array>();
  #changes: StateChanges = new Map();

  /** Changes are noted only if the state `isStored` by checkpoints. */
  constructor(isStored = false, stored?: Iterable<[string, Uint8Array]>) {
    this.#isStored = isStored;
    this.isRestored = stored !== undefined;
    for (const [key, bytes] of stored ?? []) {
      if (key.startsWith(VALUE)) this.#values.set(key.slice(1), decodeValue(bytes));
      else this.#restoredBlobs.set(key.slice(1), bytes);
    }
  }

  /** After a restart these come in no particular order. */
  get values(): ReadonlyMap<string, Value> {
    return this.#values;
  }

  get(key: string): Value | undefined {
    return this.#values.get(key);
  }

  set(key: string, value: Value): void {
    this.#values.set(key, value);
    if (this.#isStored) this.#changedValues.add(key);
  }

  delete(key: string): void {
    if (this.#values.delete(key) && this.#isStored) this.#changedValues.add(key);
  }

  /** Stores the bytes with the next checkpoint, or removes the blob. They are not kept here, and must not change. */
  setBlob(key: string, bytes: Uint8Array | null): void {
    if (this.#isStored) this.#changes.set(BLOB + key, bytes);
  }

  /** The blobs whose keys begin with `prefix`, as of the last checkpoint before this run, handed over once. */
  takeBlobs(prefix = ""): Map<string, Uint8Array> {
    const blobs = new Map(this.#restoredBlobs.entries().filter(([key]) => key.startsWith(prefix)));
    for (const key of blobs.keys()) this.#restoredBlobs.delete(key);
    return blobs;
  }

  /** What changed since the last call. */
  takeChanges(): StateChanges {
    const changes = this.#changes;
    for (const key of this.#changedValues) {
      const value = this.#values.get(key);
      changes.set(VALUE + key, value === undefined ? null : encodeValue(value));
    }
    this.#changedValues.clear();
    this.#changes = new Map();
    return changes;
  }
}
