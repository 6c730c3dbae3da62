import type { FollowsInput, ParksRecords, Timers } from "../../contracts/capabilities.ts";
import type { StepContext } from "../../contracts/context.ts";
import { batchOf, type Returned } from "../../contracts/envelope.ts";
import type { Output } from "../../contracts/output.ts";
import type { StateChanges, StepState } from "../../contracts/state.ts";
import type { Arrival, Operator, Step } from "../../contracts/step.ts";
import type { Batch } from "../../data/batch.ts";
import { type Capabilities, capabilitiesOf } from "../../engine/capabilities.ts";
import { Selector } from "../../expr/selector.ts";
import { RecordError } from "../../util/errors.ts";
import { numberOf } from "./key_homes.ts";
import type { KeyedState } from "./keyed_state.ts";
import type { Claims } from "./owners.ts";
import { OrderedOutput } from "./ordered_output.ts";
import { subscriptionOf } from "./subscriptions.ts";

/** A record that nobody can take yet comes back at this pace. */
const HAND_OVER_DELAY = 100;

interface Instance {
  operator: Operator;
  can: Capabilities;
  state: StepState;
}

/**
 * Stands for a step that has one instance for each partition on this node, and gives each record to that of its key's home.
 * A record whose home is on another node is parked under that partition, and the owner takes it from the store.
 */
export class KeyedStep implements Operator, Timers, ParksRecords, FollowsInput {
  inputProgress: FollowsInput["inputProgress"] = undefined;
  readonly #instances = new Map<string, Instance>();
  readonly #key: Selector;
  /** Records have come by other partitions than their homes, so those of one key are no longer sure to be in order. */
  #hasStrays = false;
  #hasWarned = false;

  constructor(
    readonly stored: KeyedState,
    readonly claims: Claims,
    readonly context: StepContext,
    readonly create: (context: StepContext) => Promise<Step>,
  ) {
    this.#key = new Selector(stored.keyed.key, context.scope);
  }

  async open(): Promise<void> {
    const own = this.#ownPartitions(), states = await Promise.all(own.map((partition) => this.stored.read(partition)));
    for (const [at, state] of states.entries()) if (state) await this.#start(own[at], state);
  }

  async process(given: Batch, out: Output, from: string, arrival: Arrival): Promise<void> {
    const { batch, column } = this.#key.read(given, out);
    if (batch.size === 0) return;
    const homes = await this.stored.homes.of(batch.rows, column, (row) => this.#seenIn(batch, row));
    const originOf = batch.lineage.withoutMetadata ?? batch.lineage;
    const first = originOf(batch.rows[0]).partition, isAtHome = homes.every((home) => home === first);
    this.#hasStrays ||= !isAtHome &&
      homes.some((home, at) => home !== (originOf(batch.rows[at]).partition ?? home));
    const ordered = isAtHome ? undefined : new OrderedOutput(batch, out);
    for (const [home, part] of isAtHome ? [[first, batch] as const] : partsOf(batch, homes)) {
      if (home === undefined) this.#refuse(part, out);
      else if (!this.claims.has(home)) this.#handOver(part, home, out);
      else {
        const { operator } = this.#instances.get(home) ?? await this.#start(home, this.stored.empty());
        await operator.process(part, this.#outputOf(home, ordered?.output ?? out), from, arrival);
      }
    }
    await ordered?.flush();
  }

  unpark(returned: readonly Returned[], out: Output): Promise<void> {
    const batch = batchOf(returned.map(({ parked }) => parked));
    this.#hasStrays = true;
    return this.process(batch, out, this.context.inputs[0].from, { isSide: false });
  }

  nextWake(): number | undefined {
    let next = Infinity;
    for (const { can } of this.#instances.values()) next = Math.min(next, can.timers?.nextWake() ?? Infinity);
    return next < Infinity ? next : undefined;
  }

  async wake(out: Output): Promise<void> {
    const now = this.context.host.clock.now();
    for (const [partition, { can: { timers } }] of this.#instances) {
      if ((timers?.nextWake() ?? Infinity) <= now) await timers!.wake(this.#outputOf(partition, out));
    }
  }

  async save(): Promise<void> {
    const changed = new Map<string, StateChanges>();
    for (const [partition, { operator, state }] of this.#instances) {
      await operator.save?.();
      const changes = state.takeChanges();
      if (changes.size > 0) changed.set(partition, changes);
    }
    if (changed.size > 0) {
      this.context.store.withCommit({ write: (transaction) => this.stored.write(transaction, changed) });
    }
  }

  async close(): Promise<void> {
    for (const { operator } of this.#instances.values()) await operator.close?.();
  }

  #ownPartitions(): string[] {
    return [...this.claims.keys().filter((each) => subscriptionOf(each) === this.stored.keyed.subscription)];
  }

  /** For a record that did not come by the step's broker, any partition will do. */
  #seenIn(batch: Batch, row: number): string | undefined {
    const { partition } = batch.lineage(row);
    return partition && subscriptionOf(partition) === this.stored.keyed.subscription
      ? partition
      : this.#ownPartitions()[0];
  }

  async #start(partition: string, state: StepState): Promise<Instance> {
    const operator = await this.create({ ...this.context, state }) as Operator, can = capabilitiesOf(operator);
    if (can.input) {
      can.input.inputProgress = () => {
        const progress = this.inputProgress?.(), isInOrder = !this.#hasStrays && !this.stored.keyed.otherTrigger;
        return progress && isInOrder ? { ...progress, isInterleaved: false } : progress;
      };
    }
    await operator.open?.();
    // A step tracks its changes from its first `save` on.
    await operator.save?.();
    this.#instances.set(partition, { operator, can, state });
    return { operator, can, state };
  }

  /** Each instance numbers the records that it makes from 0, so their ids need its partition too. */
  #outputOf(partition: string, out: Output): Output {
    const stamped = (batch: Batch) => {
      if (batch.size === 0 || batch.lineage(batch.rows[0]).source !== this.context.step.id) return batch;
      const start = `${numberOf(partition)}-`;
      return batch.withLineage((row) => {
        const made = batch.lineage(row);
        return { ...made, position: start + made.position, partition };
      });
    };
    return { ...out, emit: (batch, target) => out.emit(stamped(batch), target) };
  }

  #handOver(batch: Batch, partition: string, out: Output): void {
    const { host: { clock }, log } = this.context, wakeAt = clock.now() + HAND_OVER_DELAY;
    // An `order_by` key is released by the node that read the record, which will not see it again.
    const moved = batch.withLineage((row) => ({ ...batch.lineage(row), partition, order: undefined }));
    for (const row of moved.rows) out.park(moved, row, { wakeAt });
    if (this.#hasWarned || !this.#hasStrays) return;
    this.#hasWarned = true;
    log(
      "warn",
      "some records came by another partition than the one that has their key's state, and go there through the " +
        "store, which is slow. If the topic has got more partitions, give the step a new id to start afresh",
    );
  }

  #refuse(batch: Batch, out: Output): void {
    const problem = "the step keeps its state by the partitions of a broker, and this node has none yet";
    for (const row of batch.rows) out.fail(batch, row, new RecordError(problem, { class: "io", outage: true }));
  }
}

/** `homes` go by index into the batch's rows. */
function partsOf(batch: Batch, homes: (string | undefined)[]): [home: string | undefined, Batch][] {
  const groups = Map.groupBy(batch.rows, (_, index) => homes[index]);
  return Array.from(groups, ([home, rows]) => [home, batch.select(Int32Array.from(rows))]);
}
