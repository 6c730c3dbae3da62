// Clocks, timers and randomness.
import type { Random } from "../../../bench/data.ts";
import { randomOf } from "../scenario.ts";
import { current, type Scheduler, type SimulatedProcess, substitute } from "./scheduler.ts";

/** Shorter timers are part of some work, and are never delayed. */
const SHORT = 50;

class Timer {
  task?: { work?: () => void };

  constructor(readonly process: SimulatedProcess, readonly delay: number, readonly fire: () => void) {
    this.start();
  }

  start(): void {
    const { now, timerGrain } = this.process.scheduler, time = now + Math.max(Math.ceil(this.delay) || 0, 1);
    // The first process is the scenario itself, which keeps its times.
    const grain = this.delay < SHORT || this.process.pid === 0 ? 1 : timerGrain;
    this.task = this.process.at(Math.ceil(time / grain) * grain, this.fire);
  }

  unref(): this {
    return this;
  }
}

export function substituteTime(): void {
  substitute(Date, "now", ({ scheduler }) => scheduler.now);
  substitute(performance, "now", ({ scheduler }) => scheduler.now % 1e9);
  globalThis.Date = new Proxy(Date, {
    construct: (target, args, derived) =>
      Reflect.construct(target, args.length === 0 && current() ? [Date.now()] : args, derived),
  });

  substitute(globalThis, "setTimeout", (process, _, callback, delay = 0, ...args) => {
    return new Timer(process, delay, () => callback(...args));
  });
  substitute(globalThis, "setInterval", (process, _, callback, delay = 0) => {
    const timer: Timer = new Timer(process, delay, () => (timer.start(), callback()));
    return timer;
  });
  for (const name of ["clearTimeout", "clearInterval"]) {
    substitute(globalThis, name, (_, real, timer) => timer instanceof Timer ? delete timer.task!.work : real(timer));
  }
  substitute(Deno, "unrefTimer", () => {});
  substitute(AbortSignal, "timeout", (process, _, delay) => {
    const controller = new AbortController();
    new Timer(process, delay, () => controller.abort(new DOMException("Signal timed out.", "TimeoutError")));
    return controller.signal;
  });
}

export function substituteRandomness(): void {
  // The product draws one such number for the life of a module. So each task has a sequence of its own, which keeps the
  // first scenario of a simulator from taking another course than it would later.
  const sequences = new WeakMap<Scheduler, { task: number; random: Random }>();
  substitute(Math, "random", ({ scheduler }) => {
    const task = scheduler.taskCount;
    if (sequences.get(scheduler)?.task !== task) sequences.set(scheduler, { task, random: randomOf(task) });
    return sequences.get(scheduler)!.random(2 ** 32) / 2 ** 32;
  });
  substitute(crypto, "getRandomValues", ({ scheduler }, _, array) => {
    const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
    for (let at = 0; at < bytes.length; at++) bytes[at] = scheduler.random(256);
    return array;
  });
  substitute(crypto, "randomUUID", () => {
    return crypto.getRandomValues(new Uint8Array(15)).toHex().replace(/(.{8})(.{4})(.{3})(.{3})/, "$1-$2-4$3-8$4-");
  });
}
