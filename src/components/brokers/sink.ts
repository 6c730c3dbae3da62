import type { BrokerAdapter, BrokerProducer } from "../../contracts/broker.ts";
import type { CallsOut } from "../../contracts/capabilities.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { Output } from "../../contracts/output.ts";
import type { Operator } from "../../contracts/step.ts";
import type { Batch } from "../../data/batch.ts";
import { unlessAborted } from "../../util/abort.ts";
import { formatDuration } from "../../util/duration.ts";
import { RecordError } from "../../util/errors.ts";
import type { MessageEncoder, RowMessage } from "./encoder.ts";

const DEFAULT_TIMEOUT = 30_000;
/** A server starts with so many records in a call, and adds more while the broker keeps up. */
const LEAST_AT_ONCE = 1000;
/** So that one call fits in the timeout on a slow line. */
const MOST_BYTES_AT_ONCE = 4 * 2 ** 20;

/** Sends the records of a batch together, and is done with it once the broker has confirmed them. It stores nothing. */
export class BrokerSink implements Operator, CallsOut {
  readonly calls = { concurrency: LEAST_AT_ONCE, hasOwnTimeout: true };
  readonly keepsNoBatch = true;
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

  async process(batch: Batch, out: Output, from: string): Promise<void> {
    const messages = await this.encoder.encode(batch, from, out);
    if (!this.#producer) return void (this.#unsent += messages.length);
    for (const part of partsOf(messages)) {
      const failures = await this.#deliver(part, out);
      for (const [{ row }, error] of failures) out.fail(batch, row, error);
      if (out.isStrict && failures.size > 0) return;
    }
  }

  end(): void {
    if (this.#unsent > 0) this.context.log("info", `a dry run sends no message; there would be ${this.#unsent}`);
  }

  async close(): Promise<void> {
    await this.#producer?.close();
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
