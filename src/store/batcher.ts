interface Waiting<Item, Result> {
  item: Item;
  weight: number;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

/** Handles items in groups: those that arrive while one group is handled form the next. */
export class Batcher<Item, Result> {
  readonly #handle: (items: Item[]) => Promise<Result[]>;
  readonly #maxWeight: number;
  #waiting: Waiting<Item, Result>[] = [];
  #running: Promise<void> | undefined;

  /** An item heavier than `maxWeight` makes a group by itself. */
  constructor(handle: (items: Item[]) => Promise<Result[]>, maxWeight = Infinity) {
    this.#handle = handle;
    this.#maxWeight = maxWeight;
  }

  add(item: Item, weight = 0): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ item, weight, resolve, reject });
      this.#running ??= Promise.resolve().then(() => this.#run());
    });
  }

  async idle(): Promise<void> {
    await this.#running;
  }

  async #run(): Promise<void> {
    while (this.#waiting.length > 0) {
      const group = this.#nextGroup();
      try {
        const results = await this.#handle(group.map(({ item }) => item));
        group.forEach(({ resolve }, i) => resolve(results[i]));
      } catch (error) {
        for (const { reject } of group) reject(error);
      }
    }
    this.#running = undefined;
  }

  #nextGroup(): Waiting<Item, Result>[] {
    let weight = 0;
    const over = this.#waiting.findIndex((waiting) => (weight += waiting.weight) > this.#maxWeight);
    return this.#waiting.splice(0, over < 0 ? this.#waiting.length : Math.max(over, 1));
  }
}
