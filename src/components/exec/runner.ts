import type { CallsOut } from "../../contracts/capabilities.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { Output } from "../../contracts/output.ts";
import type { Operator } from "../../contracts/step.ts";
import type { Batch } from "../../data/batch.ts";
import { concat } from "../../data/gather.ts";
import { jsonEncoder } from "../../formats/json/encoder.ts";
import type { Program } from "./child.ts";
import { ChildLog } from "./child_log.ts";
import { Window } from "./window.ts";
import { Supervisor } from "./supervisor.ts";

/**
 * A child gets a window of records at once, whose answers are passed on together. The window is sized to take this long,
 * or the longer time for a program that is started anew for each.
 */
const WINDOW_MILLISECONDS = 500, RESTARTED_WINDOW_MILLISECONDS = 5000;
const WINDOW_BYTES = 8 * 2 ** 20;
const GROWTH = 8;

/** Shares a batch's records among the children, and passes on the results in the order of the records. */
export class ExecRunner implements Operator, CallsOut {
  readonly calls: CallsOut["calls"];
  readonly #supervisors: Supervisor[];
  readonly #log: ChildLog;
  readonly #encoder = jsonEncoder(false);
  /** A first record alone shows most mistakes in a program before it has been given many. */
  #windowSize = 1;

  constructor(program: Program, concurrency: number, context: StepContext, isServed: boolean) {
    this.calls = { concurrency, hasOwnTimeout: true };
    this.#log = new ChildLog(context);
    this.#supervisors = Array.from({ length: concurrency }, () => new Supervisor(program, this.#log, isServed));
  }

  async process(batch: Batch, out: Output): Promise<void> {
    const share = Math.ceil(batch.size / this.#supervisors.length), running: Promise<Window>[] = [];
    let sent = 0;
    const send = (supervisor: Supervisor) => {
      if (sent === batch.size) return;
      const records = batch.slice(sent, sent += Math.min(this.#windowSize, share, batch.size - sent));
      running.push(new Window(records, supervisor, out).run(this.#encoder));
      // An error is thrown in its turn.
      running.at(-1)!.catch(() => {});
    };
    this.#supervisors.forEach(send);
    while (running.length > 0) {
      const window = await running.shift()!, { results, failures, supervisor } = window;
      const endsRun = out.isStrict && failures.length > 0;
      this.#resize(window);
      // The child works on while its results are taken through the steps behind.
      if (!endsRun) send(supervisor);
      out.filtered(window.filtered);
      if (results.length > 0) await out.emit(concat(results));
      for (const { row, error } of failures) out.fail(batch, row, error);
      if (endsRun) return;
    }
  }

  async end(): Promise<void> {
    await Promise.all(this.#supervisors.map((supervisor) => supervisor.end()));
  }

  async close(): Promise<void> {
    await Promise.all(this.#supervisors.map((supervisor) => supervisor.close()));
    this.#log.flush();
  }

  #resize({ whole, records: { size }, supervisor }: Window): void {
    if (!whole) return;
    const isRestarted = supervisor.habits.flushes === false, growth = isRestarted ? GROWTH ** 2 : GROWTH;
    const inTime = (isRestarted ? RESTARTED_WINDOW_MILLISECONDS : WINDOW_MILLISECONDS) / whole.milliseconds;
    const most = Math.min(Math.max(size * inTime, GROWTH), size * WINDOW_BYTES / whole.answers.size);
    this.#windowSize = Math.ceil(Math.min(most, Math.max(this.#windowSize, size * growth)));
  }
}
