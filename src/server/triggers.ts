import { isDeepStrictEqual } from "node:util";
import type { Clock } from "../core/clock.ts";
import type { LogEntry, LogLevel } from "../core/context.ts";
import { messageOf } from "../core/errors.ts";
import type { PlanStep } from "../core/plan.ts";
import type { Binding, TriggerContext, TriggerType } from "../core/trigger.ts";
import { Turns } from "../core/turns.ts";
import type { Trigger } from "./admin/api.ts";
import type { Workers } from "./workers.ts";

/** A trigger of a served flow. */
export interface Declaration extends Pick<TriggerContext, "flow" | "reaches" | "key" | "submit" | "isThrough"> {
  step: PlanStep;
  type: TriggerType;
  isEnabled: boolean;
  /** An operator declared it, and not the flow's file. */
  isAdded: boolean;
  mask(text: string): string;
}

interface Slot {
  declaration: Declaration;
  bound?: { binding: Binding; controller: AbortController };
  failure?: string;
}

const REBIND_AFTER = 2000;

/** Keeps each declaration bound while it is enabled and its worker is on. Changes take effect one at a time. */
export class TriggerRegistry {
  readonly #slots = new Map<string, Slot>();
  readonly #turns = new Turns();
  #cancelRetry?: () => void;

  constructor(readonly workers: Workers, readonly clock: Clock, readonly log: (entry: LogEntry) => void) {
    workers.onDeath = (name) =>
      this.#turns.take(async () => {
        await this.#stopWorker(name);
        // A worker that dies as soon as it starts must not spin.
        this.#retryLater();
      });
  }

  /** Takes the place of a declaration with the same flow and id, whose binding stays if nothing about it changes. */
  declare(declaration: Declaration): Promise<void> {
    return this.#turns.take(async () => {
      const slot = this.#slots.getOrInsert(slotName(declaration.flow, declaration.step.id), { declaration });
      if (!isDeepStrictEqual(essenceOf(slot.declaration), essenceOf(declaration))) await this.#unbind(slot);
      slot.declaration = declaration;
      await this.#bind(slot);
    });
  }

  remove(flow: string, id: string): Promise<void> {
    return this.#turns.take(async () => {
      const slot = this.#slots.get(slotName(flow, id));
      this.#slots.delete(slotName(flow, id));
      if (slot) await this.#unbind(slot);
    });
  }

  /** Turning a worker off leaves its triggers pending, and turning it on binds them. */
  switchWorker(name: string, isOn: boolean): Promise<void> {
    return this.#turns.take(async () => {
      this.workers.switch(name, isOn);
      await (isOn ? this.#bindAll() : this.#stopWorker(name));
    });
  }

  close(): Promise<void> {
    return this.#turns.take(async () => {
      this.#cancelRetry?.();
      for (const { name } of this.workers.list()) await this.#stopWorker(name);
      this.#slots.clear();
    });
  }

  list(): Trigger[] {
    return Array.from(this.#slots.values(), (slot) => this.#statusOf(slot));
  }

  /** Of a trigger that no server has yet tried to bind. */
  statusOf(declaration: Declaration): Trigger {
    return this.#statusOf({ declaration, bound: { binding: {}, controller: new AbortController() } });
  }

  #statusOf({ declaration: { flow, step, type, isEnabled, isAdded, mask }, bound, failure }: Slot): Trigger {
    const { name: worker } = type.worker;
    const description = step.description && mask(step.description);
    const facts = { flow, id: step.id, type: type.type, worker, description, added: isAdded };
    if (!isEnabled) return { ...facts, state: "disabled" };
    if (!this.workers.isOn(worker)) {
      return { ...facts, state: "pending", detail: `the ${worker} worker is off; run: sohara worker add ${worker}` };
    }
    if (!bound) return { ...facts, state: "failed", detail: failure ?? `the ${worker} worker is starting again` };
    const detail = bound.binding.describe?.();
    const next = bound.binding.nextTimes?.().map((time) => new Date(time).toISOString());
    return { ...facts, state: "active", detail: detail && mask(detail), next };
  }

  async #bind(slot: Slot): Promise<void> {
    const { declaration: { flow, step, type, isEnabled, reaches, key, mask } } = slot;
    if (slot.bound || !isEnabled || !this.workers.isOn(type.worker.name)) return;
    const controller = new AbortController();
    try {
      const binding = await type.bind?.(step.options, {
        flow,
        step,
        reaches,
        key,
        worker: await this.workers.running(type.worker.name),
        store: this.workers.context.store,
        clock: this.clock,
        signal: controller.signal,
        log: (level, message) => this.#say(slot, level, message),
        submit: (event) => slot.declaration.submit(event),
        isThrough: (id) => slot.declaration.isThrough(id),
      });
      slot.bound = { binding: binding ?? {}, controller };
      if (slot.failure) this.#say(slot, "info", "the trigger is bound now");
      slot.failure = undefined;
    } catch (error) {
      controller.abort();
      const failure = mask(messageOf(error));
      if (failure !== slot.failure) this.#say(slot, "error", `the trigger can't be bound: ${failure}`);
      slot.failure = failure;
      this.#retryLater();
    }
  }

  async #unbind(slot: Slot): Promise<void> {
    const { bound } = slot;
    slot.bound = slot.failure = undefined;
    try {
      bound?.controller.abort();
      await bound?.binding.unbind?.();
    } catch (error) {
      this.#say(slot, "warn", `the trigger failed as it was unbound: ${messageOf(error)}`);
    }
  }

  async #bindAll(): Promise<void> {
    for (const slot of this.#slots.values()) await this.#bind(slot);
  }

  async #stopWorker(name: string): Promise<void> {
    for (const slot of this.#slots.values()) if (slot.declaration.type.worker.name === name) await this.#unbind(slot);
    await this.workers.stop(name);
  }

  #retryLater(): void {
    this.#cancelRetry ??= this.clock.at(this.clock.now() + REBIND_AFTER, () => {
      this.#cancelRetry = undefined;
      this.#turns.take(() => this.#bindAll());
    });
  }

  #say({ declaration: { flow, step, mask } }: Slot, level: LogLevel, message: string): void {
    this.log({ level, flow, step: step.id, message: mask(message) });
  }
}

function slotName(flow: string, id: string): string {
  return JSON.stringify([flow, id]);
}

/** All that a binding can depend on. */
function essenceOf({ step: { type, options, timeout, vars }, isEnabled, reaches }: Declaration): unknown {
  return { type, options, timeout, vars, isEnabled, reaches };
}
