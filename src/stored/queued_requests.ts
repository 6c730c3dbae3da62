import { type Changeset, ConflictError, type Store } from "../contracts/store.ts";
import { Mutex } from "../util/mutex.ts";
import { type QueuedRequest, type Request, RequestLog } from "./request_log.ts";

/** The requests for a record that the flow's owner has yet to apply, oldest first. */
export type QueuedFor = (id: string) => QueuedRequest[];

/** What to commit. `writes` may change only entries that nobody changes in another way. */
export interface Posting extends Pick<Changeset, "writes"> {
  request?: Request;
}

const byStore = new WeakMap<Store, Map<string, QueuedRequests>>();

/**
 * The sender's index of a flow's `RequestLog`, by record. While a flow is paused its requests pile up, and each new one must be validated
 * against those ahead of it. A process keeps one index for each flow, so that it reads every request only once.
 */
export class QueuedRequests {
  readonly #mutex = new Mutex();
  readonly #inOrder = new Set<QueuedRequest>();
  readonly #byId = new Map<string, QueuedRequest[]>();
  #nextOffset = 0;

  private constructor(readonly requests: RequestLog) {}

  static of(store: Store, flow: string): QueuedRequests {
    const byFlow = byStore.getOrInsertComputed(store, () => new Map());
    return byFlow.getOrInsertComputed(flow, () => new QueuedRequests(new RequestLog(store, flow)));
  }

  /** Read the records first. A request that is applied in between is then left out, and not counted twice. */
  read(): Promise<QueuedFor> {
    return this.#mutex.run(() => this.#refresh());
  }

  /**
   * Posts the request that `compose` builds, and gives its offsets. Every posting rewrites one shared entry, so if
   * another process posts first, the commit conflicts and `compose` is called again.
   */
  post(now: number, compose: (queuedFor: QueuedFor) => Posting | Promise<Posting>): Promise<number[]> {
    const { store, keys: { requests: key } } = this.requests;
    return this.#mutex.run(async () => {
      while (true) {
        const checks = [{ key, version: (await store.get(key))?.version ?? null }];
        const { request, writes = [] } = await compose(await this.#refresh());
        const changes = { checks, writes: [...writes, { key, value: new Uint8Array() }] };
        try {
          if (request?.ids.length) return await this.requests.post(request, now, changes);
          if (writes.length > 0) await store.commit(changes);
          return [];
        } catch (error) {
          if (!(error instanceof ConflictError)) throw error;
        }
      }
    });
  }

  async #refresh(): Promise<QueuedFor> {
    const { start, end } = await this.requests.store.bounds(this.requests.keys.requests);
    for (const posted of this.#inOrder) {
      if (posted.offset >= start) break;
      this.#inOrder.delete(posted);
      for (const id of posted.request.ids) {
        const later = this.#byId.get(id)?.filter((each) => each !== posted) ?? [];
        if (later.length > 0) this.#byId.set(id, later);
        else this.#byId.delete(id);
      }
    }
    while (Math.max(this.#nextOffset, start) < end) {
      const page = await this.requests.read(this.#nextOffset);
      if (page.length === 0) break;
      for (const posted of page) {
        this.#inOrder.add(posted);
        for (const id of posted.request.ids) this.#byId.getOrInsert(id, []).push(posted);
        this.#nextOffset = posted.offset + 1;
      }
    }
    return (id) => this.#byId.get(id) ?? [];
  }
}
