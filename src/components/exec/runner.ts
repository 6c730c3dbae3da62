import type { CallsOut } from "../../contracts/capabilities.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { Output } from "../../contracts/output.ts";
import { stepsFrom } from "../../contracts/plan.ts";
import type { Operator } from "../../contracts/step.ts";
import type { Batch } from "../../data/batch.ts";
import { concat } from "../../data/gather.ts";
import { eventOf } from "../../data/lineage.ts";
import { jsonEncoder } from "../../formats/json/encoder.ts";
import type { Program } from "./child.ts";
import { ChildLog } from "./child_log.ts";
import { Pairing } from "./pairing.ts";
import { Window } from "./window.ts";
import { Supervisor } from "./supervisor.ts";

/** A child gets a window of records at once, whose answers are passed on together. The window is sized to take this long. */
const WINDOW_MILLISECONDS = 500;
const WINDOW_BYTES = 8 * 2 ** 20;
const GROWTH = 8;

/** Shares a batch's records among the children, and passes on the results in the order of the records. */
export class ExecRunner implements Operator, CallsOut {
  readonly calls: CallsOut["calls"];
  readonly #supervisors: Supervisor[];
  readonly #log: ChildLog;
  readonly #pairing: Pairing;
  readonly #hasCallers: boolean;
  readonly #encoder = jsonEncoder(false);
  /** A first record alone shows most mistakes in a program before it has been given many. */
  #windowSize = 1;

  constructor(program: Program, concurrency: number, readonly context: StepContext, isServed: boolean) {
    this.calls = { concurrency, hasOwnTimeout: true };
    this.#log = new ChildLog(context);
    const later = stepsFrom(context.step.id, context.plan);
    this.#hasCallers = isServed && later.some(({ type }) => type === "respond");
    const isJoined = later.some(({ kind, type }) => kind === "control" && type === "join");
    this.#pairing = new Pairing(this.#hasCallers || isJoined);
    this.#supervisors = Array.from({ length: concurrency }, () => new Supervisor(program, this.#log, isServed));
  }

  async process(batch: Batch, out: Output): Promise<void> {
    const share = Math.ceil(batch.size / this.#supervisors.length), running: Promise<Window>[] = [];
    let sent = 0;
    const send = (supervisor: Supervisor) => {
      if (sent === batch.size) return;
      const size = supervisor.hasJustBroken || this.#pairing.doubt ? 1 : Math.min(this.#windowSize, share);
      const next = batch.slice(sent, sent + size), records = this.#hasCallers ? firstEventOf(next) : next;
      sent += records.size;
      running.push(new Window(records, supervisor, this.#pairing, out).run(this.#encoder));
      // An error is thrown in its turn.
      running.at(-1)!.catch(() => {});
    };
    this.#supervisors.forEach(send);
    while (running.length > 0) {
      const window = await running.shift()!, { results, failures, supervisor } = window;
      const endsRun = out.isStrict && failures.length > 0;
      this.#resize(window);
      const { doubt } = this.#pairing;
      if (doubt) this.#log.warnOnce(`the program ${doubt}, so each child now gets one record at a time`);
      // The child works on while its results are taken through the steps behind.
      if (!endsRun) send(supervisor);
      out.filtered(window.filtered);
      if (results.length > 0) await out.emit(concat(results));
      for (const { row, error } of failures) out.fail(batch, row, error);
      if (endsRun) return;
    }
  }

  async end(): Promise<void> {
    await Promise.all(this.#supervisors.map((supervisor) => supervisor.end(this.context.signal)));
  }

  async close(): Promise<void> {
    await Promise.all(this.#supervisors.map((supervisor) => supervisor.close()));
    this.#log.flush();
  }

  #resize({ whole, records: { size } }: Window): void {
    if (!whole) return;
    const inTime = WINDOW_MILLISECONDS / whole.milliseconds;
    const most = Math.min(Math.max(size * inTime, GROWTH), size * WINDOW_BYTES / whole.answers.size);
    this.#windowSize = Math.ceil(Math.min(most, Math.max(this.#windowSize, size * GROWTH)));
  }
}

/** A child has the records of only one caller at a time, so whatever it does, no caller gets another's answer. */
function firstEventOf(records: Batch): Batch {
  const { rows, lineage } = records, event = eventOf(lineage(rows[0]));
  const end = rows.findIndex((row) => eventOf(lineage(row)) !== event);
  return end < 0 ? records : records.slice(0, end);
}
