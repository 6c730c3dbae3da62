import { fromBytes } from "../data/codec.ts";
import type { Category, Stored } from "../contracts/envelope.ts";
import { eventOf } from "../data/lineage.ts";
import type { Transaction } from "../contracts/transaction.ts";
import { type Key, pagesOf, type Store } from "../contracts/store.ts";
import { transact } from "../store/transaction.ts";
import { FlowKeys, idIn, partsOf } from "./keys.ts";
import { decodeEnvelope, encodeEnvelope } from "./stored_form.ts";

export interface PageOptions {
  step?: string;
  /** The last id of the page before. */
  after?: string;
  /** Defaults to 1,000. A shorter page is the last one. */
  limit?: number;
}

const EMPTY = new Uint8Array();

/** A flow's stored records and their indexes. Any process may read them. To change one, post to the `RequestLog`. */
export class StoredRecords {
  readonly keys: FlowKeys;

  constructor(readonly store: Store, flow: string) {
    this.keys = new FlowKeys(flow);
  }

  /** By step, then oldest first. A parked record with an `error` waits for a retry. */
  async page(category: Category, { step, after, limit }: PageOptions = {}): Promise<Stored[]> {
    const from = after === undefined ? undefined : this.keys.envelope(category, after);
    const entries = await this.store.list(this.#prefix(category, step), { after: from, limit });
    return entries.map(({ value }) => decodeEnvelope(value));
  }

  async *pages(category: Category, step?: string): AsyncGenerator<Stored[]> {
    for await (const page of pagesOf(this.store, this.#prefix(category, step))) {
      yield page.map(({ value }) => decodeEnvelope(value));
    }
  }

  /** Skips the ids that are not in the store. */
  async find(category: Category, ids: readonly string[]): Promise<Stored[]> {
    const keys = [...new Set(ids)].map((id) => this.keys.envelope(category, id)).filter((key) => key !== undefined);
    return (await this.store.getMany(keys)).flatMap((entry) => entry ? [decodeEnvelope(entry.value)] : []);
  }

  /** The ids of the records that were parked with this `key`, page by page. */
  async *idsByKey(key: string): AsyncGenerator<string[]> {
    for await (const page of pagesOf(this.store, this.keys.keyIndex(key))) yield page.map(({ key }) => idIn(key));
  }

  /** The ids of the first records that wait at a step with this `key`, and whether any other step has such a record. */
  async keyAt(key: string, step: string, limit: number): Promise<{ ids: string[]; isElsewhere: boolean }> {
    const prefix = this.keys.keyIndex(key), { store } = this;
    const [own, first, last] = await Promise.all([
      store.list([...prefix, step], { limit }),
      store.list(prefix, { limit: 1 }),
      store.list(prefix, { limit: 1, reverse: true }),
    ]);
    return {
      ids: own.map(({ key }) => idIn(key)),
      isElsewhere: [...first, ...last].some(({ key }) => key.at(-3) !== step),
    };
  }

  /** The records of one event of a served flow, page by page. See `eventOf`. */
  async *ofEvent(category: Category, event: string, step?: string): AsyncGenerator<Stored[]> {
    const prefix = this.keys.eventIndex(category, event);
    for await (const page of pagesOf(this.store, step === undefined ? prefix : [...prefix, step])) {
      yield await this.find(category, page.map(({ key }) => idIn(key)));
    }
  }

  /** The steps at which the event has records of this category. */
  async stepsOfEvent(category: Category, event: string): Promise<string[]> {
    const prefix = this.keys.eventIndex(category, event), steps: string[] = [];
    for (let after: Key | undefined;; after = [...prefix, steps.at(-1)!, "\uffff"]) {
      const [next] = await this.store.list(prefix, { limit: 1, after });
      if (!next) return steps;
      steps.push(next.key.at(-3) as string);
    }
  }

  /** Whether a record of the event waits in a backlog or for a retry. */
  async isUnderWay(event: string): Promise<boolean> {
    // A record gets a new id with each try and may change its category, so it can slip between the reads of one pass.
    for (let pass = 0; pass < 2; pass++) {
      if ((await this.stepsOfEvent("backlog", event)).length > 0) return true;
      for await (const page of this.ofEvent("parked", event)) if (page.some(({ error }) => error)) return true;
    }
    return false;
  }

  /** The steps that have records of this category. */
  async steps(category: Category): Promise<string[]> {
    return [...(await this.sizes(category)).keys()];
  }

  /** How many records of this category each step has. It reads counters, not the records. */
  async sizes(category: Category): Promise<Map<string, number>> {
    const entries = (await Array.fromAsync(pagesOf(this.store, this.keys.sizes(category)))).flat();
    return new Map(entries.map(({ key, value }) => [key.at(-1) as string, fromBytes<number>(value)]));
  }

  /** The size of the largest backlog of any step. */
  async longestBacklog(): Promise<number> {
    return Math.max(0, ...(await this.sizes("backlog")).values());
  }

  /** The parked records that wake next, earliest first. */
  async nextWakes(limit: number): Promise<{ id: string; wakeAt: number }[]> {
    const entries = await this.store.list(this.keys.wakeIndex, { limit });
    return entries.map(({ key }) => ({ id: idIn(key), wakeAt: key.at(-4) as number }));
  }

  put(transaction: Transaction, category: Category, envelope: Stored): void {
    const [own, ...indexes] = this.#keysOf(category, envelope);
    transaction.write(own, encodeEnvelope(envelope));
    transaction.add([...this.keys.sizes(category), envelope.step], 1);
    for (const key of indexes) transaction.write(key, EMPTY);
  }

  remove(transaction: Transaction, category: Category, envelope: Stored): void {
    transaction.add([...this.keys.sizes(category), envelope.step], -1);
    for (const key of this.#keysOf(category, envelope)) transaction.write(key, null);
  }

  /** Removes the records that an abandoned run stored. */
  async discardRun(category: Category, runId: string): Promise<void> {
    for await (const page of this.pages(category)) {
      const own = page.filter(({ provenance }) => provenance.run === runId);
      if (own.length === 0) continue;
      await transact(this.store, undefined, async (transaction) => {
        // The flow's owner may be removing the same records, and each must be subtracted from the count only once.
        const stored = await transaction.getMany(own.map(({ id }) => this.keys.envelope(category, id)!));
        for (const bytes of stored) if (bytes) this.remove(transaction, category, decodeEnvelope(bytes));
      });
    }
  }

  /** The record's own key, and then those of its indexes. */
  #keysOf(category: Category, { id, wakeAt, key, provenance }: Stored): Key[] {
    const parts = partsOf(id)!,
      keys: Key[] = [[...this.keys.category(category), ...parts]],
      event = eventOf(provenance);
    if (event !== undefined) keys.push([...this.keys.eventIndex(category, event), ...parts]);
    if (wakeAt !== undefined) keys.push([...this.keys.wakeIndex, Math.max(Math.ceil(wakeAt), 0), ...parts]);
    if (key !== undefined) keys.push([...this.keys.keyIndex(key), ...parts]);
    return keys;
  }

  #prefix(category: Category, step: string | undefined): Key {
    return step === undefined ? this.keys.category(category) : [...this.keys.category(category), step];
  }
}
