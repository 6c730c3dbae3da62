import { type Output, SILENT_REPORT } from "../../contracts/output.ts";
import type { Batch } from "../../data/batch.ts";
import { type Encoder, LF } from "../../formats/format.ts";
import { RecordError } from "../../util/errors.ts";
import type { Answers } from "./answers.ts";
import type { Pairing } from "./pairing.ts";
import type { Fault, Reply } from "./round_trip.ts";
import type { Supervisor } from "./supervisor.ts";

/**
 * Takes some records through a child. If that breaks, the records are sent again in parts until the one that breaks it is
 * alone, so only that one fails, and the others get answers whose count was right.
 */
export class Window {
  /** In the order of the records. */
  readonly results: Batch[] = [];
  readonly failures: { row: number; error: RecordError }[] = [];
  filtered = 0;
  /** The first reply, if it settled all the records. */
  whole?: Reply;
  /** The index of the first record that is neither answered nor failed. */
  #next = 0;
  /** One for each of the records. */
  #lines!: Uint8Array;
  #offsets?: number[];

  constructor(
    public records: Batch,
    readonly supervisor: Supervisor,
    readonly pairing: Pairing,
    readonly out: Pick<Output, "attempt" | "isStrict">,
  ) {}

  async run(encoder: Encoder): Promise<this> {
    const unfit = new Map<number, RecordError>();
    this.#lines = encoder.encode(this.records, { ...SILENT_REPORT, fail: (_, row, error) => unfit.set(row, error) });
    if (unfit.size > 0) {
      const [first] = unfit.keys();
      this.records = this.records.where((row) => this.out.isStrict ? row < first : !unfit.has(row));
      this.#lines = encoder.encode(this.records, SILENT_REPORT);
    }
    if (this.records.size > 0) await this.#deliver();
    for (const [row, error] of unfit) this.failures.push({ row, error });
    return this;
  }

  async #deliver(): Promise<void> {
    const { records: { size, rows }, supervisor } = this;
    try {
      const mayBeLate = supervisor.hasUnprovenAnswers, reply = await this.#exchange(0, size, false);
      await this.#settle(size, reply, false);
      if (!reply.fault) this.whole = reply;
      // No record gives the line too many when it is sent again, so that came from an earlier one.
      if (mayBeLate && reply.fault?.isExcess && this.failures.length === 0) supervisor.noteLateLine();
    } catch (error) {
      // The program can't be started, or a server has put the rest off.
      if (!(error instanceof RecordError)) throw error;
      for (const row of rows.subarray(this.#next)) this.failures.push({ row, error });
    }
  }

  get #hasEndedRun(): boolean {
    return this.out.isStrict && this.failures.length > 0;
  }

  /** Settles the records up to `end`, given the reply to just those. With `halves`, no reply's suspect is believed. */
  async #settle(end: number, reply: Reply, halves: boolean): Promise<void> {
    const { supervisor, pairing } = this;
    while (true) {
      const { answers, fault } = reply, start = this.#next;
      if (!fault) {
        if (pairing.accepts(this.records.slice(start, end), reply)) return await this.#accept(end, answers);
        // Lone answers may show that a doubt was unfounded.
        const { doubt } = pairing;
        await this.#sendSingly(end, () => pairing.doubt === doubt);
      } else if (end - start === 1) {
        return this.#keep(await this.#retry(this.#next++, supervisor.blame(fault)));
      } else {
        if (!halves) supervisor.log.write("warn", `${supervisor.name} ${fault.problem}; starting it again`);
        // Where a child stopped says nothing of the records before, unless it takes them one after the other.
        halves ||= fault.suspect === undefined || !reply.isSequential;
        if (halves) await this.#sendExactly((start + end) >> 1);
        else halves = !await this.#trySuspect(start + fault.suspect!, reply, fault);
        await this.#sendSingly(end, () => supervisor.hasJustBroken || !!pairing.doubt);
      }
      if (this.#next === end || this.#hasEndedRun) return;
      reply = await this.#exchange(this.#next, end, halves);
    }
  }

  async #sendSingly(end: number, goesOn: () => boolean): Promise<void> {
    while (this.#next < end && !this.#hasEndedRun && goesOn()) {
      await this.#settle(this.#next + 1, await this.#exchange(this.#next, this.#next + 1, false), false);
    }
  }

  /** If the suspect fails alone in the same way, then there were as many answers before it as records, and they stand. */
  async #trySuspect(suspect: number, reply: Reply, fault: Fault): Promise<boolean> {
    const alone = await this.#exchange(suspect, suspect + 1, false);
    const isConfirmed = alone.fault?.suspect === 0 && alone.fault.class === fault.class;
    if (suspect > this.#next) {
      await (isConfirmed ? this.#settle(suspect, { ...reply, fault: undefined }, true) : this.#sendExactly(suspect));
    }
    if (!this.#hasEndedRun) await this.#settle(suspect + 1, alone, true);
    return isConfirmed;
  }

  async #sendExactly(end: number): Promise<void> {
    await this.#settle(end, await this.#exchange(this.#next, end, true), true);
  }

  /** Takes the first answers for those of the records up to `end`. One that is an error may be tried again. */
  async #accept(end: number, answers: Answers): Promise<void> {
    const first = this.#next;
    let kept = 0;
    const keep = (to: number) => {
      this.#keep(answers.resultsOf(kept, this.records.slice(first + kept, first + to), () => this.filtered++));
      kept = to;
    };
    this.supervisor.noteAnswered();
    for (const [index, error] of answers.errors) {
      if (index >= end - first) break;
      const retried = await this.#retry(first + index, error);
      if (retried || this.#hasEndedRun) keep(index);
      if (retried) this.#keep(retried);
      if (this.#hasEndedRun) return;
    }
    keep(end - first);
    this.#next = end;
  }

  #keep(results: Batch | undefined): void {
    if (results?.size) this.results.push(results);
  }

  /** A record has failed, and the step's `retry` says whether it is sent again. This gives its results if that succeeds. */
  async #retry(index: number, first: RecordError): Promise<Batch | undefined> {
    let tries = 0;
    try {
      const answers = await this.out.attempt(async (signal) => {
        if (tries++ === 0) throw first;
        const { answers, fault } = await this.supervisor.exchange(this.#linesOf(index, index + 1), 1, false, signal);
        const error = fault ? this.supervisor.blame(fault) : answers.errors.get(0);
        if (error) throw error;
        return answers;
      });
      this.supervisor.noteAnswered();
      return answers.resultsOf(0, this.records.slice(index, index + 1), () => this.filtered++);
    } catch (error) {
      if (!(error instanceof RecordError)) throw error;
      // A stop that comes between the failure and this must not have the record sent again.
      this.failures.push({ row: this.records.rows[index], error: tries === 0 ? first : error });
    }
  }

  #exchange(start: number, end: number, isLast: boolean): Promise<Reply> {
    return this.out.attempt((signal) =>
      this.supervisor.exchange(this.#linesOf(start, end), end - start, isLast, signal)
    );
  }

  #linesOf(start: number, end: number): Uint8Array {
    const lines = this.#lines;
    if (end - start === this.records.size) return lines;
    if (!this.#offsets) {
      this.#offsets = [0];
      for (let at = 0; at < lines.length;) this.#offsets.push(at = lines.indexOf(LF, at) + 1);
    }
    return lines.subarray(this.#offsets[start], this.#offsets[end]);
  }
}
