import type { BrokerAdapter, BrokerProducer } from "../../contracts/broker.ts";
import type { CallsOut } from "../../contracts/capabilities.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { Output } from "../../contracts/output.ts";
import type { Operator } from "../../contracts/step.ts";
import type { Batch } from "../../data/batch.ts";
import { unlessAborted } from "../../util/abort.ts";
import { formatDuration } from "../../util/duration.ts";
import { RecordError } from "../../util/errors.ts";
import { Yielder } from "../../util/yielder.ts";
import type { MessageEncoder, RowMessage } from "./encoder.ts";

const DEFAULT_TIMEOUT = 30_000;
/** A server starts with so many records in a call, and adds more while the broker keeps up. */
const LEAST_AT_ONCE = 1000;
/** More messages than this would outlive the young generation, which costs the collector dearly. */
const MOST_AT_ONCE = 4096;
/** So that one call fits in the timeout on a slow line. */
const MOST_BYTES_AT_ONCE = 4 * 2 ** 20;

/** Sends the records of a batch together, and is done with it once the broker has confirmed them. It stores nothing. */
export class BrokerSink implements Operator, CallsOut {
  readonly calls = { concurrency: LEAST_AT_ONCE, hasOwnTimeout: true };
  readonly keepsNoBatch = true;
  readonly #yielder = new Yielder(1);
  #producer?: BrokerProducer;
  #unsent = 0;

  constructor(
    readonly encoder: MessageEncoder,
    readonly context: StepContext,
    readonly produce: (context: Parameters<BrokerAdapter["produce"]>[1]) => Promise<BrokerProducer>,
  ) {}

  async open(): Promise<void> {
    const { plan, host: { clock }, signal, log } = this.context, { contentType } = this.encoder.bodies;
    if (!plan.isDryRun) this.#producer = await this.produce({ clock, signal, log, contentType });
  }

  /** One slice is encoded while the one before is being confirmed, and is sent only after that. */
  async process(batch: Batch, out: Output, from: string): Promise<void> {
    const encode = async (start: number) => {
      // The request for the slice before must go out first.
      if (start > 0) await this.#yielder.yieldIfDue();
      return await this.encoder.encode(batch.slice(start, start + MOST_AT_ONCE), from, out);
    };
    let delivered: Promise<void> | undefined;
    for (let start = 0; start < batch.size; start += MOST_AT_ONCE) {
      const [messages] = await Promise.all([encode(start), delivered]);
      delivered = this.#deliverAll(batch, messages, out);
    }
    await delivered;
  }

  end(): void {
    if (this.#unsent > 0) this.context.log("info", `a dry run sends no message; there would be ${this.#unsent}`);
  }

  async close(): Promise<void> {
    this.#yielder.close();
    await this.#producer?.close();
  }

  /** After a failure that ends the run, `out.attempt` makes no further call. */
  async #deliverAll(batch: Batch, messages: RowMessage[], out: Output): Promise<void> {
    if (!this.#producer) return void (this.#unsent += messages.length);
    for (const part of partsOf(messages)) {
      const failures = await this.#deliver(part, out);
      for (const [{ row }, error] of failures) out.fail(batch, row, error);
    }
  }

  /** A retry sends only the messages that were not confirmed, and that may yet be. */
  async #deliver(messages: RowMessage[], out: Output): Promise<Map<RowMessage, RecordError>> {
    const failures = new Map<RowMessage, RecordError>();
    let pending = messages, refusal: RecordError | undefined;
    try {
      await out.attempt(async (signal) => {
        const sent = pending, refusals = await this.#send(sent, signal);
        for (const message of failures.size > 0 ? sent : []) failures.delete(message);
        for (const [index, error] of refusals) failures.set(sent[index], error);
        pending = refusals.size > 0 ? sent.filter((_, index) => (refusals.get(index)?.class ?? "data") !== "data") : [];
        if (pending.length > 0) throw refusal = failures.get(pending[0]);
      });
    } catch (error) {
      if (!(error instanceof RecordError)) throw error;
      for (const message of pending) {
        if (error === refusal) failures.get(message)!.attempts = error.attempts;
        else failures.set(message, error);
      }
    }
    return failures;
  }

  /** A broker that does not answer is down. Were that each record's failure, their retries would lose the order. */
  async #send(messages: RowMessage[], signal: AbortSignal): Promise<Map<number, RecordError>> {
    const { step: { timeout = DEFAULT_TIMEOUT }, host: { clock } } = this.context, call = new AbortController();
    const cancel = clock.at(clock.now() + timeout, () => {
      const problem = `the broker confirmed nothing within the \`timeout\` of ${formatDuration(timeout)}`;
      call.abort(new RecordError(problem, { class: "timeout", outage: true, affectsAll: true }));
    });
    try {
      return await unlessAborted(this.#producer!.send(messages, call.signal), [signal, call.signal]);
    } catch (error) {
      if (signal.aborted) call.abort(signal.reason);
      throw error;
    } finally {
      cancel();
    }
  }
}

function* partsOf(messages: RowMessage[]): Generator<RowMessage[]> {
  for (let start = 0, end = 0; start < messages.length; start = end) {
    for (let bytes = 0; end < messages.length && bytes < MOST_BYTES_AT_ONCE;) {
      bytes += messages[end++].body?.length ?? 0;
    }
    yield messages.slice(start, end);
  }
}
