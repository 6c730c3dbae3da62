import { type Binding, Refusal, type TriggerContext } from "../../contracts/trigger.ts";
import { rest, systemClock } from "../../util/clock.ts";
import { messageOf } from "../../util/errors.ts";
import { BindingSession } from "./binding_session.ts";
import type { TypeOffer } from "./type_offer.ts";
import type { TypeOffers } from "./type_offers.ts";

const REBIND_AFTER = 2000, LOOK_INTERVAL = 200;

/**
 * A trigger of a type that workers offer. It outlives their connections, and hands itself to one worker at a time, on the
 * node that holds its lease. The trigger registry never waits for a worker, so a slow one holds up no other trigger.
 */
export class OutsideBinding implements Binding {
  readonly #running: Promise<void>;
  #session?: BindingSession;
  #lastOffer?: TypeOffer;
  #isStandingBy = false;
  #failure?: string;
  /** Why the worker is kept waiting, though nothing is wrong with it. */
  #hold?: string;
  #logged?: string;

  constructor(readonly context: TriggerContext, readonly offers: TypeOffers) {
    this.#running = this.#run();
  }

  unbind(): Promise<void> {
    return this.#running;
  }

  worker(): string | undefined {
    return this.#session?.offer.connection.name;
  }

  describe(): string {
    if (this.#session) return `bound to ${this.#session.offer.connection.id}`;
    return this.#hold ?? "a worker of another node has it";
  }

  trouble(): string | undefined {
    return this.#session?.isAccepted ? undefined : this.#failure;
  }

  waitsFor(): string | undefined {
    if (this.#session?.isAccepted || this.#isStandingBy || (this.#failure ?? this.#hold) !== undefined) {
      return undefined;
    }
    return this.#session
      ? `it waits for ${this.#session.offer.connection.id} to bind it`
      : `it waits for a worker that offers the trigger type "${this.context.step.type}"`;
  }

  async #run(): Promise<void> {
    const { signal } = this.context;
    while (!signal.aborted) {
      const { changed } = this.offers;
      const pause = await this.#tryOnce().catch((error) => (this.#fail(error), REBIND_AFTER));
      if (pause > 0) await rest(systemClock, pause, AbortSignal.any([signal, changed]));
    }
  }

  /** Has a worker run the trigger for as long as it will, and gives the time until the next try. */
  async #tryOnce(): Promise<number> {
    const { context } = this, { store, key, step } = context;
    if (!this.offers.choose(step)) {
      this.#isStandingBy = false;
      this.#failure = this.#hold = undefined;
      this.#logOnce("info", `the trigger is pending: ${this.waitsFor()}`);
      return Infinity;
    }
    const lease = await store.acquire(key);
    this.#isStandingBy = !lease;
    if (!lease) return (this.#failure = this.#hold = undefined, LOOK_INTERVAL);
    try {
      // Workers may have come or gone meanwhile.
      const chosen = this.offers.choose(step, this.#lastOffer);
      if (!chosen) return 0;
      this.#lastOffer = chosen.offer;
      this.#session = new BindingSession(chosen.offer, context, lease, () => this.#logged = undefined);
      await this.#session.run(this.offers.open(this.#session), chosen.options);
      this.#failure = this.#hold = undefined;
      return 0;
    } finally {
      this.#session = undefined;
      await lease.release();
    }
  }

  #fail(error: unknown): void {
    const isHeld = error instanceof Refusal && error.reason === "backlog";
    this.#failure = isHeld ? undefined : messageOf(error);
    this.#hold = isHeld ? `it is held back: ${error.message}` : undefined;
    this.#isStandingBy = false;
    if (this.#hold) return this.#logOnce("info", this.#hold);
    if (error instanceof Refusal && error.reason === "stopping") return;
    this.#logOnce("error", `the trigger has failed, and is tried again: ${this.#failure}`);
  }

  /** A trouble that comes back at every try is logged again only after an event has been stored. */
  #logOnce(level: "info" | "error", message: string): void {
    if (message !== this.#logged) this.context.log(level, this.#logged = message);
  }
}
