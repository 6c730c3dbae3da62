import type { LogEntry } from "../../contracts/context.ts";
import { messageOf, UsageError } from "../../util/errors.ts";
import type { TriggerType, WorkerContext, WorkerType } from "../../contracts/trigger.ts";
import type { Worker as WorkerStatus } from "../../api/mod.ts";
import { notFound } from "../not_found.ts";
import type { WorkerConnection } from "../workers/connection.ts";

interface Worker {
  type: WorkerType;
  /** The trigger types that it provides. */
  types: string[];
  isOn: boolean;
  started?: { running: unknown };
}

/**
 * The registry of workers. It starts and stops the built-in ones, for which the trigger registry makes every change, one
 * at a time. Outside ones are here for as long as they are connected.
 */
export class Workers {
  onDeath?: (name: string) => void;
  readonly #workers = new Map<string, Worker>();
  readonly #connections = new Set<WorkerConnection>();

  constructor(
    types: readonly TriggerType[],
    readonly context: Omit<WorkerContext, "log" | "died">,
    readonly log: (entry: LogEntry) => void,
  ) {
    for (const { type, worker } of types) {
      if (worker) this.#workers.getOrInsert(worker.name, { type: worker, types: [], isOn: true }).types.push(type);
    }
  }

  connect(connection: WorkerConnection): void {
    const { name, signal } = connection;
    if (this.#workers.has(name)) throw new UsageError(`"${name}" is the name of a built-in worker; choose another`);
    this.#connections.add(connection);
    signal.addEventListener("abort", () => this.#connections.delete(connection));
  }

  get builtInNames(): string[] {
    return [...this.#workers.keys()];
  }

  isOn(name: string): boolean {
    return this.#named(name).isOn;
  }

  /** Throws what `switch` would. */
  check(name: string, isOn: boolean): void {
    if (this.#named(name).type.isEssential && !isOn) throw new UsageError(`the ${name} worker can't be turned off`);
  }

  switch(name: string, isOn: boolean): void {
    this.check(name, isOn);
    this.#named(name).isOn = isOn;
  }

  /** Gives what its `start` returned, and starts it first if need be. */
  async running(name: string): Promise<unknown> {
    const worker = this.#named(name);
    if (worker.started) return worker.started.running;
    const started: Worker["started"] = { running: undefined };
    started.running = await worker.type.start?.({
      ...this.context,
      log: (level, message) => this.log({ level, flow: "", step: `${name} worker`, message }),
      died: (cause) => {
        if (worker.started !== started) return;
        const message = `the ${name} worker died, and starts again: ${messageOf(cause)}`;
        this.log({ level: "error", flow: "", message });
        this.onDeath?.(name);
      },
    });
    return (worker.started = started).running;
  }

  async stop(name: string): Promise<void> {
    const worker = this.#named(name), { started } = worker;
    worker.started = undefined;
    try {
      if (started) await worker.type.stop?.(started.running);
    } catch (error) {
      this.log({ level: "warn", flow: "", message: `the ${name} worker failed as it stopped: ${messageOf(error)}` });
    }
  }

  list(): WorkerStatus[] {
    const builtIn = Array.from(this.#workers, ([name, { type, types, isOn, started }]): WorkerStatus => {
      const state = !isOn ? "off" : started ? "running" : "idle";
      return { name, summary: type.summary, state, types, essential: type.isEssential ?? false };
    });
    const outside = Array.from(Map.groupBy(this.#connections, ({ name }) => name), ([name, all]): WorkerStatus => ({
      name,
      summary: "A process outside the server.",
      state: "running",
      types: [...new Set(all.flatMap(({ triggerTypes }) => [...triggerTypes]))].sort(),
      essential: true,
      connections: all.map((connection) => connection.status()),
      functions: [...new Set(all.flatMap(({ functions }) => [...functions]))].sort(),
    }));
    return [...builtIn, ...outside];
  }

  #named(name: string): Worker {
    if (!this.#workers.has(name) && this.#connections.values().some((connection) => connection.name === name)) {
      throw new UsageError(`the ${name} worker is a process outside the server; start or stop it there`);
    }
    return this.#workers.get(name) ?? notFound("the server", "worker", name, this.#workers.keys());
  }
}
