import type { Returned, Stored } from "../core/envelope.ts";
import type { Provenance } from "../core/lineage.ts";
import type { Draft } from "../core/outgoing.ts";
import type { Value } from "../core/value.ts";
import type { Mark } from "../engine/chunks.ts";
import type { Node } from "../engine/node.ts";
import type { Pipeline } from "../engine/pipeline.ts";
import { encodeReceipt, IDS_PER_REQUEST, Inbox, type Request, type Result } from "./inbox.ts";
import { KeptMessages } from "./kept_messages.ts";
import type { Shelf } from "./keys.ts";
import type { Ledger } from "./ledger.ts";

/** A receipt that nobody has collected goes after this many further requests. */
const RECEIPTS_KEPT = 10_000;

/**
 * How a server fits a round in among its own. `round` sends the records that run on, and commits. Those that stopped
 * at a trigger are the server's to send first.
 */
export type Turn = (runningOn: Stored[], round: () => Promise<void>) => Promise<void>;

/** Where several nodes run a flow: which of its stored records are this one's. The lead alone applies requests. */
export interface Portion {
  isLead: boolean;
  ownsParked(provenance: Provenance): boolean;
}

/** How often it looks for records that other nodes have parked for it. */
const LOOK_INTERVAL = 200;
/** How often it goes through all kept messages, for those that have expired or whose records another process parked. */
const SWEEP_INTERVAL = 600_000;

/**
 * The owner's side of the shelves: it hands stored records back to their steps when a request names them or their time
 * has come. Each round is committed before the next one reads the store, so no record is handed back twice.
 */
export class Waker {
  readonly #inbox: Inbox;
  readonly #kept: KeptMessages;
  readonly #nodes: Map<string, Node>;
  /** The keys of the records that were parked since it last looked for kept messages. */
  #newKeys = new Set<string>();
  #nextSweep = 0;
  /** Ends the wait of `run`. */
  #rouse?: () => void;

  /** `mark` makes the commit that ends a round. */
  constructor(
    readonly ledger: Ledger,
    readonly pipeline: Pipeline,
    readonly mark: () => Mark = () => ledger.mark(),
    readonly turn?: Turn,
    readonly portion?: Portion,
  ) {
    this.#inbox = new Inbox(ledger.options.store, ledger.options.plan.name);
    this.#nodes = new Map(pipeline.nodes.map((node) => [node.id, node]));
    this.#kept = new KeptMessages(ledger.options.store, ledger.options.plan.name);
    ledger.onParked = (parked: readonly Stored[] = []) => {
      for (const { key, data } of parked) if (key !== undefined && data !== undefined) this.#newKeys.add(key);
      this.#rouse?.();
    };
  }

  /** Applies every request, and wakes every record that is due. */
  async drain(signal?: AbortSignal): Promise<void> {
    await this.#buryOrphans();
    await this.#catchUp(signal);
  }

