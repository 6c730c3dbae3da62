import { copyInto } from "../bytes/bytes.ts";
import type { ByteInput, FillEnd } from "../contracts/storage.ts";

/** Input that arrives in chunks of its own choosing. Each is used up before the next is asked for. */
export class ChunkedInput implements ByteInput {
  #rest: Uint8Array = new Uint8Array();
  #coming?: Promise<Uint8Array | undefined>;

  constructor(
    readonly next: () => Promise<Uint8Array | undefined>,
    readonly raw: Pick<ByteInput, "size" | "consumed" | "close"> = { consumed: 0, close() {} },
    /** Reads what can be had without waiting, if that is quicker than `next`. */
    readonly readNow: (into: Uint8Array) => number = () => 0,
  ) {}

  get size(): number | undefined {
    return this.raw.size;
  }

  get consumed(): number {
    return this.raw.consumed;
  }

  async fill(buffer: Uint8Array, count: number, patience: number): Promise<{ count: number; end: FillEnd }> {
    let timer: ReturnType<typeof setTimeout> | undefined, stalled: Promise<"stalled"> | undefined;
    try {
      while (true) {
        count = this.#takeRest(buffer, count);
        if (!this.#coming) count = this.#takeWaiting(buffer, count, patience);
        if (count === buffer.length) return { count, end: "full" };
        // A file is cut into the same blocks on every run, however slowly it is decompressed.
        if (count > 0 && this.size === undefined) {
          stalled ??= new Promise((resolve) => timer = setTimeout(() => resolve("stalled"), patience));
        }
        this.#coming ??= this.next();
        const chunk = await (stalled ? Promise.race([stalled, this.#coming]) : this.#coming);
        if (chunk === "stalled") {
          this.#coming.catch(() => {});
          return { count, end: "stalled" };
        }
        if (chunk === undefined) return { count, end: "ended" };
        this.#rest = chunk;
        this.#coming = undefined;
      }
    } finally {
      clearTimeout(timer);
    }
  }

  #takeRest(buffer: Uint8Array, count: number): number {
    const taken = this.#rest.subarray(0, buffer.length - count);
    copyInto(buffer, count, taken);
    // A chunk that is used up may be freed.
    this.#rest = taken.length < this.#rest.length ? this.#rest.subarray(taken.length) : new Uint8Array();
    return count + taken.length;
  }

  #takeWaiting(buffer: Uint8Array, count: number, patience: number): number {
    const deadline = performance.now() + patience;
    while (count < buffer.length && performance.now() < deadline) {
      const read = this.readNow(buffer.subarray(count));
      if (read === 0) break;
      count += read;
    }
    return count;
  }

  seek(): boolean {
    return false;
  }

  close(): void {
    this.raw.close();
  }
}
