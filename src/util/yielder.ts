/** Lets timers, signals and messages have their turn, which a pipeline that never waits for I/O would starve. */
export class Yielder {
  #channel?: MessageChannel;
  #last = performance.now();

  /** `interval` is how many milliseconds may pass between two turns. */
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
