import type { StepContext } from "../../contracts/context.ts";
import { type Cause, causedBy, EventWriter } from "../../messaging/event.ts";
import type { Provenance } from "../../data/lineage.ts";
import { nameOf, type StateAddress, type StateWrite } from "../../messaging/shared_state.ts";
import { StateView } from "../../messaging/state_view.ts";
import { enqueue } from "../../messaging/topic.ts";
import type { Value } from "../../data/value.ts";

type Effect = StateWrite | { topic: string; entry: Uint8Array };

/**
 * Buffers a script's messages and writes to shared state until its call has succeeded, and then adds them to a commit.
 */
export class ScriptEffects {
  readonly #view: StateView;
  /** The effects of the call in progress, and those of finished calls. */
  #tentative: Effect[] = [];
  readonly #kept: Effect[] = [];
  /** For each of the two lists, the last value written to each key. */
  readonly #tentativelyWritten = new Map<string, Value | undefined>();
  readonly #written = new Map<string, Value | undefined>();

  /** `provenance` gives the provenance of the current record. */
  constructor(readonly context: StepContext, readonly provenance: () => Provenance | undefined) {
    this.#view = new StateView(context);
  }

  async get(address: StateAddress): Promise<Value | undefined> {
    const name = nameOf(address);
    if (this.#tentativelyWritten.has(name)) return this.#tentativelyWritten.get(name);
    return this.#written.has(name) ? this.#written.get(name) : (await this.#view.get([address]))[0];
  }

  set(address: StateAddress, to: Value | undefined): void {
    this.#tentative.push({ ...address, to, cause: this.#cause() });
    this.#tentativelyWritten.set(nameOf(address), to);
  }

  notify(topic: string, payload: Value): void {
    const head = { time: this.context.host.clock.now(), ...this.#cause() };
    this.#tentative.push({ topic, entry: new EventWriter(128).add(head, [payload]).entries()[0] });
  }

  keep(): void {
    for (const effect of this.#tentative) this.#kept.push(effect);
    for (const [name, value] of this.#tentativelyWritten) this.#written.set(name, value);
    this.discard();
  }

  discard(): void {
    this.#tentative = [];
    this.#tentativelyWritten.clear();
  }

  /** Adds the effects of finished calls to the commit that covers the current records. */
  async flush(): Promise<void> {
    const effects = this.#kept.splice(0), writes = effects.filter((effect) => "to" in effect);
    for (const [topic, messages] of Map.groupBy(effects.filter((effect) => "topic" in effect), ({ topic }) => topic)) {
      enqueue(this.context.store, topic, messages.map(({ entry }) => entry));
    }
    if (writes.length > 0) await this.#view.write(writes);
    if (this.#kept.length === 0) this.#written.clear();
  }

  #cause(): Cause {
    return causedBy(
      this.provenance() ?? { source: this.context.step.id, position: 0, timestamp: 0 },
      this.context.host,
    );
  }
}
