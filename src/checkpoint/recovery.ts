// Reads a flow's last checkpoint, and removes what a finished or abandoned run has left in the store.

import type { Host } from "../contracts/context.ts";
import { type Envelope, stamped, type Stored } from "../contracts/envelope.ts";
import type { Plan } from "../contracts/plan.ts";
import type { Registry } from "../contracts/registry.ts";
import { BLOB } from "../contracts/state.ts";
import { type Key, type Lease, pagesOf, type Store } from "../contracts/store.ts";
import { fromBytes, toBytes } from "../data/codec.ts";
import { removeAll, transact } from "../store/transaction.ts";
import { adoptEdit, deadLettersOfRemoved, type RemovedStep, typeOf } from "../stored/edits.ts";
import { FlowKeys, type Scope } from "../stored/keys.ts";
import { StoredRecords } from "../stored/records.ts";
import { unlessMissing } from "../util/paths.ts";
import type { Checkpoint, RunNote } from "./checkpoint_store.ts";
import type { Claims } from "./partitions/owners.ts";

export interface RecoveryOptions extends Pick<Host, "clock" | "log"> {
  registry: Registry;
  store: Store;
  /** From `store.acquire(new FlowKeys(name).lease)`. Every transaction is fenced by it. */
  lease: Lease | undefined;
  plan: Plan;
  scope: Scope;
  /** For a flow that has no checkpoint yet. */
  runId: string;
  /** The data folder. */
  folder?: string;
  /** The broker partitions that a served flow has here. Without this it claims them all, as a command does. */
  claims?: Claims;
  /** Another node leads the flow, and its plan decides what state is kept by partition. */
  isFollower?: boolean;
}

/** The entries of each step's state, by the step's id. */
export type StoredStates = Map<string, [name: string, bytes: Uint8Array][]>;

export async function readCheckpoint<Note extends RunNote>(
  store: Store,
  flow: string,
  scope: Scope,
): Promise<Checkpoint<Note> | undefined> {
  const entry = await store.get(new FlowKeys(flow).checkpoint(scope));
  return entry && fromBytes(entry.value);
}

/**
 * The last checkpoint, without the steps that an edit has removed or given another type. A source that is missing keeps
 * its position, since a trigger may only be switched off.
 */
export async function recoverCheckpoint<Note extends RunNote>(
  options: RecoveryOptions,
): Promise<Checkpoint<Note> | undefined> {
  const { store, lease, plan, scope } = options, before = await adoptEdit(store, lease, plan);
  const read = () => readCheckpoint<Note>(store, plan.name, scope);
  const checkpoint = await read() ?? (scope === "serve" ? await agreeOnRunId(options).then(read) : undefined);
  if (!checkpoint) return undefined;
  const types = new Map(plan.steps.map((step) => [step.id, typeOf(step)]));
  const gone = checkpoint.steps.filter(({ id, type }) =>
    types.get(id) !== type && (types.has(id) || !type.startsWith("source "))
  );
  if (gone.length === 0) return checkpoint;
  checkpoint.steps = checkpoint.steps.filter((step) => !gone.includes(step));
  await forgetSteps(options, gone.map((step) => ({ ...before.find(({ id }) => id === step.id), ...step })), checkpoint);
  return checkpoint;
}

/** The state under a prefix, by the part of the keys that follows it. */
export async function readStates(store: Store, prefix: Key): Promise<StoredStates> {
  const states: StoredStates = new Map();
  for await (const page of pagesOf(store, prefix)) {
    for (const { key, value } of page) {
      const [step, name] = key.slice(prefix.length) as string[];
      states.getOrInsert(step, []).push([name, value]);
    }
  }
  return states;
}

/** Where the steps of a flow keep files that their state refers to. */
export function workFolder({ folder, plan, scope }: RecoveryOptions): string | undefined {
  return folder && `${folder}/work/${scope}-${encodeURIComponent(plan.name)}`;
}

/** Removes the records that an unfinished run has set aside, as the run that takes its place will do so again. */
export async function abandon({ store, lease, plan, scope }: RecoveryOptions, last: Checkpoint): Promise<void> {
  const storedRecords = new StoredRecords(store, plan.name);
  const abandoned = { ...last, note: { ...last.note, phase: "abandoned" } };
  await store.commit({ lease, writes: [{ key: storedRecords.keys.checkpoint(scope), value: toBytes(abandoned) }] });
  for (const category of ["parked", "dead"] as const) await storedRecords.discardRun(category, last.runId);
}

/** Removes a run's state and files, and leaves `last` as its checkpoint. The state of the `held` steps is kept for redrives. */
export async function retire(
  options: RecoveryOptions,
  last: Checkpoint | undefined,
  held: string[] = [],
): Promise<void> {
  const { store, lease, plan, scope } = options, keys = new FlowKeys(plan.name), folder = workFolder(options);
  await transact(store, lease, async (transaction) => {
    for (const step of held) {
      for await (const page of pagesOf(store, [...keys.state(scope), step])) {
        for (const { key, value } of page) transaction.write([...keys.state("held"), step, key.at(-1)!], value);
      }
    }
    for (const prefix of [keys.state(scope), keys.delivered(scope)]) await removeAll(store, prefix, transaction);
    transaction.write(keys.checkpoint(scope), last ? toBytes(last) : null);
  });
  if (folder) unlessMissing(() => Deno.removeSync(folder, { recursive: true }));
}

/** Nodes that start together must have one run id, as it is part of the idempotency keys of their calls. */
async function agreeOnRunId({ store, lease, plan, scope, runId }: RecoveryOptions): Promise<void> {
  const key = new FlowKeys(plan.name).checkpoint(scope);
  await transact(store, lease, async (transaction) => {
    const [stored] = await transaction.getMany([key]);
    if (!stored) transaction.write(key, toBytes({ runId, steps: [] } satisfies Checkpoint));
  });
}

/** The records that a removed step held, as dead letters. It has one state, or one for each partition. */
export async function deadLettersOfState(
  { plan, registry, clock, log }: RecoveryOptions,
  step: RemovedStep,
  states: [name: string, bytes: Uint8Array][][],
): Promise<Envelope[]> {
  const kept = states.filter((entries) => entries.some(([name]) => name.startsWith(BLOB)));
  const held = kept.length > 0 ? await deadLettersOfRemoved(step, kept, registry, clock.now()) : [];
  if (held?.length === 0) return [];
  const effect = held
    ? `the ${held.length} records that it held are dead letters`
    : "its keys or open windows are dropped";
  log({ level: "warn", flow: plan.name, step: step.id, message: `the step is gone, and ${effect}` });
  return held ?? [];
}

/** Removes the steps' state. Records that they held become dead letters. */
async function forgetSteps(options: RecoveryOptions, gone: RemovedStep[], checkpoint: Checkpoint): Promise<void> {
  const { store, lease, plan, scope, clock } = options;
  const storedRecords = new StoredRecords(store, plan.name), { keys } = storedRecords;
  const states = await readStates(store, keys.state(scope)), letters: Stored[] = [];
  for (const step of gone) {
    const held = await deadLettersOfState(options, step, [states.get(step.id) ?? []]);
    for (const letter of held) letters.push(stamped(letter, clock.now()));
  }
  await transact(store, lease, async (transaction) => {
    for (const { id } of gone) await removeAll(store, [...keys.state(scope), id], transaction);
    for (const letter of letters) storedRecords.put(transaction, "dead", letter);
    transaction.write(keys.checkpoint(scope), toBytes(checkpoint));
  });
}
