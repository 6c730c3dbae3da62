import type { FunctionStatus } from "../../api/mod.ts";
import { DEFAULT_TIMEOUT } from "../../components/web/calls.ts";
import type { CallerContext, DeclaredFunctions, FunctionHandle, Functions } from "../../contracts/functions.ts";
import type { Plan } from "../../contracts/plan.ts";
import type { Telemetry } from "../observe/telemetry.ts";
import type { WorkerConnection } from "../workers/connection.ts";
import { Dispatcher } from "./dispatcher.ts";
import { FunctionMeter } from "./meter.ts";
import { type Offer, WorkerFunction } from "./worker_function.ts";

/** The functions of one server: those that `sohara.yaml` declares, and those that its connected workers offer. */
export class FunctionRegistry implements Functions {
  readonly dispatcher: Dispatcher = new Dispatcher();
  /** One that is not offered stays for as long as a caller has it open. */
  readonly #functions = new Map<string, { fn: WorkerFunction; callers: number }>();
  readonly #httpMeters = new Map<string, FunctionMeter>();

  constructor(readonly telemetry: Telemetry, readonly declared?: DeclaredFunctions) {
    for (const name of declared?.byName.keys() ?? []) this.#httpMeters.set(name, new FunctionMeter(telemetry));
    telemetry.secrets.add(...declared?.secrets ?? []);
  }

  /** The names of those that can be called now. */
  get available(): string[] {
    return [...this.#httpMeters.keys(), ...this.#functions.keys().filter((name) => this.has(name))];
  }

  has(name: string): boolean {
    return this.isDeclared(name) || !!this.#functions.get(name)?.fn.offers.size;
  }

  isDeclared(name: string): boolean {
    return this.#httpMeters.has(name);
  }

  /** The absent functions that the flow names, each as a message puts it. */
  awaitedBy(plan: Plan): string[] {
    return functionsNamedIn(plan).filter((name) => !this.has(name)).map((name) => `the function "${name}"`);
  }

  open(name: string, context: CallerContext): Promise<FunctionHandle> {
    // A server makes one try, because it schedules the later ones itself.
    const http = this.declared?.open(name, context, 1);
    if (http) return Promise.resolve(metered(http, this.#httpMeters.get(name)!));
    const entry = this.#entryOf(name), { fn } = entry, timeout = context.step.timeout ?? DEFAULT_TIMEOUT;
    entry.callers++;
    return Promise.resolve({
      takesBatches: true,
      get capacity() {
        return fn.capacity;
      },
      call: (invocations, control) => this.dispatcher.call(fn, invocations, timeout, control),
      close: () => Promise.resolve(void (entry.callers--, this.#forgetIfUnused(name))),
    });
  }

  offer(name: string, offer: Omit<Offer, "running">): void {
    this.#entryOf(name).fn.offer(offer);
    offer.connection.functions.add(name);
    this.dispatcher.dispatch();
  }

  withdraw(name: string, connection: WorkerConnection): void {
    connection.functions.delete(name);
    this.#functions.get(name)?.fn.offers.delete(connection);
    this.dispatcher.dispatch();
    this.#forgetIfUnused(name);
  }

  /** Those that can be called, and those that these flows name. */
  list(plans: readonly Plan[]): FunctionStatus[] {
    const named = plans.map((plan) => ({ flow: plan.name, names: functionsNamedIn(plan) }));
    return [...new Set([...this.available, ...named.flatMap(({ names }) => names)])].sort().map((name) => {
      const fn = this.#functions.get(name)?.fn, offers = [...fn?.offers.values() ?? []];
      const newest = offers.sort((a, b) => a.connection.number - b.connection.number).at(-1);
      return {
        name,
        description: newest?.description ?? this.declared?.byName.get(name)?.description,
        state: this.has(name) ? "ready" : "pending",
        kind: this.isDeclared(name) ? "http" : "worker",
        workers: offers.map(({ connection }) => connection.id),
        flows: named.filter(({ names }) => names.includes(name)).map(({ flow }) => flow),
        input: newest?.input?.source,
        output: newest?.output?.source,
        ...(this.#httpMeters.get(name) ?? fn?.meter ?? new FunctionMeter(this.telemetry)).read(),
        queued: fn?.demands.values().reduce((sum, { size }) => sum + size, 0) ?? 0,
      };
    });
  }

  #entryOf(name: string): { fn: WorkerFunction; callers: number } {
    const create = () => new WorkerFunction(name, new FunctionMeter(this.telemetry), this.telemetry.clock);
    return this.#functions.getOrInsertComputed(name, () => ({ fn: create(), callers: 0 }));
  }

  /** One that was called keeps its counts. */
  #forgetIfUnused(name: string): void {
    const { fn, callers } = this.#functions.get(name) ?? {};
    if (callers === 0 && fn!.offers.size === 0 && fn!.meter.read().calls === 0) this.#functions.delete(name);
  }
}

function functionsNamedIn({ steps }: Plan): string[] {
  const names = steps.flatMap(({ kind, type, options, trigger }) =>
    kind === "transform" && type === "call" ? options.function as string : trigger?.condition?.function ?? []
  );
  return [...new Set(names)];
}

function metered(fn: FunctionHandle, meter: FunctionMeter): FunctionHandle {
  return {
    takesBatches: fn.takesBatches,
    capacity: fn.capacity,
    async call(invocations, control) {
      await fn.call(invocations, control).finally(meter.begin());
      meter.count(invocations);
    },
    close: async () => await fn.close?.(),
  };
}
