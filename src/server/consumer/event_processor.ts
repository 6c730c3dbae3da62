import { batchOf, type Category, type EventOutcome, type Stored } from "../../contracts/envelope.ts";
import { type Cause, isTelemetry, TELEMETRY_TRACE } from "../../messaging/event.ts";
import type { Plan } from "../../contracts/plan.ts";
import type { Piece } from "../../contracts/source.ts";
import type { PendingWrite } from "../../contracts/transaction.ts";
import type { Admission } from "../../contracts/trigger.ts";
import type { CheckpointCoordinator } from "../../checkpoint/coordinator.ts";
import type { DurableCheckpoints } from "../../checkpoint/durable_checkpoints.ts";
import { Redelivery, type RoundHooks } from "../../stored/redelivery.ts";
import { Yielder } from "../../util/yielder.ts";
import { placeOf } from "../../data/lineage.ts";
import { Barrier } from "../../engine/chunks.ts";
import type { EventKind, EventScope } from "../../engine/event_scope.ts";
import type { Pipeline } from "../../engine/pipeline.ts";
import { eventId, localId } from "../keys.ts";
import type { FlowObserver } from "../observe/flow_observer.ts";
import type { Arrivals } from "./arrivals.ts";
import type { ReplyTracker } from "./reply_tracker.ts";
import { TriggerInput } from "./trigger_input.ts";
import { block, blockedKeys, nextBehind, unblock } from "./key_order.ts";
import type { Assignment } from "./assignment.ts";
import type { TimeLimits } from "./time_limits.ts";

const DEAD_LETTERS_LOGGED = 5;
/** After an outage thousands of keys may be blocked, and a checkpoint for each would take minutes. */
const KEYS_RELEASED_AT_ONCE = 200;
/** The most records that a round releases for one key. Those of a sequence share their waves. */
const RELEASED_FOR_KEY = 100, RELEASED_FOR_SEQUENCE = 1000;

/** Sends events and redelivered records through a flow, each round with a checkpoint. Its caller makes one call at a time. */
export class EventProcessor implements RoundHooks {
  /** Something has been through the steps that no checkpoint covers yet. */
  isDirty = false;
  readonly pipeline: Pipeline;
  readonly redelivery: Redelivery;
  readonly #inputs = new Map<string, TriggerInput>();
  /** Events that go through one by one wait for no I/O, and would keep requests waiting for a whole round. */
  readonly #yielder = new Yielder(1);
  readonly #events?: EventScope;
  /** While `order_by` keys are being released, those that have not been blocked again. */
  #releasing = new Set<string>();

  constructor(
    readonly coordinator: CheckpointCoordinator,
    readonly checkpoints: DurableCheckpoints,
    readonly replies: ReplyTracker,
    readonly assignment: Assignment,
    readonly observer: FlowObserver,
    readonly limits: TimeLimits,
  ) {
    const pipeline = this.pipeline = coordinator.pipeline;
    this.redelivery = new Redelivery(checkpoints.storedRecords, pipeline, this);
    this.#events = pipeline.nodes.find(({ events }) => events)?.events;
    replies.watch(pipeline.nodes);
  }

  get isShared(): boolean {
    return !this.assignment.isWhole;
  }

  /** `plan` gives each trigger's `when`, which is applied here and so is left out of the pipeline's plan. */
  async open(plan: Plan, admissions: ReadonlyMap<string, Admission | undefined>): Promise<void> {
    for (const node of this.pipeline.nodes.filter(({ step }) => step.trigger)) {
      const { when } = plan.steps.find(({ id }) => id === node.id)!;
      const input = new TriggerInput(node, when, this.pipeline, this.assignment, admissions.get(node.id));
      this.#inputs.set(node.id, input);
      await input.open();
    }
    await this.coordinator.open();
  }

