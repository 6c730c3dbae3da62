/**
 * The readable side of a transform stream whose writer can wait for room. A transformer's `enqueue` can't, and a sort
 * emits gigabytes from one chunk. Items travel in bundles, since each trip through a stream costs as much as a
 * thousand records.
 */
export class Outlet<T> {
  readonly readable: ReadableStream<T[]>;
  #controller!: ReadableStreamDefaultController<T[]>;
  #bundle: T[] = [];
  #onRoom?: () => void;

  constructor() {
    this.readable = new ReadableStream({
      start: (controller) => void (this.#controller = controller),
      pull: () => this.#onRoom?.(),
    });
  }

  add(item: T): void {
    this.#bundle.push(item);
  }

  /** Sends what has been added, as soon as the bundle before it has been taken. */
  async flush(): Promise<void> {
    if (this.#bundle.length === 0) return;
    while (this.#controller.desiredSize! <= 0) await new Promise<void>((resolve) => this.#onRoom = resolve);
    this.#controller.enqueue(this.#bundle.splice(0));
  }
}
