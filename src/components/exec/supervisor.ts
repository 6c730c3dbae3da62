import { resolve } from "pathe";
import { formatDuration } from "../../util/duration.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { displayPath, isFile, reasonOf } from "../../util/paths.ts";
import { Answers } from "./answers.ts";
import { Child, type Program } from "./child.ts";
import type { ChildLog } from "./child_log.ts";
import { type Fault, type Habits, type Reply, RoundTrip } from "./round_trip.ts";

/** A run gives up on a program that so many records have broken before it has answered one. */
const MOST_STRIKES = 100;
/** After a record has broken a child, so many must be answered alone. If more are bad, that costs the fewest starts. */
const LONE_ANSWERS = 16;
/** When the user is told that a run waits for a child to exit. */
const SLOW_EXIT = 3000;

const LATE_LINE = "wrote a line too many after its answers had been passed on, so some may belong to other records; " +
  "write one line for each record, and all else to stderr";

/** Keeps one child of a program running, and starts it again when it has ended. */
export class Supervisor {
  readonly habits: Habits = { lateMilliseconds: 0 };
  #child?: Child;
  #isExchanging = false;
  #hasAnswered = false;
  #strikes = 0;
  #loneAnswersDue = 0;
  /** The last problem that the program proved not to have without a record. */
  #recordsProblem?: string;
  /** When answers of this child were last passed on, and whether it was always seen to be done by then. */
  #passed?: { at: number; isProven: boolean };
  #lateError?: SoharaError;
  #isClosed = false;

  constructor(readonly program: Program, readonly log: ChildLog, readonly isServed: boolean) {}

  get name(): string {
    return `\`${this.log.excerpt(this.program.command.join(" "), 60)}\``;
  }

  get hasJustBroken(): boolean {
    return this.#loneAnswersDue > 0;
  }

  /** A line too many would now be one that belongs to answers which have left. */
  get hasUnprovenAnswers(): boolean {
    return this.#passed?.isProven === false;
  }