  async close(succeeded: boolean): Promise<void> {
    await this.coordinator.close(succeeded);
    this.#yielder.close();
    for (const input of this.#inputs.values()) await input.close();
  }

  hasTrigger(id: string): boolean {
    return this.#inputs.has(id);
  }

  inputOf(trigger: string): TriggerInput | undefined {
    return this.#inputs.get(trigger);
  }

  onBarrier(barrier: Barrier): void {
    for (const { provenance, error, backlog } of barrier.parked) {
      const input = this.#inputs.get(provenance.source), trigger = input?.node, { order } = provenance;
      if (!error && input?.order?.trustsBacklogs) continue;
      if (!(error || backlog) || !trigger || order === undefined || !this.assignment.ownsKey(trigger.id, order)) {
        continue;
      }
      block(trigger, order);
      this.#releasing.delete(order);
    }
    this.isDirty = !barrier.snapshots;
    this.#logDeadLetters(barrier);
  }

  /** Starts the event to which the next records belong. It has an id only if a trigger fired it. */
  begin(kind: EventKind, id?: string): void {
    this.#events?.begin(kind, id);
  }

  /** A checkpoint barrier that ends the event at hand. */
  barrier(): Barrier {
    return Object.assign(this.coordinator.barrier(), { endsEvent: true });
  }

  /**
   * One round. `advance` moves the cursor past the events, in the same transaction as all that they caused. What the steps
   * make of many events inherits the most hops among the `causes`.
   */
  async processRound(all: Arrivals[], causes: readonly Cause[], advance: PendingWrite["write"]): Promise<void> {
    const barrier = this.barrier();
    const isOneByOne = this.replies.needsEventsApart ||
      this.pipeline.nodes.some(({ can }) => can.eventScope && !can.eventScope?.ignoresEvents?.());
    const hops = causes.reduce((most, { hops = 0 }) => Math.max(most, hops), 0);
    this.replies.cause = { hops, trace: causes.length > 0 && isTelemetry(causes[0]) ? TELEMETRY_TRACE : undefined };
    this.begin("whole");
    for (const arrivals of all) {
      // A step's request for the last batch goes out first, so that this one is read while the step waits for the answer.
      if (arrivals !== all[0]) await this.#yielder.yieldIfDue();
      const { trigger, size } = arrivals, input = this.#inputs.get(trigger);
      this.#noteArrivals(arrivals);
      if (!input) barrier.deadLetters.push(...orphansOf(trigger, await arrivals.read(0, size)));
      else if (!isOneByOne || size === 0) await input.admit(await arrivals.read(0, size));
      else for (let index = 0; index < size; index++) await this.#processAlone(input, arrivals, index);
    }
    this.noteGuarded(barrier.outcomes);
    barrier.pendingWrites.push({ write: advance });
    await this.pipeline.flush(barrier);
    await this.redelivery.releaseSyncs();
  }

  rereads(trigger: string): boolean {
    return !!this.#inputs.get(trigger)?.decoder;
  }

  async before(category: Category, envelopes: Stored[], barrier: Barrier): Promise<void> {
    await this.replies.resume(envelopes);
    this.observer.resume(envelopes);
    for (const { provenance } of envelopes) {
      if (category === "dead") this.limits.reset(provenance);
      else this.replies.parked(provenance, -1);
    }
    for (const [id, letters] of Map.groupBy(envelopes.filter(({ error }) => error), ({ step }) => step)) {
      await this.#inputs.get(id)?.retry(letters);
    }
    this.noteGuarded(barrier.outcomes);
  }

  async after(envelopes: Stored[]): Promise<void> {
    for (const [trigger, own] of Map.groupBy(envelopes, ({ provenance }) => provenance.source)) {
      await this.#release(trigger, [...new Set(own.flatMap(({ provenance }) => provenance.order ?? []))]);
    }
  }

  /** A process may have stopped between a key's last retry and the release of the records behind it. */
  async releaseKeys(): Promise<void> {
    for (const [id, { node }] of this.#inputs) await this.#release(id, blockedKeys(node));
  }

  /** A round without events. What the steps' timers emit in it counts as one event. */
  async checkpoint(): Promise<void> {
    this.begin(this.redelivery.holdsEvents ? "resumed" : "whole");
    await this.pipeline.flush(this.barrier());
  }

  #noteArrivals({ trigger, size, eventAt }: Arrivals): void {
    const { tallies } = this.checkpoints;
    if (!tallies || this.#inputs.get(trigger)?.node.step.handler) return;
    for (let index = 0; index < size; index++) {
      const { position, ...arrival } = eventAt(index);
      tallies.begin(localId(trigger, position), { trigger, ...arrival });
    }
  }

  async #processAlone(input: TriggerInput, arrivals: Arrivals, index: number): Promise<void> {
    const { position, hops, trace } = arrivals.eventAt(index);
    this.begin("whole", localId(input.node.id, position));
    this.replies.cause = { hops, trace };
    await input.admit(await arrivals.read(index, index + 1));
    await this.pipeline.flush(Object.assign(new Barrier(), { endsEvent: true }));
    this.begin("whole");
    await this.#yielder.yieldIfDue();
  }

  /** A key stays blocked until the last record behind it has gone, or new ones would overtake those. */
  async #release(trigger: string, keys: string[]): Promise<void> {
    const input = this.#inputs.get(trigger), { storedRecords } = this.checkpoints;
    const due = keys.filter((key) => this.assignment.ownsKey(trigger, key));
    while (input && due.length > 0) {
      const group = due.splice(0, KEYS_RELEASED_AT_ONCE), queues = new Map<string, Stored[][]>();
      const limit = input.order?.keepsSequence ? RELEASED_FOR_SEQUENCE : RELEASED_FOR_KEY;
      const found = await Promise.all(group.map((key) => nextBehind(input.node, key, storedRecords, limit)));
      found.forEach((held, index) => {
        if (!held) return;
        if (held.length > 0) return queues.set(group[index], input.order?.wavesOf(held) ?? held.map((each) => [each]));
        unblock(input.node, group[index]);
        this.isDirty = true;
      });
      if (queues.size > 0) await this.#enterInWaves(input, queues);
      due.unshift(...queues.keys());
    }
  }

