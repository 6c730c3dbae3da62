import type { Batch } from "../../core/batch.ts";
import type { StepContext } from "../../core/context.ts";
import { formatDuration } from "../../core/duration.ts";
import { RecordError } from "../../core/errors.ts";
import type { Output } from "../../core/step.ts";
import type { Value } from "../../core/value.ts";
import { isBlank } from "../../expr/convert.ts";
import { checkRange, isoText } from "../../core/time/iso.ts";
import { readTime } from "../../expr/time/read.ts";
import type { WatchedOutput } from "./failures.ts";
import type { Recipe } from "./groups.ts";
import type { Parcel } from "./parcel.ts";
import { type Selection, Selector } from "../../expr/selector.ts";
import { type Span, Windows } from "./windows.ts";

/** In the step's state: the highest position so far. */
const LATEST = "#latest";

/** Windows of time, aligned to the epoch. One closes when the latest time seen is `lateness` past its end. */
abstract class TimeWindows extends Windows {
  protected latest = -Infinity;
  /** The earliest end among the open windows. */
  protected nextEnd = Infinity;

  constructor(recipe: Recipe, span: Span, readonly lateness: number, context: StepContext) {
    super(recipe, span, context);
  }

  open(): void {
    const { state } = this.context;
    this.groups.restore(state.takeBlobs());
    this.latest = state.get(LATEST) as number | undefined ?? -Infinity;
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
  protected place(parcel: Parcel, index: number, time: number): RecordError | undefined {
    const { size, every } = this.span, first = this.firstStart(time);
    const error = this.objection(parcel, index, first, time);
    if (error) return error;
    for (let start = first; start <= time; start += every) this.add(parcel, index, start, start + size);
    if (time > this.latest) this.latest = time;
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
    return this.emit(ended.sort((a, b) => this.startOf(a) - this.startOf(b)), out);
  }
}

/** A record's time is when it arrives. */
export class ClockWindows extends TimeWindows {
  constructor(recipe: Recipe, span: Span, context: StepContext) {
    super(recipe, span, 0, context);
  }

  nextWake(): number | undefined {
    return this.nextEnd < Infinity ? this.nextEnd : undefined;
  }

  wake(out: Output): Promise<void> {
    this.#readClock();
    return this.closeDue(out);
  }

  protected take(input: Batch, out: WatchedOutput): Promise<void> {
    const { batch, parcel } = this.groups.reader.read(input, out);
    this.#readClock();
    for (let index = 0; index < batch.size && batch.rows[index] < out.fatalRow; index++) {
      const error = this.place(parcel, index, this.latest);
      if (error) out.fail(batch, batch.rows[index], error);
    }
    return this.closeDue(out);
  }

  /** A clock that is set back must not open a window again. */
  #readClock(): void {
    this.latest = Math.max(this.latest, this.context.scope.clock.now());
  }
}

/** One mistyped year would otherwise make every record after it late, for as long as a server runs. */
const MOST_AHEAD = 3_600_000;
/** A flow that was held up looks silent too, so its backlog gets this long to show itself. */
const SILENCE_CHECK = 1000;

/** A record says what its time is. Under `serve`, time also runs on by the clock while no record comes. */
export class EventWindows extends TimeWindows {
  readonly #time: Selector;
  readonly #timeTitle: string;
  readonly #isServed = this.context.host.mode === "serve";
  /** What the clock read when event time was at `latest`. */
  #latestAt = this.context.scope.clock.now();
  /** When the present silence is to be believed. */
  #silentFrom?: number;

  constructor(recipe: Recipe, span: Span, time: Selection, lateness: number, context: StepContext) {
    super(recipe, span, lateness, context);
    this.#time = new Selector(time, context.scope);
    this.#timeTitle = time.source;
  }

  nextWake(): number | undefined {
    if (!this.#isServed || this.nextEnd === Infinity) return undefined;
    return Math.max(this.#latestAt + this.#untilNextClose(), this.#silentFrom ?? -Infinity);
  }

  async wake(out: Output): Promise<void> {
    const now = this.context.scope.clock.now();
    this.#silentFrom ??= now + SILENCE_CHECK;
    while ((this.nextWake() ?? Infinity) <= now) {
      const step = this.#untilNextClose();
      this.latest += step;
      this.#latestAt += step;
      await this.closeDue(out);
    }
  }

  protected async take(input: Batch, out: WatchedOutput): Promise<void> {
    const { batch: timed, column } = this.#time.read(input, out);
    const { batch, parcel } = this.groups.reader.read(timed, out);
    const now = this.context.scope.clock.now();
    for (let index = 0; index < batch.size && batch.rows[index] < out.fatalRow; index++) {
      const time = this.#timeOf(column.value(batch.rows[index]), now);
      const error = time instanceof RecordError ? time : this.place(parcel, index, time);
      if (error) out.fail(batch, batch.rows[index], error);
    }
    await this.closeDue(out);
    this.#latestAt = this.context.scope.clock.now();
    this.#silentFrom = undefined;
  }

  #untilNextClose(): number {
    return this.nextEnd + this.lateness - this.latest;
  }

  #timeOf(value: Value, now: number): number | RecordError {
    const refusal = (reason: string) => new RecordError(`in the window's time \`${this.#timeTitle}\`: ${reason}`);
    if (isBlank(value)) return refusal("the record has no time");
    let time: number;
    try {
      const { seconds, nanos } = readTime(value);
      time = 1000 * seconds + Math.floor(nanos / 1e6);
      checkRange((time - this.span.size) / 1000);
      checkRange((time + this.span.size) / 1000);
    } catch (error) {
      if (!(error instanceof RecordError)) throw error;
      return refusal(error.message);
    }
    if (this.#isServed && time > now + MOST_AHEAD) {
      return refusal(
        `${this.spell(time)} is ${formatDuration(time - now)} in the future. Check the sender's clock and zone`,
      );
    }
    if (this.firstStart(time) + this.span.size > this.latest - this.lateness) return time;
    return refusal(
      `${this.spell(time)} is too late: it is ${formatDuration(this.latest - time)} behind ${
        this.spell(this.latest)
      }, ` +
        "and its window has closed. Raise window.lateness, or sort the records by time first",
    );
  }
}
