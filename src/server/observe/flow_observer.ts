import type { Batch } from "../../data/batch.ts";
import type { Stored } from "../../contracts/envelope.ts";
import { type RecordError, UsageError } from "../../util/errors.ts";
import { isTelemetry, type StoredEvent } from "../../messaging/event.ts";
import { eventOf, type Provenance } from "../../data/lineage.ts";
import type { Node, Watcher } from "../../engine/node.ts";
import type { TapEvents } from "../../api/mod.ts";
import type { Telemetry } from "./telemetry.ts";
import { Tap } from "./tap.ts";
import { Totals } from "./totals.ts";
import { Tracer } from "./tracer.ts";

const MOST_TAPS = 32;

/** Looks on as one flow works, across its reloads and pauses. Its steps call it only while it has a reason to look. */
export class FlowObserver implements Watcher {
  readonly totals: Totals;
  readonly #tracer: Tracer;
  readonly #taps = new Set<Tap>();
  #nodes: readonly Node[] = [];
  #isInRound = false;
  /** The last round was of events that told of the server itself. */
  #isEchoing = false;

  /** `folder` is the data folder, which has the history. */
  constructor(readonly flow: string, readonly telemetry: Telemetry, folder: string | undefined) {
    this.totals = new Totals(flow, telemetry.clock, folder);
    this.#tracer = new Tracer(flow, telemetry, (provenance) => this.#eventOf(provenance));
    // Between rounds, a step's timer may let go of what the last round gave it.
    telemetry.echoes.set(flow, ({ step }) => this.#isEchoing && (this.#isInRound || step !== undefined));
  }

  /** Watches a consumer's steps until it is disposed of. */
  attach(nodes: readonly Node[]): Disposable {
    this.#nodes = nodes;
    this.totals.count(nodes);
    for (const tap of this.#taps) {
      if (!nodes.some(({ id }) => id === tap.place.step)) tap.end("an edit of the flow removed the step");
    }
    this.#aim();
    return {
      [Symbol.dispose]: () => {
        this.end();
        this.#nodes = [];
        this.totals.count([]);
      },
    };
  }

  /** Gives the events that make the round. Echoes go apart from the others, whose log entries must still be told. */
  begin(events: StoredEvent[], trigger: string | undefined): StoredEvent[] {
    if (events.length === 0) return events;
    const isEchoing = isTelemetry(events[0]), other = events.findIndex((event) => isTelemetry(event) !== isEchoing);
    const taken = other < 0 ? events : events.slice(0, other);
    this.#tracer.begin(taken, trigger);
    this.#startRound(isEchoing);
    return taken;
  }

  resume(returned: readonly Stored[]): void {
    this.#tracer.resume(returned);
    this.#startRound(returned.some(({ provenance }) => isTelemetry(provenance)));
  }

  end(): void {
    const { isFollowing } = this.#tracer;
    this.#isInRound = false;
    this.#tracer.end();
    if (isFollowing) this.#aim();
  }

  see(node: Node, side: "in" | "out", batch: Batch): void {
    if (this.#tracer.isFollowing) this.#tracer.see(node, side, batch);
    for (const tap of this.#taps) {
      // Nothing enters a source.
      if (tap.place.step === node.id && (tap.place.side === side || node.inputs.length === 0)) tap.offer(batch);
    }
  }

  failed({ id: step, step: { errorsTo } }: Node, provenance: Provenance, error: RecordError, isRetried: boolean): void {
    const message = this.telemetry.shorten(error.message);
    this.telemetry.noteError({
      flow: this.flow,
      step,
      message,
      event: this.#eventOf(provenance),
      outcome: isRetried ? "retrying" : errorsTo === undefined ? "dead" : "routed",
      trace_id: this.#tracer.failed(step, provenance, message),
    });
  }

  tap(step: string, side: TapEvents["open"]["side"]): ReadableStream<Uint8Array> {
    if (this.#taps.size >= MOST_TAPS) {
      throw new UsageError(`the flow has ${MOST_TAPS} taps, which is the limit; close one`);
    }
    const tap = new Tap({ flow: this.flow, step, side }, this.telemetry, () => {
      this.#taps.delete(tap);
      this.#aim();
    });
    this.#taps.add(tap);
    this.#aim();
    return tap.stream;
  }

  async close(): Promise<void> {
    for (const tap of this.#taps) tap.end("the flow is no longer served");
    this.telemetry.echoes.delete(this.flow);
    await this.totals.close();
  }

  #startRound(isEchoing: boolean): void {
    [this.#isInRound, this.#isEchoing] = [true, isEchoing];
    if (this.#tracer.isFollowing) this.#aim();
  }

  #aim(): void {
    const tapped = new Set(Array.from(this.#taps, ({ place }) => place.step));
    for (const node of this.#nodes) node.watcher = this.#tracer.isFollowing || tapped.has(node.id) ? this : undefined;
  }

  #eventOf(provenance: Provenance): string | undefined {
    const event = eventOf(provenance);
    return event && !event.startsWith(":") ? `${this.flow}:${event}` : undefined;
  }
}