  /** One round, in which the first wave of each key goes through the flow, then the second, and so on. */
  async #enterInWaves(input: TriggerInput, queues: Map<string, Stored[][]>): Promise<void> {
    await this.replies.resume([...queues.values()].flat(2));
    const entered: Stored[] = [], barrier = this.barrier(), keys = this.#releasing = new Set(queues.keys());
    this.begin("resumed");
    for (let wave; (wave = [...keys].flatMap((key) => queues.get(key)!.shift() ?? [])).length > 0;) {
      for (const { provenance } of wave) this.replies.parked(provenance, -1);
      await input.enter(batchOf(wave), true);
      entered.push(...wave);
    }
    input.node.storedCount -= entered.length;
    for (const envelope of entered) barrier.removed.push({ category: "parked", envelope });
    await this.pipeline.flush(barrier);
    await this.redelivery.releaseEventsOf(entered);
  }

  #logDeadLetters({ deadLetters }: Barrier): void {
    const { flow, telemetry: { log } } = this.observer, unlogged = deadLetters.length - DEAD_LETTERS_LOGGED;
    for (const { step, provenance, error } of deadLetters.slice(0, DEAD_LETTERS_LOGGED)) {
      const { source, position, line } = provenance, place = line === undefined ? "" : ` (${placeOf(provenance)})`;
      const message = `${eventId(flow, source, position)} is a dead letter: ${error?.message}${place}`;
      log({ level: "warn", flow, step, message });
    }
    if (unlogged > 0) {
      log({ level: "warn", flow, message: `so are ${unlogged} more; \`sohara dead-letters\` lists them` });
    }
  }

  noteGuarded(outcomes: EventOutcome[]): void {
    for (const [step, { guarded, thinned }] of this.#inputs) {
      for (const position of guarded) outcomes.push({ event: localId(step, position), is: "guarded", step });
      for (const position of thinned.splice(0)) outcomes.push({ event: localId(step, position), is: "thinned", step });
      guarded.clear();
    }
  }
}

function orphansOf(step: string, { batch }: Piece): Barrier["deadLetters"] {
  const error = {
    message: `the event came by the trigger "${step}", which has been removed`,
    class: "data" as const,
  };
  // No step has seen any of the event, so none will have gone on without these records.
  return Array.from(batch.rows, (row) => {
    return { step, record: batch.record(row), provenance: batch.lineage(row), attempts: 0, error, isAwaited: true };
  });
}