  /** See `RoundTrip.run`. It throws if the fault is the program's, whatever its records. An abort kills the child. */
  async exchange(lines: Uint8Array, count: number, isLast: boolean, signal: AbortSignal): Promise<Reply> {
    const started = performance.now(), isFresh = !this.#child?.isAlive;
    const reply = await this.#withChild(signal, async (child) => {
      const reply = await new RoundTrip(child, count, this.habits, this.program.timeout).run(lines, isLast);
      if (reply.fault || child.status) this.#drop(child);
      else this.#passed = { at: child.lastOutputAt, isProven: reply.isProven && !this.hasUnprovenAnswers };
      return reply;
    });
    const { fault } = reply;
    if (fault?.affectsAll) throw this.#unusable(`${this.name} ${fault.problem}`);
    const isAtStart = isFresh && (fault?.isExcess || fault?.suspect === 0 && fault.class !== "timeout");
    if (isAtStart && await this.#recursWithoutRecords(fault!, performance.now() - started, signal)) {
      throw this.#unusable(`even without a record, ${this.name} ${fault!.problem}`);
    }
    return reply;
  }

  noteAnswered(): void {
    this.#hasAnswered = true;
    if (this.hasJustBroken) this.#loneAnswersDue--;
  }

  /** The error of a record that has broken a child which had no other. */
  blame({ problem, class: errorClass }: Fault): RecordError {
    const message = `${this.name} ${problem}`;
    this.#loneAnswersDue = LONE_ANSWERS;
    if (!this.isServed && !this.#hasAnswered && ++this.#strikes >= MOST_STRIKES) {
      throw new SoharaError(`${message}. It has answered none of ${MOST_STRIKES} tries, so it is not started again`);
    }
    return new RecordError(message, { class: errorClass });
  }

  /** Results that have left can't be called back. A run ends before it publishes them, and a server holds later ones longer. */
  noteLateLine(): void {
    const message = `${this.name} ${LATE_LINE}`;
    if (this.isServed) this.log.write("error", message);
    else this.#lateError = new SoharaError(message);
  }

  /** Ends the child's input, after which the count of all its lines is exact. It may have work left, such as a commit. */
  async end(signal: AbortSignal): Promise<void> {
    const child = this.#child, { timeout } = this.program, kill = () => child?.kill();
    const waiting = `waiting up to the \`timeout\` of ${formatDuration(timeout)} for ${this.name} to exit`;
    const timer = setTimeout(() => this.log.write("warn", waiting), SLOW_EXIT);
    signal.addEventListener("abort", kill);
    await child?.stop(timeout);
    signal.removeEventListener("abort", kill);
    clearTimeout(timer);
    signal.throwIfAborted();
    if (this.#lateError) throw this.#lateError;
    const problem = this.#takeEnding();
    if (problem && !child!.hasLingered) throw new SoharaError(problem);
    if (problem) this.log.write("warn", problem);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    const child = this.#child;
    if (child && this.#isExchanging) this.#drop(child);
    await child?.stop();
    const problem = this.#takeEnding();
    if (problem) this.log.write("warn", problem);
  }

  /** What was wrong with the end of a child that has been stopped. */
  #takeEnding(): string | undefined {
    const child = this.#child;
    this.#child = undefined;
    if (child?.hasLingered) return `${this.name} did not exit at the end of its stdin, and was killed`;
    if (child && !child.status!.success) return `after its last answer, ${this.name} ${child.ending}`;
  }

  async #withChild<T>(signal: AbortSignal, work: (child: Child) => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    if (this.#lateError) throw this.#lateError;
    const child = this.#running(), kill = () => this.#drop(child);
    signal.addEventListener("abort", kill);
    this.#isExchanging = true;
    const result = await work(child).finally(() => {
      if (this.#child === child) this.#isExchanging = false;
      signal.removeEventListener("abort", kill);
    });
    signal.throwIfAborted();
    return result;
  }

  /** Tells a program that is broken, as by a missing module, from bad records, however many of those come in a row. */
  async #recursWithoutRecords(fault: Fault, milliseconds: number, signal: AbortSignal): Promise<boolean> {
    // Times and process ids differ from one start to the next.
    const gist = (fault?: Fault) => fault?.problem.replace(/\d+/g, "");
    if (gist(fault) === this.#recordsProblem) return false;
    const again = await this.#withChild(signal, async (child) => {
      await child.stop(2 * milliseconds + 1000);
      const reply = await new RoundTrip(child, 0, this.habits, this.program.timeout).run(new Uint8Array(), true);
      this.#drop(child);
      return reply.fault;
    });
    if (gist(again) === gist(fault)) return true;
    this.#recordsProblem = gist(fault);
    return false;
  }

  /** No record is at fault, so a server's wait until the program is mended, and a run ends whatever its error policy. */
  #unusable(message: string): Error {
    return this.isServed
      ? new RecordError(message, { class: "io", outage: true, affectsAll: true })
      : new SoharaError(message);
  }

  #running(): Child {
    if (this.#isClosed) throw new SoharaError("the flow has stopped");
    if (this.#child?.isAlive) return this.#child;
    if (this.#child) this.#drop(this.#child);
    try {
      const child: Child = this.#child = new Child(this.program, this.log, () => this.#onExcess(child));
      return child;
    } catch (cause) {
      throw this.#unusable(`can't start ${this.name}: ${whyNotStarted(this.program, cause)}`);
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
  if (program.includes("/") && isFile(resolve(cwd, program))) {
    return "the interpreter in its #! line is missing, or that line ends in CRLF";
  }
  if (/\s/.test(program)) {
    return "there is no such program. Make each word an item of the list, as in [python3, score.py]";
  }
  return /[/\\]/.test(program)
    ? `there is no such program, seen from ${displayPath(cwd)}`
    : `there is no such program on the PATH. For one in the flow's folder, write ./${program}`;
}
