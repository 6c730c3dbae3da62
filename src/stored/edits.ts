// Stored records and state belong to a step by its id. This keeps an edit of the flow from giving them to another step,
// or from dropping records without a trace.

import { fromBytes, toBytes } from "../data/codec.ts";
import { CATEGORIES, type Envelope } from "../contracts/envelope.ts";
import { SoharaError } from "../util/errors.ts";
import { sha256 } from "../util/hash.ts";
import type { Plan, PlanStep } from "../contracts/plan.ts";
import type { Registry } from "../contracts/registry.ts";
import { BLOB, StepState } from "../contracts/state.ts";
import type { Lease, Store } from "../contracts/store.ts";
import { wrapperToJson } from "../data/wrapper.ts";
import { FlowKeys } from "./keys.ts";
import { StoredRecords } from "./records.ts";

/** A step of the flow as it last ran. The list of them is stored as JSON. */
interface StepOutline {
  id: string;
  /** `kind type`. */
  type: string;
  /** A hash of the type and the options, by which the step is known under another id. */
  signature: string;
  inputs: string[];
}

export type RemovedStep = Pick<StepOutline, "id" | "type"> & Partial<StepOutline>;

const JOIN = "control join";

export function typeOf({ kind, type }: PlanStep): string {
  return `${kind} ${type}`;
}

/** Throws if the flow has been edited in a way that the records and state in the store would not survive. */
export async function checkEdit(store: Store, plan: Plan): Promise<void> {
  const storedRecords = new StoredRecords(store, plan.name),
    { keys } = storedRecords,
    entry = await store.get(keys.outline);
  if (!entry) return;
  const before = fromBytes<StepOutline[]>(entry.value), now = outlineOf(plan);
  const hasRecords = async (id: string) =>
    (await Promise.all(CATEGORIES.map((category) => storedRecords.sizes(category)))).some((sizes) => sizes.has(id));
  const hasState = async (id: string) => {
    const firsts = (["serve", "held"] as const).map((scope) => store.list([...keys.state(scope), id], { limit: 1 }));
    return (await Promise.all(firsts)).flat().some(({ key }) => String(key.at(-1)).startsWith(BLOB)) ||
      (await store.list(keys.keyed(id), { limit: 1 })).length > 0;
  };
  for (const old of before) {
    const successor = now.find(({ id, type }) => id === old.id && type === old.type);
    const fix = successor?.signature === old.signature ? undefined : fixForShift(old, successor, before, now, plan);
    if (fix && (await hasRecords(old.id) || await hasState(old.id))) {
      throw new SoharaError(
        `the store has records or state of step "${old.id}", and this edit shifts the default ids. ${fix}`,
      );
    }
    if (old.type !== JOIN || (successor && !isRewired(old, successor)) || !await hasState(old.id)) continue;
    // Without a successor its records become dead letters, which is no help to partners that are still to come.
    const awaitsSome = (await Promise.all(ancestorsOf(old, before).map(hasRecords))).includes(true);
    if (!successor && !awaitsSome) continue;
    const way = awaitsSome
      ? "Make the edit once those have left"
      : "Give it a new id, which makes dead letters of them";
    throw new SoharaError(
      `records wait at the join "${old.id}" for their partners, so it must keep its id and its inputs, ` +
        `${old.inputs.join(", ")}, in that order. ${way}`,
    );
  }
}

/** Checks the flow against the outline of the one that last ran, and stores its own. Gives the previous outline. */
export async function adoptEdit(store: Store, lease: Lease | undefined, plan: Plan): Promise<StepOutline[]> {
  const key = new FlowKeys(plan.name).outline, value = toBytes(outlineOf(plan)), stored = (await store.get(key))?.value;
  const isSame = stored?.length === value.length && stored.every((byte, at) => byte === value[at]);
  if (!isSame) {
    await checkEdit(store, plan);
    await store.commit({ lease, writes: [{ key, value }] });
  }
  return stored ? fromBytes(stored) : [];
}

export function whyOrphaned(step: string): string {
  return `the record was waiting at step "${step}", which an edit of the flow removed or replaced`;
}

/** The records that a step held when an edit removed it, as dead letters. `undefined` if its state is of another kind. */
export async function deadLettersOfRemoved(
  { id, type, inputs }: RemovedStep,
  states: [string, Uint8Array][][],
  registry: Registry,
  now: number,
): Promise<Envelope[] | undefined> {
  const [kind, name] = type.split(/ (.*)/s) as [PlanStep["kind"], string];
  const { heldRecords } = await registry.get(kind, name)?.load() ?? {};
  const records = heldRecords && states.flatMap((entries) => heldRecords(new StepState(false, entries)));
  const message = whyOrphaned(id);
  return records?.map(({ record, provenance, input = 0 }, position) => ({
    step: id,
    from: inputs?.[input],
    record,
    provenance: provenance ?? { source: `${id} at ${now}`, position, timestamp: now },
    attempts: 0,
    error: { message, class: "data" },
  }));
}

function outlineOf({ steps, edges }: Plan): StepOutline[] {
  return steps.filter(({ kind }) => kind !== "source").map((step) => ({
    id: step.id,
    type: typeOf(step),
    signature: sha256(wrapperToJson([typeOf(step), step.options])).slice(0, 16),
    inputs: [...new Set(edges.filter(({ to }) => to === step.id).map(({ from }) => from))],
  }));
}

/**
 * Steps without an `id` are numbered by their order, as `http`, `http-2`. If the step that had such an id now has another,
 * or its id has gone to one that had another, this says which id to write in the flow.
 */
function fixForShift(
  old: StepOutline,
  successor: StepOutline | undefined,
  before: StepOutline[],
  now: StepOutline[],
  { steps }: Plan,
): string | undefined {
  const hasDefaultId = ({ id, type }: StepOutline) => id.replace(/-\d+$/, "").endsWith(type.split(" ")[1]);
  const isUnchanged = (step: StepOutline, among: StepOutline[]) =>
    among.some(({ id, signature }) => id === step.id && signature === step.signature);
  const advice = (step: StepOutline, id: string) => {
    const { place } = steps.find((each) => each.id === step.id)!;
    return `Write \`id: ${id}\` on the step ${place ? `in line ${place.line}` : `that is now "${step.id}"`}`;
  };
  if (!hasDefaultId(old)) return undefined;
  const moved = now.find((step) =>
    step.signature === old.signature && hasDefaultId(step) && !isUnchanged(step, before)
  );
  if (moved) return advice(moved, old.id);
  const former = before.find((step) =>
    step.signature === successor?.signature && hasDefaultId(step) && !isUnchanged(step, now)
  );
  return former && advice(successor!, former.id);
}

/** A join knows its inputs by their places, so one may be renamed, but not moved, added or removed. */
function isRewired({ inputs: before }: StepOutline, { inputs: now }: StepOutline): boolean {
  return before.length !== now.length || before.some((id, place) => now.includes(id) && now[place] !== id);
}

function ancestorsOf(step: StepOutline, steps: StepOutline[]): string[] {
  const found = new Set(step.inputs);
  for (const each of found) for (const input of steps.find(({ id }) => id === each)?.inputs ?? []) found.add(input);
  return [...found];
}
