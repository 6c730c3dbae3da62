import type { StepContext } from "../../contracts/context.ts";
import type { Plan } from "../../contracts/plan.ts";
import type { Registry } from "../../contracts/registry.ts";
import { StepState } from "../../contracts/state.ts";
import type { Step } from "../../contracts/step.ts";
import type { Store } from "../../contracts/store.ts";
import type { Transaction } from "../../contracts/transaction.ts";
import { FlowKeys } from "../../stored/keys.ts";
import type { RecoveryOptions } from "../recovery.ts";
import { adoptKeying, checkKeying, KeyedState } from "./keyed_state.ts";
import { KeyedStep } from "./keyed_step.ts";
import { keyedAmong, type Keying, keyingOf } from "./keying.ts";
import { checkClaims, type Claims, knownPartitions, PartitionOwner } from "./owners.ts";
import { checkSubscriptions } from "./renames.ts";

/** The broker partitions that one process has of a served flow, and the steps whose state lies in them. */
export class PartitionShare {
  private constructor(
    readonly options: RecoveryOptions,
    readonly claims: Claims,
    readonly keying: Map<string, Keying>,
  ) {}

  /** It throws if the flow has an edit that the stored state would not survive. */
  static async recover(options: RecoveryOptions): Promise<PartitionShare> {
    const { store, lease, plan, registry } = options;
    const keying = await checkPartitionedEdit(store, plan, registry),
      owner = new PartitionOwner(store, lease, plan.name);
    if (!options.claims) await owner.claim(await knownPartitions(store, plan.name));
    return new PartitionShare(options, options.claims ?? owner.claims, keying);
  }

  /** Removes the state of the keyed steps that an edit has removed. Call it once nothing can refuse that edit any more. */
  async adoptEdit(): Promise<void> {
    if (!this.options.isFollower) await adoptKeying(this.options, keyedAmong(this.keying));
  }

  /** Fences a checkpoint. */
  async check(transaction: Transaction): Promise<void> {
    if (this.claims.size > 0) await checkClaims(transaction, new FlowKeys(this.options.plan.name), this.claims);
  }

  /** See `StateBackend`. */
  instanceOf(context: StepContext, create: (context: StepContext) => Promise<Step>): Promise<Step> {
    const { store, lease, plan } = this.options, { step } = context, keying = this.keying.get(step.id);
    if (keying?.is === "keyed") {
      const stored = new KeyedState(store, lease, plan.name, keying);
      return Promise.resolve(new KeyedStep(stored, this.claims, context, create));
    }
    if (keying?.is !== "per event") return create(context);
    // All that it would store is the count of its results. They are told from other nodes' by their source instead.
    const id = `${step.id}@${crypto.randomUUID().slice(-12)}`;
    return create({ ...context, step: { ...step, id }, state: new StepState() });
  }
}

/** Throws if the plan would keep a step's state in another way than the store has it, or lose a trigger's place. */
export async function checkPartitionedEdit(store: Store, plan: Plan, registry: Registry): Promise<Map<string, Keying>> {
  const keying = await keyingOf(plan, registry);
  await checkSubscriptions(store, plan, registry);
  await checkKeying(store, plan, keyedAmong(keying));
  return keying;
}
