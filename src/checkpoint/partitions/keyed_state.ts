// What the store has of the steps that keep their state by partition, and what becomes of it when the flow is edited.

import { stamped, type Stored } from "../../contracts/envelope.ts";
import type { Plan } from "../../contracts/plan.ts";
import { BLOB, type StateChanges, StepState } from "../../contracts/state.ts";
import { type Key, type Lease, pagesOf, type Store } from "../../contracts/store.ts";
import type { Transaction } from "../../contracts/transaction.ts";
import { fromBytes, toBytes } from "../../data/codec.ts";
import { removeAll, transact } from "../../store/transaction.ts";
import { typeOf } from "../../stored/edits.ts";
import { FlowKeys } from "../../stored/keys.ts";
import { StoredRecords } from "../../stored/records.ts";
import { SoharaError } from "../../util/errors.ts";
import { deadLettersOfState, readCheckpoint, readStates, type RecoveryOptions } from "../recovery.ts";
import { KeyHomes } from "./key_homes.ts";
import type { Keyed } from "./keying.ts";
import { knownPartitions } from "./owners.ts";
import { subscriptionOf } from "./subscriptions.ts";

/** Says whose state lies under a `Keyed.id`. It is stored as JSON. */
interface Marker {
  step: string;
  type: string;
  key: string;
  /** The state is being removed, and a node that still has the step can't add to it. */
  isGone?: true;
}

/** The stored state of one keyed step. */
export class KeyedState {
  readonly homes: KeyHomes;
  readonly #keys: FlowKeys;

  constructor(readonly store: Store, lease: Lease | undefined, flow: string, readonly keyed: Keyed) {
    this.#keys = new FlowKeys(flow);
    const countPartitions = async () =>
      (await knownPartitions(store, flow)).filter((each) => subscriptionOf(each) === keyed.subscription).length;
    this.homes = new KeyHomes(store, lease, [...this.#keys.keyed(keyed.step.id), keyed.id, "homes"], countPartitions);
  }

  empty(): StepState {
    return new StepState(true);
  }

  /** `undefined` if the partition has none. */
  async read(partition: string): Promise<StepState | undefined> {
    const entries = (await Array.fromAsync(pagesOf(this.store, [...this.#prefix, partition]))).flat();
    return entries.length > 0
      ? new StepState(true, entries.map(({ key, value }) => [key.at(-1) as string, value]))
      : undefined;
  }

  async write(transaction: Transaction, changed: ReadonlyMap<string, StateChanges>): Promise<void> {
    const [marker] = await transaction.getMany([[...this.#keys.keyedSteps, this.keyed.id]]);
    if (!marker || fromBytes<Marker>(marker).isGone) {
      throw new SoharaError(`the node that leads has a version of the flow without step "${this.keyed.step.id}"`);
    }
    for (const [partition, changes] of changed) {
      for (const [name, bytes] of changes) transaction.write([...this.#prefix, partition, name], bytes);
    }
  }

  get #prefix(): Key {
    return stateKey(this.#keys, this.keyed.step.id, this.keyed.id);
  }
}

/** Throws if a step has state that it would no longer find, as it is now kept in another way. */
export async function checkKeying(store: Store, plan: Plan, keyed: readonly Keyed[]): Promise<void> {
  const keys = new FlowKeys(plan.name), fix = "Undo the edit, or give the step a new id to start afresh";
  for (const [id, { step, type, key, isGone }] of await markersOf(store, keys)) {
    const isStill = plan.steps.some((each) => each.id === step && typeOf(each) === type);
    if (isGone || !isStill || keyed.some((each) => each.id === id)) continue;
    if ((await store.list(stateKey(keys, step, id), { limit: 1 })).length === 0) continue;
    throw new SoharaError(
      `step "${step}" has state that is kept by partition, with ${key} as the messages' key, and this edit ` +
        `changes that key, the topic or the group. ${fix}`,
    );
  }
  const { steps: before = [] } = keyed.length > 0 && await readCheckpoint(store, plan.name, "serve") || {};
  for (const { step } of keyed) {
    if (before.some(({ id, type }) => id === step.id && type !== typeOf(step))) continue;
    const [first] = await store.list([...keys.state("serve"), step.id], { limit: 1 });
    if (!String(first?.key.at(-1)).startsWith(BLOB)) continue;
    throw new SoharaError(
      `step "${step.id}" has state for all keys together, and this edit would keep it by partition. ${fix}`,
    );
  }
}

/** For the leader. It notes the plan's keyed steps, and removes the state of others. Records in that become dead letters. */
export async function adoptKeying(options: RecoveryOptions, keyed: readonly Keyed[]): Promise<void> {
  const { store, lease, plan, clock } = options, storedRecords = new StoredRecords(store, plan.name);
  const { keys } = storedRecords, markers = await markersOf(store, keys);
  const mark = (id: string, marker: Marker) =>
    store.commit({ lease, writes: [{ key: [...keys.keyedSteps, id], value: toBytes(marker) }] });
  for (const [id, marker] of markers) {
    if (!marker.isGone && keyed.some((each) => each.id === id)) continue;
    await mark(id, { ...marker, isGone: true });
    const states = [...(await readStates(store, stateKey(keys, marker.step, id))).values()];
    const letters: Stored[] = (await deadLettersOfState(options, { id: marker.step, type: marker.type }, states))
      .map((letter) => stamped(letter, clock.now()));
    await transact(store, lease, async (transaction) => {
      await removeAll(store, [...keys.keyed(marker.step), id], transaction);
      for (const letter of letters) storedRecords.put(transaction, "dead", letter);
      transaction.write([...keys.keyedSteps, id], null);
    });
    markers.delete(id);
  }
  for (const { id, step, key } of keyed) {
    if (!markers.has(id)) await mark(id, { step: step.id, type: typeOf(step), key: key.source });
  }
}

/** Then the partition and the entry's name. */
function stateKey(keys: FlowKeys, step: string, id: string): Key {
  return [...keys.keyed(step), id, "state"];
}

async function markersOf(store: Store, keys: FlowKeys): Promise<Map<string, Marker>> {
  const entries = await store.list(keys.keyedSteps);
  return new Map(entries.map(({ key, value }) => [key.at(-1) as string, fromBytes<Marker>(value)]));
}
