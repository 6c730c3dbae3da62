import { isDeepStrictEqual } from "node:util";
import type { Clock } from "../../util/clock.ts";
import type { LogEntry, LogLevel } from "../../contracts/context.ts";
import { messageOf } from "../../util/errors.ts";
import { type Binding, Refusal, type TriggerContext } from "../../contracts/trigger.ts";
import { Mutex } from "../../util/mutex.ts";
import type { Trigger } from "../../api/mod.ts";
import { type Claimant, rankOf, TriggerClaims } from "./claims.ts";
import { UnusedResources } from "./resources.ts";
import type { Workers } from "./workers.ts";

/** A trigger of a served flow. */
export interface Declaration
  extends Claimant, Pick<TriggerContext, "reaches" | "isPaused" | "key" | "submit" | "isThrough" | "untilDrained"> {
  isEnabled: boolean;
  /** Why it is pending. One with claims stays bound and refuses events, so that callers are told to come back. */
  waitsFor?: string;
  mask(text: string): string;
}

interface Slot {
  declaration: Declaration;
  bound?: { binding: Binding; controller: AbortController };
  failure?: string;
}

const REBIND_AFTER = 2000;

/**
 * From `start` on, keeps each declaration bound while it is enabled and its worker is on. Changes take effect one at a
 * time.
 */
export class TriggerRegistry {
  readonly #slots = new Map<string, Slot>();
  readonly #mutex = new Mutex();
  readonly #claims: TriggerClaims;
  readonly #resources: UnusedResources;
  #isStarted = false;
  #cancelRetry?: () => void;

