import type { Timers } from "../../contracts/capabilities.ts";
import type { Batch } from "../../data/batch.ts";
import type { StepContext } from "../../contracts/context.ts";
import { formatDuration } from "../../util/duration.ts";
import { RecordError } from "../../util/errors.ts";
import type { Output } from "../../contracts/output.ts";
import type { Value } from "../../data/value.ts";
import { isBlank } from "../../expr/convert.ts";
import { checkRange, isoText } from "../../data/time/iso.ts";
import { readTime } from "../../expr/time/read.ts";
import type { WatchedOutput } from "./failures.ts";
import type { AggregateSpec } from "./groups.ts";
import type { PartialResult } from "./partial.ts";
import { type Selection, Selector } from "../../expr/selector.ts";
import { type Span, Windows } from "./windows.ts";

/** In the step's state: the time up to which, less the lateness, windows may have closed. */
const LATEST = "#latest";

/** Windows of time, aligned to the epoch. One closes when the latest time seen is `lateness` past its end. */
abstract class TimeWindows extends Windows {
  protected latest = -Infinity;
  /** The earliest end among the open windows. */
  protected nextEnd = Infinity;

  constructor(spec: AggregateSpec, span: Span, readonly lateness: number, context: StepContext) {
    super(spec, span, context);
  }

  open(): void {
    this.restore(this.context.state.takeBlobs());
  }

  protected restore(blobs: ReadonlyMap<string, Uint8Array>): void {
    this.groups.restore(blobs);
    this.latest = this.context.state.get(LATEST) as number | undefined ?? -Infinity;
    for (const id of this.groups.table.ids()) this.nextEnd = Math.min(this.nextEnd, this.endOf(id));
  }

  override save(): void {
    super.save();
    const { state } = this.context;
    if (this.latest > -Infinity && this.latest !== state.get(LATEST)) state.set(LATEST, this.latest);
  }

  end(out: Output): Promise<void> {
    return this.#emitEndedBy(Infinity, out);
  }

  /** Adds a record to each window that covers `time`, or returns why not. */
  protected place(partial: PartialResult, index: number, time: number): RecordError | undefined {
    const { size, every } = this.span, first = this.firstStart(time);
    const error = this.conflict(partial, index, first, time);
    if (error) return error;
    for (let start = first; start <= time; start += every) this.add(partial, index, start, start + size);
    if (first + size < this.nextEnd) this.nextEnd = first + size;
  }

  protected async closeDue(out: Output): Promise<void> {
    if (this.nextEnd <= this.latest - this.lateness) await this.#emitEndedBy(this.latest - this.lateness, out);
    this.groups.checkMemory("or shorten the window or its lateness");
  }

  protected spell(time: number): string {
    const seconds = Math.floor(time / 1000);
    return isoText({ seconds, nanos: (time - 1000 * seconds) * 1e6, isDay: false });
  }

  #emitEndedBy(time: number, out: Output): Promise<void> {
    const ended: number[] = [];
    this.nextEnd = Infinity;
    for (const id of this.groups.table.ids()) {
      if (this.endOf(id) <= time) ended.push(id);
      else this.nextEnd = Math.min(this.nextEnd, this.endOf(id));
    }
    return this.emit(Int32Array.from(ended.sort((a, b) => this.startOf(a) - this.startOf(b))), out);
  }
}

/** A record's time is when it arrives. */
export class ClockWindows extends TimeWindows implements Timers {
  constructor(spec: AggregateSpec, span: Span, context: StepContext) {
    super(spec, span, 0, context);
  }

  nextWake(): number | undefined {
    return this.nextEnd < Infinity ? this.nextEnd : undefined;
  }

  wake(out: Output): Promise<void> {
    this.#readClock();
    return this.closeDue(out);
  }

  protected take(input: Batch, out: WatchedOutput): Promise<void> {
    const { batch, partial } = this.groups.reader.read(input, out);
    this.#readClock();
    for (let index = 0; index < batch.size && batch.rows[index] < out.fatalRow; index++) {
      const error = this.place(partial, index, this.latest);
      if (error) out.fail(batch, batch.rows[index], error);
    }
    return this.closeDue(out);
  }

  /** A clock that is set back must not open a window again. */
  #readClock(): void {
    this.latest = Math.max(this.latest, this.context.scope.clock.now());
  }
}

/** A record says what its time is, and the latest so far closes the windows of all groups. */
export class EventWindows extends TimeWindows {
  readonly #time: Selector;
  readonly #timeTitle: string;

  constructor(spec: AggregateSpec, span: Span, time: Selection, lateness: number, context: StepContext) {
    super(spec, span, lateness, context);
    this.#time = new Selector(time, context.scope);
    this.#timeTitle = time.source;
  }

  protected take(input: Batch, out: WatchedOutput): Promise<void> {
    const { batch: timed, column } = this.#time.read(input, out);
    const { batch, partial } = this.groups.reader.read(timed, out);
    for (let index = 0; index < batch.size && batch.rows[index] < out.fatalRow; index++) {
      const time = this.#timeOf(column.value(batch.rows[index]));
      const error = time instanceof RecordError ? time : this.admit(partial, index, time, batch);
      if (error) out.fail(batch, batch.rows[index], error);
    }
    return this.closeDue(out);
  }

  /** Places a record and moves time on to it, or returns why not. */
  protected admit(partial: PartialResult, index: number, time: number, _batch: Batch): RecordError | undefined {
    const error = this.ifLate(time, this.latest) ?? this.place(partial, index, time);
    if (!error && time > this.latest) this.latest = time;
    return error;
  }

  protected ifLate(time: number, latest: number): RecordError | undefined {
    if (this.firstStart(time) + this.span.size > latest - this.lateness) return undefined;
    return this.refusal(
      `${this.spell(time)} is too late: it is ${formatDuration(latest - time)} behind ${this.spell(latest)}, ` +
        "and its window has closed, so no retry can count it. Raise window.lateness to cover records that are " +
        "held up or retried, or sort the records by time if they come out of order",
    );
  }

  protected refusal(reason: string): RecordError {
    return new RecordError(`in the window's time \`${this.#timeTitle}\`: ${reason}`);
  }

  #timeOf(value: Value): number | RecordError {
    if (isBlank(value)) return this.refusal("the record has no time");
    try {
      const { seconds, nanos } = readTime(value), time = 1000 * seconds + Math.floor(nanos / 1e6);
      checkRange((time - this.span.size) / 1000);
      checkRange((time + this.span.size) / 1000);
      return time;
    } catch (error) {
      if (!(error instanceof RecordError)) throw error;
      return this.refusal(error.message);
    }
  }
}
