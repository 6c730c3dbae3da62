import { resolve } from "pathe";
import type { Plan } from "../contracts/plan.ts";
import type { Store } from "../contracts/store.ts";

export interface DataOptions {
  /** The data folder, as `--data` gives it. */
  data?: string;
  /** A store to use in place of the one in the data folder, such as one in memory. It is left open. */
  store?: Store;
}

/** `--data`, else `SOHARA_DATA`, else the flow's `checkpoint.store`, else `.sohara` beside the flow. */
export function dataFolderOf(plan: Pick<Plan, "folder" | "checkpoint">, data?: string): string {
  return resolve(Deno.cwd(), data || Deno.env.get("SOHARA_DATA") || plan.checkpoint?.store || `${plan.folder}/.sohara`);
}

/** The store of the flows in `flows`: that which their `sohara.yaml` names, or else the one in the data folder. */
export async function openStoreOf(flows: string, folder: string | undefined): Promise<Store> {
  const [{ openStore }, { remoteAdapterOf }] = await Promise.all([import("../store/mod.ts"), import("./settings.ts")]);
  return await openStore({ ...remoteAdapterOf(flows), folder });
}

/** A flow's store, which is neither loaded nor made until something asks for it. */
export class FlowData {
  /** Absent where the caller brought a store. */
  readonly folder?: string;
  /** The caller chose the folder. */
  readonly isNamed: boolean;
  readonly #given?: Store;
  #opening?: Promise<Store>;

  constructor(readonly plan: Pick<Plan, "folder" | "checkpoint" | "isDryRun">, { data, store }: DataOptions) {
    this.#given = store;
    this.isNamed = data !== undefined;
    this.folder = store ? data : dataFolderOf(plan, data);
  }

  get wasOpened(): boolean {
    return this.#opening !== undefined;
  }

  open(): Promise<Store> {
    return this.#opening ??= this.#open();
  }

  async #open(): Promise<Store> {
    if (this.#given) return this.#given;
    if (!this.plan.isDryRun) return await openStoreOf(this.plan.folder, this.folder);
    return await (await import("../store/mod.ts")).openStore({ name: "memory" });
  }

  async close(): Promise<void> {
    if (!this.#given) await this.#opening?.then((store) => store.close(), () => {});
  }
}
