import type { Category, Returned, Stored } from "../contracts/envelope.ts";
import type { Provenance } from "../data/lineage.ts";
import type { Value } from "../data/value.ts";
import {
  encodeReceipt,
  IDS_PER_REQUEST,
  type QueuedRequest,
  type Request,
  RequestLog,
  type Result,
} from "./request_log.ts";
import { KeptMessages } from "./kept_messages.ts";
import { type Addition, type Redelivery, returning } from "./redelivery.ts";
import { whyNoRedrive } from "./redrive.ts";

/** A receipt that nobody has collected goes after this many further requests. */
const RECEIPTS_KEPT = 10_000;

/** What the scheduler needs of the server that it runs in. */
export interface SchedulerHost {
  /** Does the work between two rounds of events, or not at all once the flow is stopping. */
  exclusively(work: () => Promise<void>): Promise<void>;
  /** Ends the calls that are under way for these records of a backlog, and commits what came of them. */
  cutOff(envelopes: Stored[]): Promise<void>;
  readonly ownership?: Ownership;
}

/** Where several nodes run a flow: which of its stored records are this one's. The leader alone applies requests. */
export interface Ownership {
  isLeader: boolean;
  ownsParked(provenance: Provenance): boolean;
}

const CATEGORY_OF: Record<Request["action"], Category> = {
  deliver: "parked",
  retry: "dead",
  drop: "dead",
  fail: "backlog",
};

/** How often it looks for records that other nodes have parked for it. */
const POLL_INTERVAL = 200;
/** How often it goes through all kept messages, for those that have expired or whose records another process parked. */
const SWEEP_INTERVAL = 600_000;

/**
 * Runs in the process that holds the flow's lease, and redelivers stored records when a request names them or their time
 * has come. Each round is checkpointed before the next one reads the store, so no record is redelivered twice.
 */
export class RedeliveryScheduler {
  readonly #requests: RequestLog;
  readonly #kept: KeptMessages;
  /** The keys of the records that were parked since it last looked for kept messages. */
  #newKeys = new Set<string>();
  #nextSweep = 0;
  /** Ends the wait of `run`. */
  #wakeUp?: () => void;

  constructor(readonly redelivery: Redelivery, readonly server?: SchedulerHost) {
    const { store, keys } = redelivery.storedRecords;
    this.#requests = new RequestLog(store, keys.flow);
    this.#kept = new KeptMessages(store, keys.flow);
  }

  /** Must be told of the records that each checkpoint has parked, as they may be due next or have a message waiting. */
  noteParked(parked: readonly Stored[]): void {
    for (const { key, data } of parked) if (key !== undefined && data !== undefined) this.#newKeys.add(key);
    if (parked.some(({ wakeAt, key }) => wakeAt !== undefined || key !== undefined)) this.#wakeUp?.();
  }

  /** Applies every request, and wakes every record that is due. */
  async drain(signal?: AbortSignal): Promise<void> {
    await this.#recover();
    await this.#catchUp(signal);
  }

