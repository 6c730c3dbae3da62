import { fromBytes, toBytes } from "../../data/codec.ts";
import { UsageError } from "../../util/errors.ts";
import type { Key } from "../../contracts/store.ts";
import type { PlanStep } from "../../contracts/plan.ts";
import type { TriggerType, WorkerContext } from "../../contracts/trigger.ts";

/** Then a claim: the trigger that last held it. */
const HOLDERS: Key = ["server", "claims"];

export interface Claimant {
  flow: string;
  step: PlanStep;
  type: TriggerType;
  origin: Origin;
}

/** Who declared a trigger. Of two that claim the same, the earlier here wins. */
const ORIGINS = ["file", "operator", "worker"] as const;
export type Origin = typeof ORIGINS[number];

export function rankOf({ origin }: Claimant): number {
  return ORIGINS.indexOf(origin);
}

/** Another trigger with the same claim. */
export interface Conflict<Other extends Claimant> {
  other: Other;
  claim: string;
  error: UsageError;
}

/**
 * Decides which trigger gets an exclusive resource, such as a route. Their origins decide, and between equals the
 * last holder keeps it. So a restart moves nothing, in whichever order the flows are loaded.
 */
export class TriggerClaims {
  constructor(readonly context: Pick<WorkerContext, "store" | "listen">) {}

  conflictsOf<Other extends Claimant>(claimant: Claimant, others: readonly Other[]): Conflict<Other>[] {
    const own = this.#claimsOf(claimant);
    const clashes = (other: Claimant, claim: string) =>
      own.has(claim) ||
      own.keys().some((mine) => shadows(claimant, mine, other, claim) || shadows(other, claim, claimant, mine));
    return others.filter((other) => own.size > 0 && nameOf(other) !== nameOf(claimant)).flatMap((other) =>
      [...this.#claimsOf(other)].filter(([claim]) => clashes(other, claim)).map(([claim, label]) => {
        const error = new UsageError(`${label} is taken by ${nameOf(other)}; change one of the two, or remove it`);
        return { other, claim, error };
      })
    );
  }

  async losesTo(claimant: Claimant, { other, claim }: Conflict<Claimant>): Promise<boolean> {
    if (other.origin !== claimant.origin) return rankOf(other) < rankOf(claimant);
    return await this.#holderOf(claim) === nameOf(other);
  }

  async recordHolder(claimant: Claimant): Promise<void> {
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

  #claimsOf({ flow, step, type }: Claimant): ReadonlyMap<string, string> {
    return type.claims?.(step.options, { flow, step, listen: this.context.listen }) ?? new Map();
  }
}

function shadows({ origin, type }: Claimant, claim: string, other: Claimant, othersClaim: string): boolean {
  return origin === "worker" && other.origin !== "worker" && !!type.shadows?.(claim, othersClaim);
}

function nameOf({ flow, step }: Claimant): string {
  return `${flow}/${step.id}`;
}
