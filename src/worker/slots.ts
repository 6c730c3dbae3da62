/** Lets so many calls of a function run at once. One that the server has sent ahead waits here for its turn. */
export class Slots {
  readonly #waiting: (() => void)[] = [];

  constructor(private free: number) {}

  /** Work that is no longer wanted gives up its slot at once, since it may never end. */
  async run(work: () => Promise<void>, signal: AbortSignal): Promise<void> {
    if (this.free > 0) this.free--;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    let isHeld = true;
    const release = () => {
      if (!isHeld) return;
      isHeld = false;
      if (this.#waiting.length > 0) this.#waiting.shift()!();
      else this.free++;
    };
    signal.addEventListener("abort", release);
    try {
      if (!signal.aborted) await work();
    } finally {
      release();
    }
  }
}
