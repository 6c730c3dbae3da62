import type { Changeset, Store } from "../contracts/store.ts";
import { fromBytes, toBytes } from "../data/codec.ts";
import type { Clock } from "../util/clock.ts";
import { eventId, type IdempotencyLayout } from "./keys.ts";

export const RETENTION = 24 * 3_600_000;

export type TriggerKey = [trigger: string, key: string];

/** An entry of the expiry log: the keys of one commit. */
interface KeysByAge {
  time: number;
  keys: TriggerKey[];
}

/** The idempotency keys of a flow's recent events. Each maps to the offset of the first event that had it. */
export class IdempotencyKeys {
  constructor(readonly store: Store, readonly keys: IdempotencyLayout, readonly clock: Clock) {}

  /** For each key, the id of its event, if it is stored. */
  async find(keys: readonly TriggerKey[]): Promise<(string | undefined)[]> {
    const entries = await this.store.getMany(keys.map((key) => this.keys.idempotency(...key)));
    return entries.map((entry, index) => {
      const stored = entry && fromBytes<number | string>(entry.value);
      // Release 0.1.0 stored the id itself.
      return typeof stored === "number" ? eventId(this.keys.flow, keys[index][0], stored) : stored;
    });
  }

  /**
   * Adds the keys to the commit whose first append has their events. `byIndex` has each under its event's index there.
   * The commit conflicts if another process stores one of them first.
   */
  addTo(
    changes: Changeset & Required<Pick<Changeset, "checks" | "appends">>,
    byIndex: Map<number, TriggerKey>,
  ): Changeset {
    const offsetWrites = Array.from(byIndex, ([index, key]) => ({ key: this.keys.idempotency(...key), index }));
    const age = toBytes({ time: this.clock.now(), keys: [...byIndex.values()] } satisfies KeysByAge);
    return {
      ...changes,
      checks: [...changes.checks, ...offsetWrites.map(({ key }) => ({ key, version: null }))],
      appends: [...changes.appends, { log: this.keys.idempotencyAges, entries: [age] }],
      offsetWrites,
    };
  }

  /** Deletes the keys that are older than a day. */
  async expire(): Promise<void> {
    const { store, keys } = this, log = keys.idempotencyAges;
    while (true) {
      const { offset, entries } = await store.read(log, 0, 100);
      const ages = entries.map((entry) => fromBytes<KeysByAge>(entry));
      const young = ages.findIndex(({ time }) => time > this.clock.now() - RETENTION);
      const old = young < 0 ? ages : ages.slice(0, young);
      if (old.length === 0) return;
      const writes = old.flatMap((age) => age.keys.map((key) => ({ key: keys.idempotency(...key), value: null })));
      await store.commit({ writes, trims: [{ log, before: offset + old.length }] });
    }
  }
}
