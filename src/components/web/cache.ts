import type { Clock } from "../../util/clock.ts";
import type { Page } from "./pages.ts";

/** The size of the cache. Each reply counts for at least `ENTRY_BYTES`. */
const MAX_BYTES = 32 * 2 ** 20, ENTRY_BYTES = 512;

interface Entry {
  page: Promise<Page>;
  /** Both are set once the reply has come. */
  expiresAt: number;
  bytes: number;
}

/** Caches replies by request. A request that is in flight is shared too, and failures are not cached. */
export class PageCache {
  /** The least recently used first. */
  readonly #entries = new Map<string, Entry>();
  #bytes = 0;

  constructor(readonly lifetime: number, readonly clock: Clock) {}

  get(key: string, fetch: () => Promise<Page>): Promise<Page> {
    let entry = this.#entries.get(key);
    if (entry) this.#remove(key, entry);
    if (!entry || entry.expiresAt <= this.clock.now()) entry = this.#watched(key, fetch());
    this.#entries.set(key, entry);
    this.#bytes += entry.bytes;
    return entry.page;
  }

  #watched(key: string, page: Promise<Page>): Entry {
    const entry = { page, expiresAt: Infinity, bytes: 0 };
    page.then(({ size }) => {
      if (this.#entries.get(key) !== entry) return;
      entry.expiresAt = this.clock.now() + this.lifetime;
      this.#bytes += entry.bytes = ENTRY_BYTES + size;
      for (const oldest of this.#entries) {
        if (this.#bytes <= MAX_BYTES) break;
        this.#remove(...oldest);
      }
    }, () => this.#remove(key, entry));
    return entry;
  }

  #remove(key: string, entry: Entry): void {
    if (this.#entries.get(key) !== entry) return;
    this.#entries.delete(key);
    this.#bytes -= entry.bytes;
  }
}
