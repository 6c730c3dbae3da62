import { type Binding, Refusal, type TriggerContext } from "../../contracts/trigger.ts";
import { type Lease, StoreError } from "../../contracts/store.ts";
import { DatabaseError } from "../../sql/errors.ts";
import { Reconnect } from "../../sql/postgres/replication/stream.ts";
import { rest } from "../../util/clock.ts";
import { messageOf } from "../../util/errors.ts";
import { type CaptureOptions, keyOfSlot, slotOf } from "./options.ts";
import { runSession } from "./session.ts";

/** A new slot waits for the database's open transactions, and other triggers are not bound meanwhile. */
const BIND_WITHIN = 5000;
const LEASE_INTERVAL = 500, FIRST_WAIT = 100, LONGEST_WAIT = 2000;

/**
 * Resolves once the slot exists, so that a server which is ready misses no change. It throws if something is wrong that
 * only the user can mend, but not for an outage.
 */
export async function startCapture(options: CaptureOptions, context: TriggerContext): Promise<Binding> {
  const supervisor = new CaptureSupervisor(options, context),
    running = supervisor.run(),
    settled = new AbortController();
  await Promise.race([supervisor.firstTry.promise, running, rest(context.clock, BIND_WITHIN, settled.signal)])
    .finally(() => settled.abort());
  supervisor.isBound = true;
  return {
    unbind: () => running,
    describe: () => `slot ${supervisor.slot}, ${supervisor.activity}`,
    trouble: () => supervisor.trouble,
  };
}

/** Keeps one session going on the node that holds the slot's lease. Each starts from what the store has. */
class CaptureSupervisor {
  readonly slot: string;
  readonly firstTry = Promise.withResolvers<void>();
  isBound = false;
  activity = "connecting";
  trouble?: string;
  #wait = FIRST_WAIT;

  constructor(readonly options: CaptureOptions, readonly context: TriggerContext) {
    this.slot = slotOf(options, context);
  }

  /** Resolves once the trigger is unbound or the server stops. It rejects only before `isBound`. */
  async run(): Promise<void> {
    const { store, clock, signal, flow } = this.context;
    do {
      let lease: Lease | undefined;
      try {
        lease = await store.acquire(keyOfSlot(this.slot), `the flow "${flow}"`);
        if (lease) await this.#session(AbortSignal.any([signal, lease.lost]));
        this.#report("read by another node");
        this.#wait = LEASE_INTERVAL;
      } catch (error) {
        if (signal.aborted || (error instanceof Refusal && error.reason === "stopping")) return;
        if (!(error instanceof Reconnect || lease?.lost.aborted)) this.#fail(error);
      } finally {
        // Another node may be able to reach the database.
        await lease?.release();
      }
    } while (await rest(clock, this.#wait, signal));
  }

  #session(signal: AbortSignal): Promise<never> {
    return runSession(this.options, this.slot, { ...this.context, signal }, {
      report: (activity) => this.#report(activity),
      note: (activity) => this.activity = activity,
    });
  }

  #report(activity: string): void {
    if (this.trouble !== undefined) this.context.log("info", "the trigger works again");
    [this.activity, this.trouble, this.#wait] = [activity, undefined, FIRST_WAIT];
    this.firstTry.resolve();
  }

  #fail(error: unknown): void {
    const mayPass = error instanceof StoreError || error instanceof Refusal ||
      (error instanceof DatabaseError && error.category !== "statement");
    if (!mayPass && !this.isBound) throw error;
    const trouble = messageOf(error), message = `the trigger can't read changes, and keeps trying: ${trouble}`;
    if (trouble !== this.trouble) this.context.log(mayPass ? "warn" : "error", message);
    [this.trouble, this.#wait] = [trouble, Math.min(2 * this.#wait, LONGEST_WAIT)];
    this.firstTry.resolve();
  }
}
