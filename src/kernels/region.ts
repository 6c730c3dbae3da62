import { INITIAL_PAGES, loadInto, MAX_PAGES, PAGE_BYTES } from "./load.ts";
import { allocate, buffer, free, type Pages } from "./pages.ts";

/** The most that a region takes of its thread's memory, which all steps share and which never shrinks. */
const MOST_IN_THREAD = 8 * 2 ** 20;
/** This much is enough to bring on a collection. */
const MOST_WEIGHT = 64 * 2 ** 20;
/** The last page is left out, so that the end of the region is an address too. */
export const MOST_REGION_BYTES: number = (MAX_PAGES - 1) * PAGE_BYTES;

const abandoned = new FinalizationRegistry(free);

/**
 * A growing stretch of kernel memory for a structure that lasts, with the kernels that work on it. A large one moves to a
 * memory of its own. There it has 4 GiB to itself, grows in place, and goes back to the system when it is collected.
 */
export class Region<Kernels extends object> {
  /** Replaced by `grow`, as are the kernels. */
  bytes: Uint8Array = new Uint8Array(0);
  kernels: Kernels;
  #pages?: Pages;
  #own?: WebAssembly.Memory;
  /** The collector does not see kernel memory. This buffer, which is never touched, tells it what the region takes. */
  weight?: ArrayBuffer;

  constructor(readonly threadKernels: Kernels) {
    this.kernels = threadKernels;
  }

  /** Whether the region's kernels can reach the arrays of this thread's arenas. */
  get isInThread(): boolean {
    return !this.#own;
  }

  /** Makes the region at least `size` bytes long, and keeps its contents. */
  grow(size: number): void {
    const before = this.bytes, wasInThread = this.isInThread;
    const pages = size <= MOST_IN_THREAD ? allocate(size) : undefined;
    this.bytes = pages ? new Uint8Array(buffer, pages.start, pages.end - pages.start) : this.#growOwn(size);
    if (wasInThread) this.bytes.set(before);
    this.#hold(pages);
    const weight = Math.min(this.bytes.length, MOST_WEIGHT);
    if (weight !== this.weight?.byteLength) this.weight = new ArrayBuffer(weight);
  }

  /** Frees the memory without waiting for the collector, and leaves the region empty. */
  release(): void {
    this.#hold(undefined);
    this.#own = this.weight = undefined;
    this.bytes = new Uint8Array(0);
    this.kernels = this.threadKernels;
  }

  #growOwn(size: number): Uint8Array {
    if (!this.#own) {
      this.#own = new WebAssembly.Memory({ initial: INITIAL_PAGES, maximum: MAX_PAGES, shared: true });
      this.kernels = loadInto(this.threadKernels, this.#own);
    }
    this.#own.grow(Math.max(0, Math.ceil((size - this.#own.buffer.byteLength) / PAGE_BYTES)));
    return new Uint8Array(this.#own.buffer, 0, size);
  }

  #hold(pages: Pages | undefined): void {
    if (this.#pages) free(this.#pages);
    abandoned.unregister(this);
    if (pages) abandoned.register(this, pages, this);
    this.#pages = pages;
  }
}
