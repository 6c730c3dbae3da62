import type { Transaction } from "../../contracts/transaction.ts";
import type { Store } from "../../contracts/store.ts";
import { type Fields, toPlain } from "../../data/value.ts";
import { parseWrapper, wrapperToJson } from "../../data/wrapper.ts";
import { transact } from "../../store/transaction.ts";
import { pack, unpack } from "../../stored/stored_form.ts";
import { CONTROL_CHANGES, CONTROLS } from "../keys.ts";

/** What operators have changed on a running server. It overrides the flow files, and survives restarts. */
export interface Controls {
  workers: Map<string, boolean>;
  flows: Map<string, FlowControls>;
}

export interface FlowControls {
  isPaused: boolean;
  /** The triggers that were added, by id and as a flow would spell them. */
  declared: Map<string, object>;
  switches: Map<string, "enabled" | "disabled" | "removed">;
  /** They win over the file and `--var`. */
  vars: Fields;
}

type StoredFlow = { isPaused: boolean; declared: [string, object][]; switches: [string, never][]; vars?: string };

interface StoredControls {
  workers?: [string, boolean][];
  flows?: [string, StoredFlow][];
}

export function noControls(): FlowControls {
  return { isPaused: false, declared: new Map(), switches: new Map(), vars: new Map() };
}

export function flowControls({ flows }: Controls, flow: string): FlowControls {
  return flows.getOrInsertComputed(flow, noControls);
}

/** The added triggers that have not been removed since. */
export function declaredIn({ declared, switches }: FlowControls): Map<string, object> {
  return new Map([...declared].filter(([id]) => switches.get(id) !== "removed"));
}

/** Whether the change of controls needs the flow to be checked into a new plan. */
export function needsNewPlan(before: FlowControls, now: FlowControls): boolean {
  const had = declaredIn(before);
  return pack(before.vars) !== pack(now.vars) ||
    declaredIn(now).entries().some(([id, trigger]) => wrapperToJson(had.get(id)) !== wrapperToJson(trigger));
}

export async function readControls(store: Store): Promise<Controls> {
  return decode((await store.get(CONTROLS))?.value);
}

export function editControls(
  store: Store,
  edit: (controls: Controls, transaction: Transaction) => unknown,
): Promise<void> {
  return transact(store, undefined, async (transaction) => {
    const controls = decode((await transaction.getMany([CONTROLS]))[0]);
    await edit(controls, transaction);
    const flows = Array.from(controls.flows, ([name, { isPaused, declared, switches, vars }]) => {
      return [name, { isPaused, declared: [...declared], switches: [...switches], vars: pack(vars) }];
    });
    // The options of a trigger may have numbers that a double would round.
    const json = wrapperToJson({ workers: [...controls.workers], flows });
    transaction.write(CONTROLS, new TextEncoder().encode(json));
    transaction.append(CONTROL_CHANGES, [new Uint8Array()]);
    transaction.trim(CONTROL_CHANGES, Number.MAX_SAFE_INTEGER);
  });
}

function decode(bytes: Uint8Array | undefined): Controls {
  const stored = bytes ? toPlain(parseWrapper(new TextDecoder().decode(bytes))) as StoredControls : {};
  const { workers = [], flows = [] } = stored;
  return {
    workers: new Map(workers),
    flows: new Map(flows.map(([name, { isPaused, declared, switches, vars = "{}" }]) => {
      return [name, {
        isPaused,
        declared: new Map(declared),
        switches: new Map(switches),
        vars: unpack(vars) as Fields,
      }];
    })),
  };
}
