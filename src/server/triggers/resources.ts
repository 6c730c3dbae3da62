import { fromBytes, toBytes } from "../../data/codec.ts";
import type { LogEntry } from "../../contracts/context.ts";
import { type Key, pagesOf } from "../../contracts/store.ts";
import type { Resource, WorkerContext } from "../../contracts/trigger.ts";
import type { Claimant } from "./claims.ts";

/** Then the name of a resource: a `Use`. */
const USES: Key = ["server", "resources"];
/** A trigger that is renamed or moved to another flow is declared again by then. */
const CHECK_AFTER = 500;

interface Use extends Resource {
  flow: string;
  step: string;
}

/**
 * Warns of what triggers have left behind outside Sohara. The store remembers each resource, so the warning also comes
 * for a trigger that was taken out while no server ran.
 */
export class UnusedResources {
  #cancel?: () => void;

  constructor(
    readonly context: Pick<WorkerContext, "store" | "clock" | "isInTransition">,
    readonly users: () => Claimant[],
    readonly log: (entry: LogEntry) => void,
  ) {}

  async record(user: Claimant): Promise<void> {
    const use = useOf(user);
    if (use) await this.context.store.commit({ writes: [{ key: [...USES, nameOf(use)], value: toBytes(use) }] });
  }

  checkSoon(): void {
    const { clock, isInTransition } = this.context;
    this.#cancel ??= clock.at(clock.now() + CHECK_AFTER, () => {
      this.#cancel = undefined;
      // If the store fails, the entries stay for the next check.
      if (isInTransition()) this.checkSoon();
      else this.#check().catch(() => {});
    });
  }

  close(): void {
    this.#cancel?.();
  }

  async #check(): Promise<void> {
    const { store } = this.context, used = new Set(this.users().flatMap((user) => useOf(user) ?? []).map(nameOf));
    for (const { key, value, version } of (await Array.fromAsync(pagesOf(store, USES))).flat()) {
      const use = fromBytes<Use>(value);
      // Another server may still have the trigger.
      if (used.has(nameOf(use)) || (await store.holders(use.lease)).length > 0) continue;
      this.log({ level: "warn", flow: use.flow, step: use.step, message: use.warning });
      await store.commit({ checks: [{ key, version }], writes: [{ key, value: null }] });
    }
  }
}

function useOf({ flow, step, type }: Claimant): Use | undefined {
  const resource = type.resource?.(step.options, { flow, step });
  return resource && { ...resource, flow, step: step.id };
}

function nameOf({ lease }: Resource): string {
  return lease.join("/");
}
