/** Yields to the event loop, since a pipeline that never waits for I/O would starve timers, signals and messages. */
export class Yielder {
  #channel?: MessageChannel;
  #last = performance.now();

  /** `interval` is the most milliseconds that may pass between two yields. */
  constructor(readonly interval: number) {}

  yieldIfDue(): Promise<void> | undefined {
    if (performance.now() - this.#last < this.interval) return undefined;
    // A timer would take a millisecond or more, and a message takes microseconds.
    const { port1, port2 } = this.#channel ??= new MessageChannel();
    return new Promise((resolve) => {
      port1.addEventListener("message", () => {
        this.#last = performance.now();
        resolve();
      }, { once: true });
      port1.start();
      port2.postMessage(null);
    });
  }

  close(): void {
    this.#channel?.port1.close();
    this.#channel?.port2.close();
  }
}
