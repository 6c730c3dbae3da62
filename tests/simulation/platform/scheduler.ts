// The virtual clock and the simulated processes. Everything that a real platform would do at a time of its own choosing
// is a task here, and tasks run one at a time in an order that depends only on the seed.
import { AsyncLocalStorage } from "node:async_hooks";
import { setImmediate } from "node:timers";
import type { Random } from "../../../bench/data.ts";
import type { Process } from "../machine.ts";

interface Task {
  time: number;
  owner: SimulatedProcess;
  /** It is absent once the task is cancelled. */
  work?: () => void;
}

const START = Date.UTC(2030, 0, 1);
/** A scenario needs a few thousand. */
const MAX_TASKS = 400_000;
/** The product and `node:stream` also yield with the real `setImmediate`, which is as deterministic as a promise. */
const TURNS_PER_TASK = 3;

const running = new AsyncLocalStorage<SimulatedProcess>();

/** The process whose code is running. Outside a simulation there is none, and the platform is the real one. */
export function current(): SimulatedProcess | undefined {
  return running.getStore();
}

export class Scheduler {
  now = START;
  /** Timers that are not short fire at the next multiple of this, which makes idle polling cheap. Timers may be late. */
  timerGrain = 1;
  /** The longest that the disk or the network takes. */
  maxLatency = 1;
  taskCount = 0;
  /** The latest comes first. */
  readonly #tasks: Task[] = [];
  readonly #realWork: Promise<unknown>[] = [];

  constructor(readonly random: Random) {}

  add(task: Task): Task {
    let at = this.#tasks.length;
    while (at > 0 && this.#tasks[at - 1].time <= task.time) at--;
    this.#tasks.splice(at, 0, task);
    return task;
  }

  /** Stops the clock until work on a real thread has ended, so that its duration changes nothing. */
  waitFor(work: Promise<unknown>): void {
    this.#realWork.push(work.catch(() => {}));
  }

  /** Runs tasks until the promise settles. */
  async runUntil<T>(result: Promise<T>): Promise<T> {
    let isSettled = false;
    result.catch(() => {}).then(() => isSettled = true);
    while (true) {
      for (let turn = 0; turn < TURNS_PER_TASK; turn++) await new Promise(setImmediate);
      if (this.#realWork.length > 0) {
        await Promise.all(this.#realWork.splice(0));
        continue;
      }
      if (isSettled) return await result;
      let task;
      do task = this.#tasks.pop(); while (task && !(task.work && task.owner.isAlive));
      if (!task) throw new Error("every process waits, and nothing is left to wake one");
      if (++this.taskCount > MAX_TASKS) throw new Error("the processes never come to rest");
      this.now = task.time;
      task.owner.run(task.work!);
    }
  }
}

/** What a process that has ended gets from any call, since its code can't be stopped in the middle of a function. */
class Ended extends Error {}

export class SimulatedProcess implements Process {
  readonly stdout: string[] = [];
  readonly stderr: string[] = [];
  readonly onTerminate = new Set<() => void>();
  /** What the operating system does when the process ends, such as closing its files. */
  readonly onExit = new Set<() => void>();
  isAlive = true;
  killedAt?: number;
  readonly #exit = Promise.withResolvers<number | "killed">();
  readonly exited = this.#exit.promise;
  #effectsLeft = Infinity;

  constructor(readonly scheduler: Scheduler, readonly pid: number) {}

  /** Runs code as this process. What it throws ends the process, as an uncaught error would. */
  run(work: () => unknown): void {
    try {
      running.run(this, work);
    } catch (error) {
      this.fail(error);
    }
  }

  at(time: number, work: () => void): Task {
    return this.scheduler.add({ time, owner: this, work });
  }

  /** Does the work after a latency, and never settles if the process has ended by then. */
  later<T>(work: () => T | Promise<T>): Promise<T> {
    const { now, random, maxLatency } = this.scheduler;
    return new Promise((resolve, reject) => {
      this.at(now + random(maxLatency + 1), () => {
        try {
          resolve(work());
        } catch (error) {
          reject(error);
        }
      });
    });
  }

  /** Delivers the result of real asynchronous work as a task. */
  adopt<T>(work: Promise<T>): Promise<T> {
    this.scheduler.waitFor(work);
    return this.later(() => work);
  }

  checkAlive(): void {
    if (!this.isAlive) throw new Ended();
  }

  /** Call it before each change that others can see. `inPart` makes the part of it that a kill may leave behind. */
  beforeEffect(inPart?: () => void): void {
    if (this.isAlive && this.#effectsLeft-- <= 0) {
      inPart?.();
      this.end("killed");
    }
    this.checkAlive();
  }

  terminate(): void {
    this.later(() =>
      this.onTerminate.size > 0 ? this.onTerminate.forEach((listener) => listener()) : this.end("killed")
    );
  }

  kill(effects: number): void {
    this.#effectsLeft = Math.min(effects, this.#effectsLeft);
    if (effects === 0) this.end("killed");
  }

  fail(error: unknown): void {
    if (this.isAlive) this.stderr.push(`uncaught: ${error instanceof Error ? error.stack : error}`);
    this.end(1);
  }

  end(status: number | "killed"): void {
    if (!this.isAlive) return;
    this.isAlive = false;
    if (status === "killed") this.killedAt = this.scheduler.now;
    running.exit(() => this.onExit.forEach((release) => release()));
    this.#exit.resolve(status);
  }
}

// deno-lint-ignore no-explicit-any
type Any = any;

/** Replaces a function of the platform for simulated processes. `real` is the original, bound to the same receiver. */
export function substitute(
  owner: Any,
  name: PropertyKey,
  simulated: (this: Any, process: SimulatedProcess, real: (...args: Any[]) => Any, ...args: Any[]) => unknown,
): void {
  const real = owner[name];
  Object.defineProperty(owner, name, {
    configurable: true,
    writable: true,
    value(...args: unknown[]) {
      const process = current();
      return process ? simulated.call(this, process, real.bind(this), ...args) : real.apply(this, args);
    },
  });
}

/** Runs platform code that may itself use the functions which are substituted. */
export function forReal<T>(work: () => T): T {
  return running.exit(work);
}
