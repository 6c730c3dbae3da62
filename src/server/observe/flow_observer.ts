import type { Batch } from "../../data/batch.ts";
import type { Stored } from "../../contracts/envelope.ts";
import { type RecordError, UsageError } from "../../util/errors.ts";
import { type Cause, isTelemetry, type StoredEvent } from "../../messaging/event.ts";
import { eventOf, type Provenance } from "../../data/lineage.ts";
import type { Node, Watcher } from "../../engine/node.ts";
import type { TapEvents } from "../../api/mod.ts";
import type { NotedError, Telemetry } from "./telemetry.ts";
import { Tap } from "./tap.ts";
import { FlowTotals } from "./totals.ts";
import { type Traceable, Tracer } from "./tracer.ts";

const MOST_TAPS = 32;

/** Collects one flow's counts, traces and taps, across reloads and pauses. Steps call it only while traced or tapped. */
export class FlowObserver implements Watcher {
  readonly totals: FlowTotals;
  readonly #tracer: Tracer;
  readonly #taps = new Set<Tap>();
  #nodes: readonly Node[] = [];
  #isInRound = false;
  /** The last round had telemetry events, which come from the server's own log entries or traces. */
  #isTelemetryRound = false;

  /** `folder` is the data folder, which has the history. */
  constructor(readonly flow: string, readonly telemetry: Telemetry, folder: string | undefined) {
    this.totals = new FlowTotals(flow, telemetry.clock, folder);
    this.#tracer = new Tracer(flow, telemetry, (provenance) => this.#eventOf(provenance));
    // Between rounds, a step's timer may emit records of the last round.
    telemetry.isFeedback.set(flow, ({ step }) => this.#isTelemetryRound && (this.#isInRound || step !== undefined));
  }

  /** Watches a consumer's steps until it is disposed of. */
  attach(nodes: readonly Node[]): Disposable {
    this.#nodes = nodes;
    this.totals.count(nodes);
    for (const tap of this.#taps) {
      if (!nodes.some(({ id }) => id === tap.place.step)) tap.end("an edit of the flow removed the step");
    }
    this.#updateWatchers();
    return {
      [Symbol.dispose]: () => {
        this.end();
        this.#nodes = [];
        this.totals.count([]);
      },
    };
  }

  /** Gives this round's events. Telemetry events get rounds of their own, since their log entries are not published. */
  begin(events: StoredEvent[], trigger: string | undefined): StoredEvent[] {
    if (events.length === 0) return events;
    const isTelemetryRound = isTelemetry(events[0]),
      other = events.findIndex((event) => isTelemetry(event) !== isTelemetryRound);
    const taken = other < 0 ? events : events.slice(0, other);
    this.#tracer.begin(taken, trigger);
    this.#startRound(isTelemetryRound);
    return taken;
  }

  /** Starts a round of a broker's messages, of which it may trace the `candidates`. `causes` stand for them all. */
  beginMessages(candidates: readonly Traceable[], causes: readonly Cause[]): void {
    this.#tracer.begin(candidates, undefined);
    this.#startRound(causes.some(isTelemetry));
  }

  resume(returned: readonly Stored[]): void {
    this.#tracer.resume(returned);
    this.#startRound(returned.some(({ provenance }) => isTelemetry(provenance)));
  }

  end(): void {
    const { isTracing } = this.#tracer;
    this.#isInRound = false;
    this.#tracer.end();
    if (isTracing) this.#updateWatchers();
  }

  see(node: Node, side: "in" | "out", batch: Batch): void {
    if (this.#tracer.isTracing) this.#tracer.see(node, side, batch);
    for (const tap of this.#taps) {
      // Nothing enters a source.
      if (tap.place.step === node.id && (tap.place.side === side || node.inputs.length === 0)) tap.offer(batch);
    }
  }

  failed({ id: step }: Node, provenance: Provenance, error: RecordError, outcome: NotedError["outcome"]): void {
    const message = this.telemetry.shorten(error.message);
    this.telemetry.noteError({
      flow: this.flow,
      step,
      message,
      event: this.#eventOf(provenance),
      outcome,
      trace_id: this.#tracer.failed(step, provenance, message),
    });
  }

  tap(step: string, side: TapEvents["open"]["side"]): ReadableStream<Uint8Array> {
    if (this.#taps.size >= MOST_TAPS) {
      throw new UsageError(`the flow has ${MOST_TAPS} taps, which is the limit; close one`);
    }
    const tap = new Tap({ flow: this.flow, step, side }, this.telemetry, () => {
      this.#taps.delete(tap);
      this.#updateWatchers();
    });
    this.#taps.add(tap);
    this.#updateWatchers();
    return tap.stream;
  }

  async close(): Promise<void> {
    for (const tap of this.#taps) tap.end("the flow is no longer served");
    this.telemetry.isFeedback.delete(this.flow);
    await this.totals.close();
  }

  #startRound(isTelemetryRound: boolean): void {
    [this.#isInRound, this.#isTelemetryRound] = [true, isTelemetryRound];
    if (this.#tracer.isTracing) this.#updateWatchers();
  }

  #updateWatchers(): void {
    const tapped = new Set(Array.from(this.#taps, ({ place }) => place.step));
    for (const node of this.#nodes) node.watcher = this.#tracer.isTracing || tapped.has(node.id) ? this : undefined;
  }

  #eventOf(provenance: Provenance): string | undefined {
    const event = eventOf(provenance);
    return event && !event.startsWith(":") ? `${this.flow}:${event}` : undefined;
  }
}
