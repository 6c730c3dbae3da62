import type { Clock } from "../core/clock.ts";
import type { Ending } from "../core/trigger.ts";

/** Those who wait for a flow's events to end, by the events' local ids. */
export class Callers {
  readonly #waiting = new Map<string, (ending: Ending) => void>();

  constructor(readonly clock: Clock) {}

  get size(): number {
    return this.#waiting.size;
  }

  has(id: string): boolean {
    return this.#waiting.has(id);
  }

  wait(id: string, milliseconds: number): Promise<Ending> {
    return new Promise((resolve) => {
      const cancel = this.clock.at(this.clock.now() + milliseconds, () => this.end(id, { is: "timeout" }));
      this.#waiting.set(id, (ending) => {
        cancel();
        resolve(ending);
      });
    });
  }

  end(id: string, ending: Ending): void {
    this.#waiting.get(id)?.(ending);
    this.#waiting.delete(id);
  }

  dismissAll(): void {
    for (const id of this.#waiting.keys()) this.end(id, { is: "timeout" });
  }
}
