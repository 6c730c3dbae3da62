import { decodeText } from "../../bytes/bytes.ts";
import { failureOf, resultOf } from "../../components/functions/results.ts";
import type { Invocation } from "../../contracts/functions.ts";
import { MAX_MESSAGE_BYTES } from "../../protocol/mod.ts";
import type { Clock } from "../../util/clock.ts";
import { formatDuration } from "../../util/duration.ts";
import { messageOf, RecordError } from "../../util/errors.ts";
import type { WorkerConnection } from "../workers/connection.ts";
import type { ReceivedMessage } from "../workers/message.ts";
import type { WorkerSchema } from "../workers/schemas.ts";
import { callMessage, fitsInMessage, roomInCall } from "./call_message.ts";
import { CallSize } from "./call_size.ts";
import type { Demand } from "./demand.ts";
import type { FunctionMeter } from "./meter.ts";
import { MOST_LOSSES, Suspects } from "./suspects.ts";

/** What one connection has registered of a function. */
export interface Offer {
  connection: WorkerConnection;
  description?: string;
  input?: WorkerSchema;
  output?: WorkerSchema;
  batch: number;
  concurrency: number;
  prefetch?: boolean;
  /** Its unanswered calls. */
  running: number;
}

const MOST_RECORDS_AT_ONCE = 10_000;
/** The first byte of `null`, and of no other JSON. */
const NULL = 0x6e;
export const TOO_LARGE: string = `the record is larger than the ${MAX_MESSAGE_BYTES / 2 ** 20} MiB that a worker takes`;

/** A function of outside workers: who offers it, who waits for it, and how one call of it goes. */
export class WorkerFunction {
  readonly offers: Map<WorkerConnection, Offer> = new Map();
  /** Those with records that wait for a call, in the order of their turns. */
  readonly demands: Set<Demand> = new Set();
  readonly suspects: Suspects = new Suspects();
  readonly #size = new CallSize();
  #offered = new AbortController();

  constructor(readonly name: string, readonly meter: FunctionMeter, readonly clock: Clock) {}

