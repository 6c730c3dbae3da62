import { Refusal } from "../contracts/trigger.ts";

/** A sender that never waits for its answers must not fill the memory. Each request also counts for its bookkeeping. */
const MOST_BYTES = 128 * 2 ** 20, OVERHEAD = 1024;

export interface Queued<Request, Result> extends Pick<PromiseWithResolvers<Result>, "resolve" | "reject"> {
  request: Request;
}

/** Group commit: it stores requests in order, and those that arrive while one group is being stored make the next. */
export class CommitQueue<Request, Result> {
  #queue: Queued<Request, Result>[] = [];
  #bytes = 0;
  #storing?: Promise<void>;

  /** `store` settles each request of a group, or throws to reject those that are left. */
  constructor(readonly store: (group: Queued<Request, Result>[]) => Promise<unknown>) {}

  /** It throws a `Refusal` at once if too much is waiting. */
  add(request: Request, bytes = 0): Promise<Result> {
    if (this.#bytes > MOST_BYTES) throw new Refusal("backlog", "too many requests are waiting for the store");
    this.#bytes += bytes + OVERHEAD;
    return new Promise((resolve, reject) => {
      this.#queue.push({ request, resolve, reject });
      this.#storing ??= this.#storeAll();
    });
  }

  async idle(): Promise<void> {
    await this.#storing;
  }

  async #storeAll(): Promise<void> {
    do {
      const group = this.#queue.splice(0);
      this.#bytes = 0;
      await this.store(group).catch((error) => group.forEach(({ reject }) => reject(error)));
    } while (this.#queue.length > 0);
    this.#storing = undefined;
  }
}
