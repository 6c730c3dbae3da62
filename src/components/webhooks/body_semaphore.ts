const MOST_BYTES = 32 * 2 ** 20;
/** So many of the oldest requests never wait, or bodies that are half read could deadlock. */
const OLDEST_EXEMPT = 3;

/** Bounds the memory of the large bodies that are on their way to the store. The others wait in their connections. */
export class BodySemaphore {
  /** Oldest first. */
  readonly #held = new Map<Request, number>();
  #total = 0;
  #released = Promise.withResolvers<void>();

  mustWait(request: Request): boolean {
    return this.#total > MOST_BYTES && !this.#held.keys().take(OLDEST_EXEMPT).some((each) => each === request);
  }

  /** Resolves when it is worth asking `mustWait` again. */
  get released(): Promise<void> {
    return this.#released.promise;
  }

  hold(request: Request, bytes: number): void {
    this.#total += bytes;
    this.#held.set(request, (this.#held.get(request) ?? 0) + bytes);
  }

  release(request: Request): void {
    const bytes = this.#held.get(request);
    if (bytes === undefined) return;
    this.#held.delete(request);
    this.#total -= bytes;
    this.#released.resolve();
    this.#released = Promise.withResolvers();
  }
}
