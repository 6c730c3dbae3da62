import { fromBytes, toBytes } from "../data/codec.ts";
import { UsageError } from "../util/errors.ts";
import type { Key } from "../contracts/store.ts";
import type { WorkerContext } from "../contracts/trigger.ts";
import type { Declaration } from "./triggers.ts";

/** Then a claim: the trigger that last held it. */
const HOLDERS: Key = ["server", "claims"];

export type Claimant = Pick<Declaration, "flow" | "step" | "type" | "isAdded">;

/** Another trigger that wants the same thing. */
export interface Conflict<Rival extends Claimant> {
  rival: Rival;
  claim: string;
  error: UsageError;
}

/**
 * Decides who gets what only one trigger can have, such as a route. A trigger of a file goes before one that was added,
 * and otherwise the last holder keeps it. So a restart moves nothing, in whichever order the flows are loaded.
 */
export class TriggerClaims {
  constructor(readonly context: Pick<WorkerContext, "store" | "listen">) {}

  conflictsOf<Rival extends Claimant>(claimant: Claimant, others: readonly Rival[]): Conflict<Rival>[] {
    const own = this.#claimsOf(claimant);
    return others.filter((rival) => own.size > 0 && nameOf(rival) !== nameOf(claimant)).flatMap((rival) =>
      [...this.#claimsOf(rival)].filter(([claim]) => own.has(claim)).map(([claim, label]) => {
        const error = new UsageError(`${label} is taken by ${nameOf(rival)}; change one of the two, or remove it`);
        return { rival, claim, error };
      })
    );
  }

  async rivalGoesFirst(claimant: Claimant, { rival, claim }: Conflict<Claimant>): Promise<boolean> {
    return rival.isAdded === claimant.isAdded ? await this.#holderOf(claim) === nameOf(rival) : claimant.isAdded;
  }

  async noteHolder(claimant: Claimant): Promise<void> {
    const name = nameOf(claimant), writes = [];
    for (const claim of this.#claimsOf(claimant).keys()) {
      if (await this.#holderOf(claim) !== name) writes.push({ key: [...HOLDERS, claim], value: toBytes(name) });
    }
    if (writes.length > 0) await this.context.store.commit({ writes });
  }

  async #holderOf(claim: string): Promise<string | undefined> {
    const entry = await this.context.store.get([...HOLDERS, claim]);
    return entry && fromBytes<string>(entry.value);
  }

  #claimsOf({ step, type }: Claimant): ReadonlyMap<string, string> {
    return type.claims?.(step.options, { step, listen: this.context.listen }) ?? new Map();
  }
}

function nameOf({ flow, step }: Claimant): string {
  return `${flow}/${step.id}`;
}
