import type { Host, StepContext } from "../contracts/context.ts";
import { RecordError } from "../util/errors.ts";
import {
  applyWrites,
  nameOf,
  readState,
  type StateAddress,
  type StateChange,
  type StateWrite,
  writeChanges,
} from "./shared_state.ts";
import type { Value } from "../data/value.ts";

/** What a flow has written to one key since its last commit. */
interface Uncommitted {
  value: Value | undefined;
  writes: number;
  /** By the id of a record that wrote it: the value right after. */
  after?: Map<string, Value | undefined>;
}

/** Keyed by host, because the steps of one running flow share one. */
const uncommittedOf = new WeakMap<Host, Map<string, Uncommitted>>();
const writeCounts = new WeakMap<Host, number>();

/**
 * Shared state as a step sees it: the stored values, overlaid with its flow's uncommitted writes. Each write is applied
 * again to the stored value when it commits, so it counts exactly once even if others write the same key.
 */
export class StateView {
  readonly #uncommitted: Map<string, Uncommitted>;

  constructor(readonly context: Pick<StepContext, "host" | "store">) {
    this.#uncommitted = uncommittedOf.getOrInsertComputed(context.host, () => new Map());
  }

  /** How many writes the flow has made. While this stays, only others can have changed what `get` gives. */
  get writeCount(): number {
    return writeCounts.get(this.context.host) ?? 0;
  }

  /** `undefined` for a key with no value. A `record` that itself wrote the key gets the value that it left. */
  async get(addresses: readonly (StateAddress & { record?: string })[]): Promise<(Value | undefined)[]> {
    const { host, store } = this.context, names = addresses.map(nameOf);
    // Taken before the read, since a commit may remove these entries while the read is in progress.
    const own = names.map((name) => this.#uncommitted.get(name));
    const wanted = new Map(names.flatMap((name, index) => own[index] ? [] : [[name, addresses[index]]]));
    const entries = wanted.size > 0 ? await readState(await store.open(), [...wanted.values()], host.clock.now()) : [];
    const stored = new Map([...wanted.keys()].map((name, index) => [name, entries[index]?.value]));
    return addresses.map(({ record }, index) => {
      const written = this.#uncommitted.get(names[index]) ?? own[index];
      if (!written) return stored.get(names[index]);
      return record !== undefined && written.after?.has(record) ? written.after.get(record) : written.value;
    });
  }

  /**
   * Adds the writes to the commit that covers the current records. One whose function throws a `RecordError` goes to
   * `onFailure` instead; if that returns false, so that the run is to end, the later ones are left out too.
   */
  async write<W extends StateWrite & { record?: string }>(
    writes: readonly W[],
    onFailure: (write: W, error: RecordError) => boolean = (_, error) => {
      throw error;
    },
  ): Promise<void> {
    const { host, store } = this.context, opened = await store.open(), taken: W[] = [];
    const reading = writes.filter(({ to }) => typeof to === "function").map(({ scope, key }) => ({ scope, key }));
    const read = new Map((await this.get(reading)).map((value, index) => [nameOf(reading[index]), value]));
    try {
      for (const write of writes) {
        const { to, record } = write, name = nameOf(write), written = this.#uncommitted.get(name);
        let value: Value | undefined;
        try {
          value = typeof to === "function" ? to(written ? written.value : read.get(name)) : to;
        } catch (error) {
          if (!(error instanceof RecordError)) throw error;
          if (onFailure(write, error)) continue;
          break;
        }
        const entry = this.#uncommitted.getOrInsert(name, { value, writes: 0 });
        entry.value = value;
        entry.writes++;
        if (record !== undefined) (entry.after ??= new Map()).set(record, value);
        taken.push(write);
      }
    } finally {
      if (taken.length > 0) {
        writeCounts.set(host, this.writeCount + taken.length);
        store.withCommit({
          write: (transaction) => applyWrites(transaction, opened, taken, host.clock.now()),
          committed: () => taken.forEach((write) => this.#forget(write)),
        });
      }
    }
  }

  /** Fires `state` triggers for changes outside shared state, such as to the rows of a table. */
  async announce(changes: readonly StateChange[]): Promise<void> {
    const { host, store } = this.context, opened = await store.open();
    store.withCommit({ write: (transaction) => writeChanges(transaction, opened, changes, host.clock.now()) });
  }

  #forget(write: StateAddress & { record?: string }): void {
    const name = nameOf(write), entry = this.#uncommitted.get(name)!;
    if (write.record !== undefined) entry.after?.delete(write.record);
    if (--entry.writes === 0) this.#uncommitted.delete(name);
  }
}
