import { sleep, systemClock } from "../../util/clock.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { displayPath, reasonOf } from "../../util/paths.ts";
import { Answers } from "./answers.ts";
import { Child, type Program } from "./child.ts";
import type { ChildLog } from "./child_log.ts";
import { type Fault, type Habits, type Reply, RoundTrip } from "./round_trip.ts";

/**
 * Each record that breaks a child counts against the program, and each that is answered takes one off. From the first count
 * a server takes the program to be down, and at the second a run gives up.
 */
const STRIKES_FOR_OUTAGE = 10, MOST_STRIKES = 30;
const PAUSE_PER_STRIKE = 5;

const NO_FLUSH = "the program does not flush stdout after each line, so it is started anew for each batch. " +
  "Flush, as with print(…, flush=True) in Python, fflush() in awk, or jq --unbuffered";
const LATE_LINE = "wrote a line too many after its answers had been passed on, so some may belong to other records; " +
  "write one line for each record, and all else to stderr";

/** Keeps one child of a program running, and starts it again when it has ended. */
export class Supervisor {
  readonly habits: Habits = { lateMilliseconds: 0 };
  #child?: Child;
  #isExchanging = false;
  #strikes = 0;
  /** When answers of this child were last passed on, and whether it was always seen to be done by then. */
  #passed?: { at: number; isProven: boolean };
  #lateError?: SoharaError;
  #isClosed = false;

  constructor(readonly program: Program, readonly log: ChildLog, readonly isServed: boolean) {}

  get name(): string {
    return `\`${this.log.excerpt(this.program.command.join(" "), 60)}\``;
  }

  /** A line too many would now be one that belongs to answers which have left. */
  get hasUnprovenAnswers(): boolean {
    return this.#passed?.isProven === false;
  }

  /** See `RoundTrip.run`. An abort kills the child. */
  async exchange(lines: Uint8Array, count: number, isLast: boolean, signal: AbortSignal): Promise<Reply> {
    const { habits } = this;
    if (!this.#child?.isAlive && this.#strikes > 0) await sleep(systemClock, this.#strikes * PAUSE_PER_STRIKE, signal);
    signal.throwIfAborted();
    if (this.#lateError) throw this.#lateError;
    const child = this.#running(), kill = () => this.#drop(child);
    signal.addEventListener("abort", kill);
    this.#isExchanging = true;
    const reply = await new RoundTrip(child, count, habits, this.program.timeout).run(
      lines,
      isLast || habits.flushes === false,
    )
      .finally(() => {
        if (this.#child === child) this.#isExchanging = false;
        signal.removeEventListener("abort", kill);
      });
    signal.throwIfAborted();
    if (habits.flushes === false) this.log.warnOnce(NO_FLUSH);
    if (reply.fault || child.status) this.#drop(child);
    else this.#passed = { at: child.lastOutputAt, isProven: reply.isProven && !this.hasUnprovenAnswers };
    return reply;
  }

  noteAnswered(count: number): void {
    this.#strikes = Math.max(this.#strikes - count, 0);
  }

  /** The error of a record that has broken a child which had no other. */
  blame({ problem, class: errorClass }: Fault): RecordError {
    const message = `${this.name} ${problem}`;
    this.#strikes = Math.min(this.#strikes + 1, MOST_STRIKES);
    if (!this.isServed && this.#strikes === MOST_STRIKES) {
      throw new SoharaError(`${message}. It fails on most records, so it is not started again`);
    }
    return new RecordError(message, {
      class: errorClass,
      outage: this.isServed && this.#strikes >= STRIKES_FOR_OUTAGE,
    });
  }

  /** Results that have left can't be called back. A run ends before it publishes them, and a server holds later ones longer. */
  noteLateLine(): void {
    const message = `${this.name} ${LATE_LINE}`;
    if (this.isServed) this.log.write("error", message);
    else this.#lateError = new SoharaError(message);
  }

  /** Ends the child's input, after which the count of all its lines is exact. */
  async end(): Promise<void> {
    await this.#child?.stop();
    if (this.#lateError) throw this.#lateError;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    if (this.#isExchanging) this.#child?.kill();
    await this.#child?.stop();
  }

  #running(): Child {
    if (this.#isClosed) throw new SoharaError("the flow has stopped");
    if (this.#child?.isAlive) return this.#child;
    if (this.#child) this.#drop(this.#child);
    try {
      const child: Child = this.#child = new Child(this.program, this.log, () => this.#onExcess(child));
      return child;
    } catch (cause) {
      const message = `can't start ${this.name}: ${whyNotStarted(this.program, cause)}`;
      throw this.isServed
        ? new RecordError(message, { class: "io", outage: true, affectsAll: true })
        : new SoharaError(message);
    }
  }

  #drop(child: Child): void {
    child.kill();
    if (this.#child !== child) return;
    this.#child = this.#passed = undefined;
    this.#isExchanging = false;
  }

  #onExcess(child: Child): void {
    if (this.#child !== child || this.#isExchanging) return child.kill();
    const { rubbish } = new Answers(child.output), isFarewell = child.isInputClosed && !this.hasUnprovenAnswers;
    if (rubbish !== undefined || isFarewell) {
      this.log.write("warn", `${this.name} wrote to stdout while it had no record; write that to stderr`);
    } else {
      this.habits.lateMilliseconds = child.lastOutputAt - this.#passed!.at;
      this.noteLateLine();
    }
    this.#drop(child);
  }
}

function whyNotStarted({ command: [program], cwd }: Program, cause: unknown): string {
  if (cause instanceof Deno.errors.PermissionDenied) {
    return "it may not be executed; name its interpreter, or chmod +x it";
  }
  if (!(cause instanceof Deno.errors.NotFound)) return reasonOf(cause);
  if (/no such cwd/i.test(cause.message)) return `there is no folder ${displayPath(cwd)}`;
  if (/\s/.test(program)) {
    return "there is no such program. Make each word an item of the list, as in [python3, score.py]";
  }
  return /[/\\]/.test(program)
    ? `there is no such program, seen from ${displayPath(cwd)}`
    : `there is no such program on the PATH. For one in the flow's folder, write ./${program}`;
}
