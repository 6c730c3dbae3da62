import { formatDuration } from "../../util/duration.ts";
import type { ErrorClass } from "../../util/errors.ts";
import { MAX_RECORD_BYTES } from "../../util/limits.ts";
import { activityOf } from "./activity.ts";
import { Answers } from "./answers.ts";
import type { Child } from "./child.ts";

/** How often a child that owes answers is looked at. */
const POLL_INTERVAL = 50;
/** A child that owes answers, and has been idle for so many looks in a row, will not give them unless its input ends. */
const IDLE_POLLS = 4;
/** A child's first answer may take this long before the user is told of flushing. */
const FIRST_ANSWER_HINT = 3000;
/** Where it is unknown whether a child is done: how long its first answer is held, and any answer at most. */
const FIRST_HOLD = 100, LONGEST_HOLD = 1000;

const NO_FLUSH =
  "gave no answer until its stdin was closed. It must answer each line as it reads it, and flush stdout: " +
  "use print(…, flush=True) or python3 -u, jq --unbuffered, fflush() in awk, or $|=1 in Perl";

/** What has been learned of a program, which outlasts its processes. */
export interface Habits {
  /** It has answered while its input was open. */
  flushes?: boolean;
  /** How long it takes for a record. */
  usualMilliseconds?: number;
  /** It has been seen to be idle when it is done. */
  showsIdle?: boolean;
  /** It has been seen to do one thing at a time, so its answers are in order. */
  isSequential?: boolean;
  /** It has passed over a record, so it is looked at sooner. */
  skips?: boolean;
  /** How late a line too many has come. */
  lateMilliseconds: number;
}

export interface Fault {
  /** A sentence that lacks the program as its subject. */
  problem: string;
  class: ErrorClass;
  /** If all lines before it were answers: which record it failed on. */
  suspect?: number;
  isExcess?: boolean;
  /** Any record would fare alike. */
  affectsAll?: boolean;
}

/** With a fault, the child has been ended, and it is unproven that the answers are those of the first records. */
export interface Reply {
  answers: Answers;
  fault?: Fault;
  /** The child was seen to have no more to say. */
  isProven: boolean;
  isSequential: boolean;
  /** From its first answer to its last, which leaves out the time that it takes to start. */
  milliseconds: number;
}

/** Gives a child some records, and waits until it has answered just those, or has shown that it won't. */
export class RoundTrip {
  readonly #started = performance.now();
  #lineCount = 0;
  /** When the last of those lines came. */
  #progressAt = this.#started;
  #isProven = false;
  #answeredAtClose = false;
  /** How many lines there were when the time ran out. */
  #timedOutAt?: number;

  constructor(readonly child: Child, readonly count: number, readonly habits: Habits, readonly timeout: number) {}