  /** Drains, and then does each thing as it comes up. On abort it ends its round and resolves. */
  async run(signal: AbortSignal): Promise<void> {
    const { storedRecords, pipeline: { options: { clock } } } = this.redelivery;
    const { store } = storedRecords, { requests } = this.#requests.keys;
    await this.#recover();
    while (!signal.aborted) {
      const woken = new AbortController(), wakeUp = () => woken.abort();
      this.#wakeUp = wakeUp;
      signal.addEventListener("abort", wakeUp);
      await this.#catchUp(signal);
      const [[next], { start }] = await Promise.all([storedRecords.nextWakes(1), store.bounds(requests)]);
      const wakeAt = this.server?.ownership ? clock.now() + POLL_INTERVAL : next?.wakeAt ?? Infinity;
      const cancel = clock.at(Math.min(wakeAt, this.#nextSweep), wakeUp);
      try {
        await store.wait(requests, this.#isLeader ? start : Infinity, woken.signal);
      } catch (error) {
        if (!woken.signal.aborted) throw error;
      } finally {
        cancel();
        signal.removeEventListener("abort", wakeUp);
      }
    }
  }

  get #isLeader(): boolean {
    return this.server?.ownership?.isLeader ?? true;
  }

  #exclusively(work: () => Promise<void>): Promise<void> {
    return this.server ? this.server.exclusively(work) : work();
  }

  /** Deals with what an edit of the flow or the end of a process has left behind. */
  async #recover(): Promise<void> {
    if (!this.#isLeader) return;
    await this.#exclusively(async () => {
      await this.redelivery.deadLetterOrphans(this.server ? ["parked", "backlog", "incomplete"] : ["parked"]);
      await this.redelivery.releaseAllEvents();
    });
  }

  /** Things happen in the order of their times, so a decision counts only if it was posted before the timeout. */
  async #catchUp(signal?: AbortSignal): Promise<void> {
    while (!signal?.aborted) {
      const { redelivery } = this, { storedRecords } = redelivery, now = redelivery.pipeline.options.clock.now();
      await this.#deliverKept(now);
      const [wakes, first] = await Promise.all([
        storedRecords.nextWakes(IDS_PER_REQUEST),
        this.#isLeader ? this.#requests.first() : undefined,
      ]);
      const due = wakes.filter(({ wakeAt }) => wakeAt <= Math.min(now, first?.postedAt ?? now)).map(({ id }) => id);
      const found = due.length > 0 ? await storedRecords.find("parked", due) : [];
      const own = found.filter(({ provenance }) => this.server?.ownership?.ownsParked(provenance) ?? true);
      if (own.length > 0) await this.#exclusively(() => redelivery.resume("parked", returning(own)));
      else if (first) await this.#exclusively(() => this.#apply(first));
      else return;
    }
  }

  #deliverKept(now: number): Promise<unknown> {
    const keys = [...this.#newKeys];
    this.#newKeys = new Set();
    if (now < this.#nextSweep) return this.#kept.deliver(keys, now);
    this.#nextSweep = now + SWEEP_INTERVAL;
    return this.#kept.deliverAll(now);
  }

  async #apply({ offset, request }: QueuedRequest): Promise<void> {
    const { redelivery } = this, { action, ids } = request, category = CATEGORY_OF[action], { keys } = this.#requests;
    const find = () => redelivery.storedRecords.find(category, ids);
    if (action === "fail") await this.server?.cutOff(await find());
    const results = new Map<string, Result>(ids.map((id) => [id, { id, status: "missing" }]));
    const returned: Returned[] = [];
    for (const parked of await find()) {
      const refusal = this.#refusalOf(request, parked);
      const result: Result = { id: parked.id, status: refusal ? "refused" : "done", answer: refusal };
      results.set(parked.id, result);
      const message = "message" in request ? request.message : undefined;
      if (!refusal) returned.push({ parked, message, reply: (answer: Value) => result.answer = answer });
    }
    const receipt: Addition = (transaction, failed) => {
      transaction.trim(keys.requests, offset + 1);
      transaction.write([...keys.receipts, offset], encodeReceipt({ results: [...results.values()], failed }));
      if (offset >= RECEIPTS_KEPT) transaction.write([...keys.receipts, offset - RECEIPTS_KEPT], null);
    };
    const envelopes = returned.map(({ parked }) => parked);
    if (action === "drop") await redelivery.drop(envelopes, receipt);
    else if (action === "fail") await redelivery.deadLetter(category, envelopes, givenUp, receipt);
    else await redelivery.resume(category, returned, receipt);
  }

  #refusalOf({ action }: Request, stored: Stored): string | undefined {
    const { step, error } = stored;
    if (action === "deliver") return error && `it failed at step "${step}" and waits to be tried again`;
    if (action !== "retry") return undefined;
    const { nodes, hooks } = this.redelivery;
    return whyNoRedrive(hooks.rereads?.(step) ? { ...stored, raw: undefined } : stored, nodes.get(step), !!this.server);
  }
}

function givenUp({ backlog }: Stored): string {
  return `an operator took it out of the backlog${backlog?.outage ? `, after: ${backlog.outage.message}` : ""}`;
}
