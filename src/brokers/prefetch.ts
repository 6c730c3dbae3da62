const FIRST = 32, LEAST = 4, MOST = 4096, BYTES = 16 << 20;

/** How many messages to read ahead. Brokers limit that by number, so the number follows the size of the messages. */
export class Prefetch {
  readonly #fixed?: number;
  #meanSize?: number;

  constructor(fixed: number | undefined) {
    this.#fixed = fixed;
  }

  note(size: number): void {
    this.#meanSize = this.#meanSize === undefined ? size : this.#meanSize + (size - this.#meanSize) / 256;
  }

  get count(): number {
    if (this.#fixed || this.#meanSize === undefined) return this.#fixed ?? FIRST;
    return Math.max(LEAST, Math.min(MOST, Math.floor(BYTES / this.#meanSize)));
  }
}