  constructor(readonly workers: Workers, readonly clock: Clock, readonly log: (entry: LogEntry) => void) {
    this.#claims = new TriggerClaims(workers.context);
    const inUse = () => this.#declarations().filter(({ isEnabled }) => isEnabled);
    this.#resources = new UnusedResources(workers.context, inUse, log);
    workers.onDeath = (name) =>
      this.#mutex.run(async () => {
        await this.#stopWorker(name);
        // A worker that dies as soon as it starts must not spin.
        this.#retryLater();
      });
  }

  start(): Promise<void> {
    return this.#mutex.run(() => {
      this.#isStarted = true;
      return this.#bindAll();
    });
  }

  /** Each replaces the declaration with its flow and id. The binding stays if nothing that it depends on changes. */
  declare(declarations: readonly Declaration[]): Promise<void> {
    return this.#mutex.run(async () => {
      const changes = declarations.map((declaration) => {
        const slot = this.#slots.getOrInsert(slotName(declaration.flow, declaration.step.id), { declaration });
        return { slot, declaration, hasClaims: declaration.type.claims !== undefined };
      });
      // Triggers with claims are rebound first and together, so that they can swap paths and no path is closed for long.
      const others = changes.filter(({ hasClaims }) => !hasClaims).map((change) => [change]);
      for (const group of [changes.filter(({ hasClaims }) => hasClaims), ...others]) {
        for (const { slot, declaration } of group) {
          if (!isDeepStrictEqual(bindingInputsOf(slot.declaration), bindingInputsOf(declaration))) {
            await this.#unbind(slot);
          }
          slot.declaration = declaration;
        }
        await this.#bindAll(group.map(({ slot }) => slot));
      }
      // One may have been waiting for what another has just given up.
      await this.#bindAll();
    });
  }

  remove(flow: string, ids: Iterable<string>): Promise<void> {
    return this.#mutex.run(async () => {
      const slots = Array.from(ids).flatMap((id) => this.#slots.get(slotName(flow, id)) ?? []);
      // Paths close last, since a renamed trigger is about to open them again.
      for (const slot of sortedLast(slots, ({ type }) => type.claims !== undefined)) {
        this.#slots.delete(slotName(flow, slot.declaration.step.id));
        await this.#unbind(slot);
      }
      if (this.#isStarted) this.#resources.checkSoon();
    });
  }

  /** Throws if another trigger, even one that is off for now, has something that this one would claim and not get. */
  refuseConflicts(claimant: Claimant): void {
    const rivals = this.#declarations().filter((other) => rankOf(other) <= rankOf(claimant));
    const [conflict] = this.#claims.conflictsOf(claimant, rivals);
    if (conflict) throw conflict.error;
  }

  /** Turning a worker off leaves its triggers pending, and turning it on binds them. */
  switchWorker(name: string, isOn: boolean): Promise<void> {
    return this.#mutex.run(async () => {
      this.workers.switch(name, isOn);
      await (isOn ? this.#bindAll() : this.#stopWorker(name));
    });
  }

  close(): Promise<void> {
    return this.#mutex.run(async () => {
      this.#isStarted = false;
      this.#cancelRetry?.();
      this.#resources.close();
      for (const name of this.workers.builtInNames) await this.#stopWorker(name);
      this.#slots.clear();
    });
  }

  list(): Trigger[] {
    return Array.from(this.#slots.values(), (slot) => this.#statusOf(slot));
  }

  hasWorkerOn({ worker }: Claimant["type"]): boolean {
    return !worker || this.workers.isOn(worker.name);
  }

  /** One that is bound may still be listed as failed, for a trouble that it sits out by itself. */
  isBound({ flow, id }: Trigger): boolean {
    return this.#slots.get(slotName(flow, id))?.bound !== undefined;
  }

  /** Before `start`, a trigger that is on shows as active. */
  #statusOf({ declaration, bound, failure }: Slot): Trigger {
    const { flow, step, type, isEnabled, origin, mask } = declaration;
    const worker = type.worker?.name ?? bound?.binding.worker?.() ?? "";
    const description = step.description && mask(step.description);
    const facts = { flow, id: step.id, type: type.type, worker, description, added: origin !== "file" };
    if (!isEnabled) return { ...facts, state: "disabled" };
    if (!this.hasWorkerOn(type)) {
      return { ...facts, state: "pending", detail: `the ${worker} worker is off; run: sohara worker add ${worker}` };
    }
    const waitsFor = declaration.waitsFor ?? bound?.binding.waitsFor?.();
    if (waitsFor !== undefined) return { ...facts, state: "pending", detail: mask(waitsFor) };
    if (!this.#isStarted) return { ...facts, state: type.isOutside ? "pending" : "active" };
    if (!bound) return { ...facts, state: "failed", detail: failure ?? `the ${worker} worker is starting again` };
    const trouble = bound.binding.trouble?.();
    if (trouble !== undefined) return { ...facts, state: "failed", detail: mask(trouble) };
    const detail = bound.binding.describe?.();
    const next = bound.binding.nextTimes?.().map((time) => new Date(time).toISOString());
    return { ...facts, state: "active", detail: detail && mask(detail), next };
  }

  async #bind(slot: Slot): Promise<void> {
    const { declaration: { flow, step, type, reaches, isPaused, key } } = slot;
    if (!this.#isStarted || slot.bound || !isWanted(slot.declaration) || !this.hasWorkerOn(type)) return;
    const controller = new AbortController();
    try {
      await this.#claim(slot);
      const binding = await type.bind?.(step.options, {
        flow,
        step,
        reaches,
        isPaused,
        key,
        worker: type.worker && await this.workers.running(type.worker.name),
        store: this.workers.context.store,
        clock: this.clock,
        signal: controller.signal,
        log: (level, message) => this.#logFor(slot, level, message),
        submit(event) {
          const { waitsFor, submit } = slot.declaration;
          return waitsFor === undefined ? submit(event) : Promise.reject(new Refusal("unbound", waitsFor));
        },
        isThrough: (id) => slot.declaration.isThrough(id),
        untilDrained: (signal) => slot.declaration.untilDrained(signal),
      });
      slot.bound = { binding: binding ?? {}, controller };
      if (slot.failure) this.#logFor(slot, "info", "the trigger is bound now");
      slot.failure = undefined;
    } catch (error) {
      controller.abort();
      this.#fail(slot, error);
    }
  }

  /** Throws if a conflicting trigger wins, and otherwise unbinds the conflicting ones. */
  async #claim({ declaration }: Slot): Promise<void> {
    const enabled = this.#declarations().filter(({ isEnabled }) => isEnabled);
    const conflicts = this.#claims.conflictsOf(declaration, enabled);
    const slotOf = ({ flow, step }: Declaration) => this.#slots.get(slotName(flow, step.id))!;
    for (const conflict of conflicts) {
      const isHeld = slotOf(conflict.other).bound && conflict.other.origin === declaration.origin;
      if (isHeld || await this.#claims.losesTo(declaration, conflict)) throw conflict.error;
    }
    for (const { other } of conflicts) {
      if (!slotOf(other).bound) continue;
      await this.#unbind(slotOf(other));
      this.#fail(slotOf(other), this.#claims.conflictsOf(other, [declaration])[0].error);
    }
  }

  #fail(slot: Slot, error: unknown): void {
    const failure = slot.declaration.mask(messageOf(error));
    if (failure !== slot.failure) this.#logFor(slot, "error", `the trigger can't be bound: ${failure}`);
    slot.failure = failure;
    this.#retryLater();
  }

  async #unbind(slot: Slot): Promise<void> {
    const { bound } = slot;
    slot.bound = slot.failure = undefined;
    try {
      bound?.controller.abort();
      await bound?.binding.unbind?.();
    } catch (error) {
      this.#logFor(slot, "warn", `the trigger failed as it was unbound: ${messageOf(error)}`);
    }
  }

  /** The triggers of files are bound first, so that an added one can't take a port from them. */
  async #bindAll(slots: Iterable<Slot> = this.#slots.values()): Promise<void> {
    const unbound = [...slots].filter(({ bound }) => !bound).sort((a, b) =>
      rankOf(a.declaration) - rankOf(b.declaration)
    );
    for (const slot of unbound) await this.#bind(slot);
    // A full disk must not fail a trigger that is bound.
    for (const { bound, declaration } of unbound) {
      if (!bound) continue;
      await Promise.allSettled([this.#claims.recordHolder(declaration), this.#resources.record(declaration)]);
    }
    if (this.#isStarted) this.#resources.checkSoon();
  }

  #declarations(): Declaration[] {
    return Array.from(this.#slots.values(), ({ declaration }) => declaration);
  }

  async #stopWorker(name: string): Promise<void> {
    for (const slot of this.#slots.values()) if (slot.declaration.type.worker?.name === name) await this.#unbind(slot);
    await this.workers.stop(name);
  }

  #retryLater(): void {
    this.#cancelRetry ??= this.clock.at(this.clock.now() + REBIND_AFTER, () => {
      this.#cancelRetry = undefined;
      this.#mutex.run(() => this.#bindAll());
    });
  }

  #logFor({ declaration: { flow, step, mask } }: Slot, level: LogLevel, message: string): void {
    this.log({ level, flow, step: step.id, message: mask(message) });
  }
}

function sortedLast(slots: Slot[], isLast: (declaration: Declaration) => boolean): Slot[] {
  return slots.toSorted((a, b) => Number(isLast(a.declaration)) - Number(isLast(b.declaration)));
}

function slotName(flow: string, id: string): string {
  return JSON.stringify([flow, id]);
}

/** All that a binding can depend on. */
function bindingInputsOf(declaration: Declaration): unknown {
  const { step: { type, options, timeout, vars }, reaches, isPaused } = declaration;
  return { type, options, timeout, vars, isWanted: isWanted(declaration), reaches, isPaused };
}

function isWanted({ isEnabled, waitsFor, type }: Declaration): boolean {
  return isEnabled && (waitsFor === undefined || type.claims !== undefined);
}
