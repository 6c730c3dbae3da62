import { StoreFullError } from "./errors.ts";
import type { Streams } from "./streams.ts";

export const FILLER_BYTES = 128 * 1024;
/** Other nodes change the reserve too, so it is counted again after this long. */
const COUNT_INTERVAL = 1000;

/**
 * Room that is held in a stream of its own by messages of zeros. A client can't learn a server's limit, nor what
 * others will take of it, so room is only sure while it is filled.
 */
export class Reserve {
  /** As last counted. */
  bytes = 0;
  readonly #filler: Uint8Array;
  #countedAt = -Infinity;
  #committedSince = 0;

  constructor(readonly streams: Streams) {
    [this.#filler] = streams.split(new Uint8Array(FILLER_BYTES));
  }

  /** Notes a commit, and counts again if the commits since the last count could have used much of a freed reserve. */
  async noteCommit(bytes: number): Promise<void> {
    const isRecent = performance.now() - this.#countedAt < COUNT_INTERVAL;
    if ((this.#committedSince += bytes) > this.bytes / 8 || !isRecent) await this.count();
  }

  async count(): Promise<void> {
    this.bytes = (await this.streams.range("reserve")).count * this.#filler.length;
    this.#countedAt = performance.now();
    this.#committedSince = 0;
  }

  /** Tells whether there was room. If not, it holds all that there was. */
  async growTo(bytes: number): Promise<boolean> {
    try {
      for (; this.bytes < bytes; this.bytes += this.#filler.length) {
        await this.streams.publish("reserve", "filler", this.#filler);
      }
      return true;
    } catch (error) {
      if (!(error instanceof StoreFullError)) throw error;
      return false;
    }
  }

  async shrinkTo(bytes: number): Promise<void> {
    const count = Math.max(Math.ceil(bytes / this.#filler.length), 0);
    await this.streams.keepLast("reserve", count);
    this.bytes = Math.min(this.bytes, count * this.#filler.length);
  }
}
