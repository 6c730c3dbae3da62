import type { Clock } from "../../util/clock.ts";
import type { LogEntry } from "../../contracts/context.ts";
import type { TelemetryEvents, WorkerContext } from "../../contracts/trigger.ts";
import { Secrets } from "../../runtime/secrets.ts";
import type { RecentError } from "../../api/mod.ts";
import { localSpans, type SpanMaker } from "./spans.ts";
import { TraceStore } from "./trace_store.ts";

const ERRORS_KEPT = 1000;
/** A message may quote a record, which may take megabytes. */
const LONGEST_MESSAGE = 2000;

export type NotedError = Omit<RecentError, "id" | "time">;

/** A server's log, recent errors and traces. It is all in memory, and of bounded size. */
export class Telemetry {
  readonly startedAt: number;
  readonly secrets: Secrets = new Secrets();
  readonly traces: TraceStore = new TraceStore();
  /** By flow, whether a telemetry event caused an entry. Publishing such an entry would make a `log` trigger loop. */
  readonly isFeedback: Map<string, (entry: LogEntry) => boolean> = new Map();
  makeSpan: SpanMaker = localSpans;
  readonly #listeners: { [Kind in keyof TelemetryEvents]: Set<(event: TelemetryEvents[Kind]) => void> } = {
    log: new Set(),
    trace: new Set(),
  };
  readonly #errors: { error: NotedError; time: number }[] = [];
  #errorCount = 0;

  constructor(readonly clock: Clock, readonly print: (entry: LogEntry) => void) {
    this.startedAt = clock.now();
  }

  /** Every entry of a server goes through here. */
  readonly log = (given: LogEntry): void => {
    const entry = { ...given, message: this.secrets.mask(given.message) }, { flow, step, message } = entry;
    this.print(entry);
    if (entry.level === "error") this.noteError({ flow: flow || undefined, step, message: this.shorten(message) });
    if (!this.isFeedback.get(flow)?.(entry)) this.publish("log", entry);
  };

  readonly onTelemetry: WorkerContext["onTelemetry"] = (kind, listener, signal) => {
    this.#listeners[kind].add(listener);
    signal.addEventListener("abort", () => this.#listeners[kind].delete(listener));
  };

  publish<Kind extends keyof TelemetryEvents>(kind: Kind, event: TelemetryEvents[Kind]): void {
    for (const listener of this.#listeners[kind]) listener(event);
  }

  /** Has spans go through Deno's OpenTelemetry exporter too, if that is on. */
  async startExport(): Promise<void> {
    if (Deno.env.get("OTEL_DENO")) this.makeSpan = (await import("./otel.ts")).exportedSpans;
  }

  /** Masks and truncates a message. Masking comes first, or the cut could leave half of a secret. */
  shorten(message: string): string {
    const masked = this.secrets.mask(message);
    return masked.length > LONGEST_MESSAGE ? `${masked.slice(0, LONGEST_MESSAGE - 1).toWellFormed()}…` : masked;
  }

  noteError(error: NotedError): void {
    this.#errors[this.#errorCount++ % ERRORS_KEPT] = { error, time: this.clock.now() };
  }

  /** Newest first. Their ids count up. */
  errors(): RecentError[] {
    return this.#errors.map((_, age) => {
      const id = this.#errorCount - 1 - age, { error, time } = this.#errors[id % ERRORS_KEPT];
      return { id: String(id), time: new Date(time).toISOString(), ...error };
    });
  }
}
