import type { Store } from "../core/store.ts";
import { transact } from "../durable/draft.ts";
import { fromBytes, toBytes } from "../durable/stored_form.ts";
import { CONTROLS } from "./keys.ts";

/** What operators have changed on a running server. It lies over the files, and outlives restarts. */
export interface Controls {
  workers: Map<string, boolean>;
  flows: Map<string, FlowControls>;
}

export interface FlowControls {
  isPaused: boolean;
  /** Triggers that the file does not have, or has otherwise, by id and as a flow would spell them. */
  declared: Map<string, object>;
  switches: Map<string, "enabled" | "disabled" | "removed">;
}

type StoredFlow = { isPaused: boolean; declared: [string, object][]; switches: [string, never][] };

export function flowControls({ flows }: Controls, flow: string): FlowControls {
  return flows.getOrInsertComputed(flow, () => ({ isPaused: false, declared: new Map(), switches: new Map() }));
}

/** Those that have not been removed since. */
export function declaredIn({ declared, switches }: FlowControls): Map<string, object> {
  return new Map([...declared].filter(([id]) => switches.get(id) !== "removed"));
}

export async function readControls(store: Store): Promise<Controls> {
  return decode((await store.get(CONTROLS))?.value);
}

export function editControls(store: Store, edit: (controls: Controls) => void): Promise<void> {
  return transact(store, undefined, async (draft) => {
    const controls = decode((await draft.getMany([CONTROLS]))[0]);
    edit(controls);
    const flows = Array.from(controls.flows, ([name, { isPaused, declared, switches }]) => {
      return [name, { isPaused, declared: [...declared], switches: [...switches] }];
    });
    draft.write(CONTROLS, toBytes({ workers: [...controls.workers], flows }));
  });
}

function decode(bytes: Uint8Array | undefined): Controls {
  const { workers = [], flows = [] } = bytes
    ? fromBytes<{ workers: [string, boolean][]; flows: [string, StoredFlow][] }>(bytes)
    : {};
  return {
    workers: new Map(workers),
    flows: new Map(flows.map(([name, { isPaused, declared, switches }]) => {
      return [name, { isPaused, declared: new Map(declared), switches: new Map(switches) }];
    })),
  };
}
