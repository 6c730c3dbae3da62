import type { TriggerType } from "../../api/mod.ts";
import type { PlanStep } from "../../contracts/plan.ts";
import { Refusal } from "../../contracts/trigger.ts";
import type { Fields } from "../../data/value.ts";
import { UsageError } from "../../util/errors.ts";
import type { BindingSession } from "./binding_session.ts";
import type { WorkerConnection } from "./connection.ts";
import type { TypeOffer } from "./type_offer.ts";

const MOST_TYPES = 1000;

/** The trigger types that the workers of this node offer now, and the bindings that each worker has. */
export class TypeOffers {
  readonly #offers = new Map<WorkerConnection, Map<string, TypeOffer>>();
  readonly #sessions = new Map<string, BindingSession>();
  #changed = new AbortController();
  #lastSession = 0;

  /** Aborts when an offer next comes or goes. */
  get changed(): AbortSignal {
    return this.#changed.signal;
  }

  /** It takes the place of the connection's earlier offer of the type, whose triggers are then bound anew. */
  add(offer: TypeOffer): void {
    const { name, connection } = offer;
    if (connection.signal.aborted) return;
    const own = this.#offers.getOrInsertComputed(connection, () => {
      connection.signal.addEventListener("abort", () => this.#withdraw(connection));
      return new Map();
    });
    if (own.size >= MOST_TYPES && !own.has(name)) {
      throw new UsageError(`a connection can offer at most ${MOST_TYPES} trigger types`);
    }
    own.get(name)?.withdrawn.abort();
    own.set(name, offer);
    connection.triggerTypes.add(name);
    this.#announce();
  }

  /** Each type once, as the worker that came last describes it. */
  list(): TriggerType[] {
    return Array.from(new Map(this.#all().map((offer) => [offer.name, offer])).values(), (offer) => offer.describe());
  }

  /**
   * Of the offers whose schema takes the trigger's options, the one with the fewest bindings. Copies of a worker may
   * differ during an upgrade, so it throws only if none does. The one that has just `failed` at it comes last.
   */
  choose({ type, options }: PlanStep, failed?: TypeOffer): { offer: TypeOffer; options: Fields } | undefined {
    const sessions = Map.groupBy(this.#sessions.values(), ({ offer }) => offer);
    const load = (offer: TypeOffer) => offer === failed ? Infinity : sessions.get(offer)?.length ?? 0;
    const errors = [];
    for (const offer of this.#all().filter(({ name }) => name === type).sort((a, b) => load(a) - load(b))) {
      try {
        return { offer, options: offer.checkOptions(options) };
      } catch (error) {
        errors.push(error);
      }
    }
    if (errors.length > 0) throw errors.at(-1);
  }

  /** Gives the session the name by which its worker knows it, until it ends. */
  open(session: BindingSession): string {
    const name = `b${++this.#lastSession}`;
    if (!session.ended.aborted) this.#sessions.set(name, session);
    session.ended.addEventListener("abort", () => this.#sessions.delete(name));
    return name;
  }

  session(name: string, connection: WorkerConnection): BindingSession {
    const session = this.#sessions.get(name);
    if (session?.offer.connection === connection) return session;
    throw new Refusal("unbound", `this connection has no binding "${name}"; it may have ended`);
  }

  #all(): TypeOffer[] {
    return [...this.#offers.values()].flatMap((own) => [...own.values()]);
  }

  #withdraw(connection: WorkerConnection): void {
    for (const offer of this.#offers.get(connection)!.values()) offer.withdrawn.abort();
    this.#offers.delete(connection);
    this.#announce();
  }

  #announce(): void {
    const changed = this.#changed;
    this.#changed = new AbortController();
    changed.abort();
  }
}
