import { type Key, pagesOf, type Store } from "../../contracts/store.ts";
import type { Transaction } from "../../contracts/transaction.ts";
import { REGISTRATIONS } from "../keys.ts";

// The triggers that workers have registered for their functions, by the name of the flow that each makes. They are kept
// apart from the controls, a change of which every flow must look at.

export interface Registration {
  function: string;
  /** As a flow would spell it. */
  trigger: { id: string; type: string; timeout?: string };
  /** The expression for what the function gets. */
  input?: string;
}

/** Each is the JSON of a `Registration`. */
export async function readRegistrations(store: Store): Promise<Map<string, string>> {
  const entries = (await Array.fromAsync(pagesOf(store, REGISTRATIONS))).flat(), decoder = new TextDecoder();
  return new Map(entries.map(({ key, value }) => [key.at(-1) as string, decoder.decode(value)]));
}

export async function readRegistration(store: Store, flow: string): Promise<string | undefined> {
  const entry = await store.get(keyOf(flow));
  return entry && new TextDecoder().decode(entry.value);
}

export function writeRegistration(transaction: Transaction, flow: string, json: string | undefined): void {
  transaction.write(keyOf(flow), json === undefined ? null : new TextEncoder().encode(json));
  transaction.append(REGISTRATIONS, [new Uint8Array()]);
  transaction.trim(REGISTRATIONS, Number.MAX_SAFE_INTEGER);
}

function keyOf(flow: string): Key {
  return [...REGISTRATIONS, flow];
}