  /** With `isLast`, the child's input is closed behind the records, which makes the count of its lines exact. */
  async run(lines: Uint8Array, isLast: boolean): Promise<Reply> {
    const { child, count, habits } = this;
    child.send(lines, count);
    if (isLast) child.closeInput();
    await this.#untilAnswered();
    if (!this.#isOver) await (child.isInputClosed ? child.stop() : this.#untilDone());
    const answers = new Answers(child.output), fault = this.#faultOf(answers);
    const milliseconds = child.lastOutputAt - child.firstOutputAt;
    child.take();
    if (fault) child.kill();
    else if (this.#answeredAtClose) child.log.warnOnce(`the program ${NO_FLUSH}`);
    else if (!isLast) habits.flushes = true;
    return {
      answers,
      fault,
      isProven: this.#isProven || !!child.status,
      isSequential: !!habits.isSequential,
      milliseconds,
    };
  }

  get #isOver(): boolean {
    return !!this.child.status || this.child.hasExcess || this.#timedOutAt !== undefined;
  }

  async #untilAnswered(): Promise<void> {
    const { child, habits } = this;
    for (let idlePolls = 0; !this.#isOver && child.lineCount < this.count;) {
      const interval = habits.skips ? Math.min(2 + this.#silence() / 4, POLL_INTERVAL) : POLL_INTERVAL;
      await child.change(interval);
      if (this.#isOver || child.lineCount >= this.count) return;
      const silence = this.#silence(), activity = silence < interval ? "busy" : activityOf(child.pid);
      idlePolls = activity === "idle" || activity === "reading" ? idlePolls + 1 : 0;
      if (idlePolls >= IDLE_POLLS && !child.isInputClosed) await this.#askToFinish();
      else if (silence >= this.timeout) await this.#timeOut(activity === "busy");
      else if (silence >= FIRST_ANSWER_HINT && !habits.flushes && activity === "unknown") {
        child.log.warnOnce(
          "the program has not answered yet. Unless it is just slow, make it flush stdout after each line",
        );
      }
    }
  }

  /** For how long no line has come. Bytes without a line end are no progress. */
  #silence(): number {
    const { lineCount, lastOutputAt } = this.child;
    if (lineCount > this.#lineCount) [this.#lineCount, this.#progressAt] = [lineCount, lastOutputAt];
    return performance.now() - this.#progressAt;
  }

  /** A child that holds its answers in a buffer gives them as it exits, and one that has passed over a record does not. */
  async #askToFinish(): Promise<void> {
    const { child } = this;
    child.closeInput();
    await this.#untilAnswered();
    if (child.lineCount >= this.count) this.#answeredAtClose = true;
    else this.habits.skips = true;
  }

  async #timeOut(isBusy: boolean): Promise<void> {
    const { child } = this, { lineCount } = child;
    if (!isBusy && !child.isInputClosed) {
      await child.stop();
      if (child.status!.success && child.lineCount < this.count) return;
      if (child.status!.success && !this.habits.flushes) return void (this.#answeredAtClose = true);
    }
    this.#timedOutAt = lineCount;
  }

  /** If one of the lines was no answer, the last record's own is still to come. So the lines are held until it can't. */
  async #untilDone(): Promise<void> {
    const { child, count, habits } = this, answeredAt = child.lastOutputAt, usual = habits.usualMilliseconds;
    const each = (answeredAt - (count > 1 ? child.firstOutputAt : this.#started)) / Math.max(count - 1, 1);
    // A lone record's work began when it was sent.
    const expected = usual === undefined ? FIRST_HOLD : count > 1 ? 2 * Math.max(usual, each) : 2 * usual - each;
    const hold = Math.min(Math.max(expected, 2 * habits.lateMilliseconds), LONGEST_HOLD);
    while (!this.#isOver) {
      const activity = activityOf(child.pid), waited = performance.now() - answeredAt;
      // What it wrote before it was looked at has yet to be read.
      await child.change(Math.min(1 + waited / 8, POLL_INTERVAL));
      if (activity === "idle" || activity === "reading") {
        this.#isProven = habits.showsIdle = true;
        habits.isSequential = activity === "reading";
      }
      if (this.#isProven || waited >= (activity === "busy" || habits.showsIdle ? LONGEST_HOLD : hold)) break;
    }
    habits.showsIdle = this.#isProven;
    // The first answer took the time to start too.
    habits.usualMilliseconds = usual === undefined ? 0 : Math.max(each, usual / 2);
  }

  #faultOf(answers: Answers): Fault | undefined {
    const { child, count } = this, { status, lineCount, log } = child;
    const at = (index: number) => index < count ? index : undefined;
    if (answers.rubbish !== undefined) {
      const hint = /^\s*[{[]\s*$/.test(answers.rubbish)
        ? "write each answer on one line, as `jq -c` does"
        : /[:,[]\s*-?(NaN|Infinity)\s*[,\]}]/.test(answers.rubbish)
        ? "JSON has no NaN or Infinity, so write null"
        : "write one JSON object, array or null for each record, and all else to stderr";
      const problem = `wrote a line that is no answer: ${JSON.stringify(log.excerpt(answers.rubbish))}; ${hint}`;
      return { problem, class: "data", suspect: at(answers.count), isExcess: child.hasExcess };
    }
    if (this.#timedOutAt !== undefined) {
      const hint = this.habits.flushes ? "" : "; does it flush stdout after each line?";
      const problem = `gave no answer within the \`timeout\` of ${formatDuration(this.timeout)}${hint}`;
      return { problem, class: "timeout", suspect: this.#timedOutAt };
    }
    if (child.unfinishedBytes > MAX_RECORD_BYTES) {
      return {
        problem: `wrote a line of over ${MAX_RECORD_BYTES / 2 ** 20} MiB`,
        class: "data",
        suspect: at(lineCount),
      };
    }
    if (this.#answeredAtClose && !this.habits.flushes) return { problem: NO_FLUSH, class: "io", affectsAll: true };
    if (child.hasExcess) {
      const hint = "put several results in one array, and write all else to stderr";
      return { problem: `wrote more lines than it was given records; ${hint}`, class: "data", isExcess: true };
    }
    if (!status || (lineCount === count && (status.success || child.hasLingered))) return;
    if (child.isInputClosed && (status.success || child.hasLingered)) {
      return { problem: "gave no answer for a record; to filter one, write null", class: "data" };
    }
    return {
      problem: child.ending + (status.success && !child.lastWords ? " before it had answered" : ""),
      class: "io",
      suspect: at(lineCount),
    };
  }
}