  /** Drains, and then does each thing as it comes up. On abort it ends its round and resolves. */
  async run(signal: AbortSignal): Promise<void> {
    const { store } = this.ledger.options, { clock } = this.pipeline.options, { inbox } = this.#inbox.keys;
    if (this.#isLead) await this.#buryOrphans();
    while (!signal.aborted) {
      const roused = new AbortController(), rouse = () => roused.abort();
      this.#rouse = rouse;
      signal.addEventListener("abort", rouse);
      await this.#catchUp(signal);
      const [[next], { start }] = await Promise.all([this.ledger.shelves.nextWakes(1), store.bounds(inbox)]);
      const wakeAt = this.portion ? clock.now() + LOOK_INTERVAL : next?.wakeAt ?? Infinity;
      const cancel = clock.at(Math.min(wakeAt, this.#nextSweep), rouse);
      try {
        await store.wait(inbox, this.#isLead ? start : Infinity, roused.signal);
      } catch (error) {
        if (!roused.signal.aborted) throw error;
      } finally {
        cancel();
        signal.removeEventListener("abort", rouse);
      }
    }
  }

  get #isLead(): boolean {
    return this.portion?.isLead ?? true;
  }

  /** Things happen in the order of their times, so a decision counts only if it was posted before the timeout. */
  async #catchUp(signal?: AbortSignal): Promise<void> {
    while (!signal?.aborted) {
      const { shelves } = this.ledger, now = this.pipeline.options.clock.now();
      await this.#deliverKept(now);
      const [wakes, first] = await Promise.all([
        shelves.nextWakes(IDS_PER_REQUEST),
        this.#isLead ? this.#inbox.first() : undefined,
      ]);
      const due = wakes.filter(({ wakeAt }) => wakeAt <= Math.min(now, first?.postedAt ?? now)).map(({ id }) => id);
      const found = due.length > 0 ? await shelves.find("parked", due) : [];
      const own = found.filter(({ provenance }) => this.portion?.ownsParked(provenance) ?? true);
      if (own.length > 0) await this.#round("parked", own.map((parked) => ({ parked, reply() {} })));
      else if (first) await this.#apply(first.ticket, first.request);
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

  async #apply(ticket: number, request: Request): Promise<void> {
    const shelf = request.action === "deliver" ? "parked" : "dead", { keys } = this.#inbox;
    const results = new Map<string, Result>(request.ids.map((id) => [id, { id, status: "missing" }]));
    const returned: Returned[] = [];
    for (const parked of await this.ledger.shelves.find(shelf, request.ids)) {
      const refusal = this.#refusalOf(request, parked);
      const result: Result = { id: parked.id, status: refusal ? "refused" : "done", answer: refusal };
      results.set(parked.id, result);
      const message = "message" in request ? request.message : undefined;
      if (!refusal) returned.push({ parked, message, reply: (answer: Value) => result.answer = answer });
    }
    await this.#round(shelf, returned, request.action !== "drop", (draft, failed) => {
      draft.trim(keys.inbox, ticket + 1);
      draft.write([...keys.receipts, ticket], encodeReceipt({ results: [...results.values()], failed }));
      if (ticket >= RECEIPTS_KEPT) draft.write([...keys.receipts, ticket - RECEIPTS_KEPT], null);
    });
  }

  #refusalOf({ action }: Request, { step, error, raw }: Stored): string | undefined {
    if (action === "deliver") return error && `it failed at step "${step}" and waits to be tried again`;
    if (action === "drop") return undefined;
    const node = this.#nodes.get(step);
    if (!node) return `the flow no longer has a step "${step}"; add it again, or drop the dead letter`;
    if (node.inputs.length > 0) return undefined;
    if (node.step.trigger && raw === undefined) {
      return this.turn ? undefined : `it stopped at the trigger "${step}", so retry it while the flow is served`;
    }
    return `it ${
      raw === undefined ? "was refused" : "could not be read"
    } by "${step}"; mend the input and run it again`;
  }

  /** `more` adds to the round's commit, and is told how many records failed in the round. */
  async #round(
    shelf: Shelf,
    returned: Returned[],
    runsOn = true,
    more?: (draft: Draft, failed: number) => void,
  ): Promise<void> {
    const mark = this.mark(), countDead = () => this.pipeline.nodes.reduce((sum, n) => sum + n.counts.deadLetters, 0);
    let deadBefore = 0;
    mark.outgoing.push({
      draft: (draft) => {
        for (const { parked } of returned) this.ledger.shelves.remove(draft, shelf, parked);
        more?.(draft, countDead() - deadBefore + mark.parked.filter(({ error }) => error).length);
      },
    });
    const runningOn = runsOn ? returned : [],
      sendable = runningOn.filter(({ parked }) => !(parked.error && this.#nodes.get(parked.step)!.step.trigger));
    const round = async () => {
      deadBefore = countDead();
      const byStep = Map.groupBy(sendable, ({ parked }) => this.#nodes.get(parked.step)!);
      // Sent without a pause, as no other commit may come between the records and the mark that removes them.
      const sent = Array.from(byStep, ([to, returned]) => this.pipeline.send({ is: "unparked", to, returned }));
      await Promise.all([...sent, this.pipeline.flush(mark)]);
    };
    await (this.turn ? this.turn(runningOn.map(({ parked }) => parked), round) : round());
  }

  /** A parked record becomes a dead letter when an edit leaves no step that could take it back. */
  async #buryOrphans(): Promise<void> {
    const { shelves } = this.ledger;
    for (const step of await shelves.steps("parked")) {
      const node = this.#nodes.get(step);
      if (node?.hooks.unpark) continue;
      const message = `the record was waiting at step "${step}", which an edit of the flow removed or replaced`;
      for await (const page of shelves.pages("parked", step)) {
        const orphans = page.filter(({ error }) => !error || !node?.inputs.length);
        if (orphans.length === 0) continue;
        if (node) node.parkedCount -= orphans.length;
        await this.#round("parked", orphans.map((parked) => ({ parked, reply() {} })), false, (draft) => {
          for (const orphan of orphans) {
            const error = orphan.error ?? { message, class: "data" };
            shelves.put(draft, "dead", { ...orphan, wakeAt: undefined, key: undefined, error });
          }
        });
      }
    }
  }
}