  get capacity(): number {
    let records = 0;
    for (const { batch, concurrency } of this.offers.values()) {
      records += concurrency * Math.min(batch, this.#size.records);
    }
    return Math.min(Math.max(records, 1), MOST_RECORDS_AT_ONCE);
  }

  /**
   * Whether the offer may have another call for this demand. A call that is sent ahead keeps the worker busy while the
   * server reads an answer. Its wait counts towards its `timeout`, so it is none whose record would fail for that.
   */
  hasRoom({ running, concurrency, prefetch }: Offer, { size, next }: Demand): boolean {
    if (running !== concurrency) return running < concurrency;
    return !!prefetch && this.#size.isQuick && size > this.offers.size && this.suspects.of(next!.key).most > 1;
  }

  /** Adds the connection's offer, or changes the one that it has. */
  offer(offer: Omit<Offer, "running">): void {
    Object.assign(this.offers.getOrInsert(offer.connection, { ...offer, running: 0 }), offer);
    this.wakeCallers();
  }

  /** Ends the wait of those who have met its `absence`. */
  wakeCallers(): void {
    this.#offered.abort();
    this.#offered = new AbortController();
  }

  /** The outage that callers meet while nothing offers it. */
  absence(): RecordError {
    const options = { class: "io", outage: true, affectsAll: true, recovered: this.#offered.signal } as const;
    return new RecordError(`no worker offers the function "${this.name}"`, options);
  }

  /** Makes one call, for up to `share` of the demand's records. Those that it does not settle wait again. */
  async call(offer: Offer, demand: Demand, share: number): Promise<void> {
    const { suspects } = this, { most, losses } = suspects.of(demand.next!.key), hasRoomFor = roomInCall();
    const taken = demand.take(Math.min(share, most, offer.batch, this.#size.records), (invocation) => {
      const suspicion = suspects.of(invocation.key);
      return suspicion.most === most && suspicion.losses === losses && hasRoomFor(invocation);
    });
    try {
      this.#check(taken, offer.input, ({ input }) => input, "record does not fit the input");
      // One that is so large is alone in its call.
      if (!fitsInMessage(taken[0])) taken[0].result = new RecordError(TOO_LARGE);
      const fitting = taken.filter(({ result }) => result === undefined);
      if (fitting.length > 0) await this.#send(offer, fitting, demand);
    } finally {
      this.meter.count(taken);
      demand.settle(taken);
    }
  }

  async #send({ connection, output }: Offer, sent: Invocation[], demand: Demand): Promise<void> {
    const { timeout, control: { signal } } = demand, cancel = new AbortController(), giveUp = () => cancel.abort();
    const json = callMessage(this.name, timeout, sent);
    const stopTimer = this.clock.at(this.clock.now() + timeout, giveUp), end = this.meter.begin();
    signal.addEventListener("abort", giveUp);
    const answer = await connection.requestText(json, cancel.signal).catch(() => undefined), milliseconds = end();
    stopTimer();
    signal.removeEventListener("abort", giveUp);
    try {
      if (answer) this.#read(answer, sent, output);
      if (answer?.type === "ok") this.#size.note(sent.length, milliseconds, answer.bytes, timeout);
    } catch (error) {
      connection.fail(error);
      return this.#noteLoss(sent, connection);
    }
    if (answer) return;
    if (!cancel.signal.aborted) return this.#noteLoss(sent, connection);
    // A worker that reads nothing while it works would let the next call time out behind this one.
    connection.heartbeat.stall();
    if (!signal.aborted) this.#noteTimeout(sent, timeout);
  }

  #read(answer: ReceivedMessage, sent: Invocation[], output: WorkerSchema | undefined): void {
    const results = answer.type === "ok" ? answer.results() : undefined;
    if (results?.length === sent.length) this.#readResults(results, sent, output);
    else {
      const message = results
        ? `it must give one result for each record, and gave ${results.length} for ${sent.length}`
        : answer.text("message");
      const isRetried = !results && (answer.optional.flag("retry") ?? false), isSplit = !isRetried && sent.length > 1;
      if (isSplit) return sent.forEach(({ key }) => this.suspects.narrow(key, Math.ceil(sent.length / 2)));
      for (const invocation of sent) invocation.result = failureOf(this.name, message, isRetried);
    }
    for (const { key } of sent) this.suspects.clear(key);
  }

  #readResults(results: Uint8Array[], sent: Invocation[], output: WorkerSchema | undefined): void {
    sent.forEach((invocation, index) => invocation.result = resultOf(this.name, results[index]));
    if (!output) return;
    const given = sent.filter(({ result }) => result instanceof Uint8Array && result[0] !== NULL);
    this.#check(given, output, ({ result }) => result as Uint8Array, "result does not fit the output");
  }

  /** Fails each invocation whose value does not fit the schema. */
  #check(
    invocations: Invocation[],
    schema: WorkerSchema | undefined,
    jsonOf: (invocation: Invocation) => Uint8Array,
    what: string,
  ): void {
    const textOf = (json: Uint8Array) => decodeText(json, 0, json.length);
    schema?.problemsOfJson(invocations.map(jsonOf).map(textOf)).forEach((problem, index) => {
      if (problem === undefined) return;
      invocations[index].result = new RecordError(`the ${what} of the function "${this.name}": ${problem}`);
    });
  }

  #noteLoss(sent: Invocation[], { signal }: WorkerConnection): void {
    for (const invocation of sent) {
      if (this.suspects.noteLoss(invocation.key)) continue;
      const problem = `${MOST_LOSSES} workers in a row went away while they had this record`;
      const message = `the function "${this.name}" failed: ${problem}. At last, ${messageOf(signal.reason)}`;
      invocation.result = new RecordError(message, { class: "io", isFinal: true });
    }
  }

  #noteTimeout(sent: Invocation[], timeout: number): void {
    this.#size.noteTimeout();
    for (const { key } of sent) this.suspects.narrow(key, 1);
    if (sent.length > 1) return;
    const problem = `the function "${this.name}" did not answer within the \`timeout\` of ${formatDuration(timeout)}`;
    sent[0].result = new RecordError(problem, { class: "timeout" });
  }
}
