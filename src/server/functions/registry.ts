import type { FunctionStatus } from "../../api/mod.ts";
import { DEFAULT_TIMEOUT } from "../../components/web/calls.ts";
import { functionOfStep } from "../../contracts/function_name.ts";
import type {
  CallControl,
  CallerContext,
  DeclaredFunctions,
  FunctionHandle,
  Functions,
  Invocation,
} from "../../contracts/functions.ts";
import type { Plan } from "../../contracts/plan.ts";
import type { Store } from "../../contracts/store.ts";
import { RecordError } from "../../util/errors.ts";
import type { Telemetry } from "../observe/telemetry.ts";
import type { WorkerConnection } from "../workers/connection.ts";
import { Dispatcher } from "./dispatcher.ts";
import { FunctionMeter } from "./meter.ts";
import type { NodeOffer } from "./peers.ts";
import { Relay } from "./relay.ts";
import { type Offer, WorkerFunction } from "./worker_function.ts";

/** The triggers that workers have registered, of which the nodes tell each other along with their functions. */
interface Registrations {
  /** The flows of those that this node's workers have. */
  own(): string[];
  onPeersChanged(): void;
}

/**
 * The functions of one server: those that `sohara.yaml` declares, those that its connected workers offer, and else those
 * of the other nodes' workers.
 */
export class FunctionRegistry implements Functions {
  readonly dispatcher: Dispatcher = new Dispatcher();
  readonly relay: Relay;
  /** One that is not offered stays for as long as a caller has it open. */
  readonly #functions = new Map<string, { fn: WorkerFunction; callers: number }>();
  readonly #httpMeters = new Map<string, FunctionMeter>();

  constructor(
    readonly telemetry: Telemetry,
    store: Store,
    registrations: Registrations,
    readonly declared?: DeclaredFunctions,
  ) {
    this.relay = new Relay(store, telemetry.clock, {
      own: () => ({ functions: this.#ownOffers(), flows: registrations.own() }),
      offerOf: (name) => this.#ownOfferOf(name),
      call: async (name, ...call) => {
        const fn = this.#functions.get(name)?.fn;
        if (fn) await this.dispatcher.call(fn, ...call);
      },
      onPeersChanged: () => {
        for (const [name, { fn }] of this.#functions) if (this.has(name)) fn.wakeCallers();
        registrations.onPeersChanged();
      },
    });
    for (const name of declared?.byName.keys() ?? []) this.#httpMeters.set(name, new FunctionMeter(telemetry));
    telemetry.secrets.add(...declared?.secrets ?? []);
  }

  /** The names of those that can be called now. */
  get available(): string[] {
    const names = new Set([...this.#httpMeters.keys(), ...this.#functions.keys(), ...this.relay.peers.functions]);
    return [...names].filter((name) => this.has(name));
  }

  has(name: string): boolean {
    return this.isDeclared(name) || this.#offersOf(name).length > 0;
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
    const total = (of: "capacity" | "concurrency") =>
      this.#offersOf(name).reduce((sum, offer) => sum + offer[of], 0) || 1;
    entry.callers++;
    return Promise.resolve({
      takesBatches: true,
      get capacity() {
        return total("capacity");
      },
      get concurrency() {
        return total("concurrency");
      },
      call: (invocations, control) => this.#call(fn, invocations, timeout, control),
      close: () => Promise.resolve(void (entry.callers--, this.#forgetIfUnused(name))),
    });
  }

  offer(name: string, offer: Omit<Offer, "running">): void {
    this.#entryOf(name).fn.offer(offer);
    offer.connection.functions.add(name);
    this.relay.peers.announce();
    this.dispatcher.dispatch();
  }

  withdraw(name: string, connection: WorkerConnection): void {
    connection.functions.delete(name);
    this.#functions.get(name)?.fn.offers.delete(connection);
    this.relay.peers.announce();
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
        workers: [
          ...offers.map(({ connection }) => connection.id),
          ...this.#othersOffersOf(name).flatMap(({ workers }) => workers.map((id) => `${id} on another node`)),
        ],
        flows: named.filter(({ names }) => names.includes(name)).map(({ flow }) => flow),
        input: newest?.input?.source,
        output: newest?.output?.source,
        ...(this.#httpMeters.get(name) ?? fn?.meter ?? new FunctionMeter(this.telemetry)).read(),
        queued: fn?.demands.values().reduce((sum, { size }) => sum + size, 0) ?? 0,
      };
    });
  }

  /** The workers of this node get the calls while it has any. */
  async #call(fn: WorkerFunction, all: readonly Invocation[], timeout: number, control: CallControl): Promise<void> {
    const { name } = fn, { signal, interrupted, stopsAtFailure } = control;
    for (let open = all; open.length > 0 && !signal.aborted && !interrupted?.aborted;) {
      if (fn.offers.size === 0 && this.has(name)) await this.relay.call(name, open, timeout, control);
      else {
        try {
          return await this.dispatcher.call(fn, open, timeout, control);
        } catch (error) {
          if (!(error instanceof RecordError && error.outage && this.has(name))) throw error;
        }
      }
      if (stopsAtFailure && open.some(({ result }) => result instanceof RecordError)) return;
      open = open.filter(({ result }) => result === undefined);
    }
  }

  /** Those that get this node's calls. */
  #offersOf(name: string): NodeOffer[] {
    const own = this.#ownOfferOf(name);
    return own ? [own] : this.#othersOffersOf(name);
  }

  #othersOffersOf(name: string): NodeOffer[] {
    return this.relay.peers.offering(name).map(({ functions }) => functions.get(name)!);
  }

  #ownOffers(): [string, NodeOffer][] {
    const offered = this.#functions.entries().filter(([, { fn }]) => fn.offers.size > 0);
    return Array.from(offered, ([name]) => [name, this.#ownOfferOf(name)!]);
  }

  #ownOfferOf(name: string): NodeOffer | undefined {
    const fn = this.#functions.get(name)?.fn, offers = [...fn?.offers.values() ?? []];
    if (offers.length === 0) return undefined;
    const concurrency = offers.reduce((sum, offer) => sum + offer.concurrency, 0);
    return { capacity: fn!.capacity, concurrency, workers: offers.map(({ connection }) => connection.id) };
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
  return [...new Set(steps.flatMap((step) => functionOfStep(step) ?? []))];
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
