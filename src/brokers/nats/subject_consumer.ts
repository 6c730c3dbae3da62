import type { Msg } from "@nats-io/transport-node";
import { unlessAborted } from "../../util/abort.ts";
import { sleep } from "../../util/clock.ts";
import { SoharaError } from "../../util/errors.ts";
import type { BrokerConsumer, ConsumerHost, MessageBatch } from "../../contracts/broker.ts";
import { ReadLoop } from "../read_loop.ts";
import { type Gap, NatsBatch, type Received, takeUpToGap } from "./batch.ts";
import { NatsLink, reasonOf, whereIs } from "./connection.ts";
import type { NatsReading } from "./options.ts";

/** The most bytes that wait to be taken. Each message counts for `OVERHEAD` more than its body. */
const ROOM = 64 << 20, OVERHEAD = 256;
const LOOK_FOR_STREAM_EVERY = 5000;

/** Reads a plain subject, at most once. The server can't be told to wait, so what is lost is counted and reported. */
export class SubjectConsumer implements BrokerConsumer {
  readonly #options: NatsReading;
  readonly #host: ConsumerHost;
  readonly #partition: string;
  readonly #loop: ReadLoop;
  readonly #origin = crypto.randomUUID().slice(-12);
  readonly #ready: (Received | Gap)[] = [];
  #size = 0;
  #count = 0;
  /** The gap of the messages that are being dropped, and their number. */
  #overflow?: Gap & { count: number };
  #lostAt?: number;

  private constructor(options: NatsReading, host: ConsumerHost) {
    this.#options = options;
    this.#host = host;
    this.#partition = `${options.subject}/${host.member}`;
    this.#loop = new ReadLoop(host, this.#partition);
  }

  static async open(options: NatsReading, host: ConsumerHost): Promise<SubjectConsumer> {
    const consumer = new SubjectConsumer(options, host);
    await consumer.#loop.start((opened, signal) => consumer.#read(opened, signal));
    return consumer;
  }

  async #read(opened: () => void, closing: AbortSignal): Promise<void> {
    const link = await NatsLink.open(this.#options, closing), signal = AbortSignal.any([closing, link.lost]);
    const { subject } = this.#options, { clock, group } = this.#host;
    try {
      if (this.#lostAt) this.#reportOutage(this.#lostAt);
      link.client.subscribe(subject!, {
        queue: group?.replace(/\s/g, "_"),
        callback: (error, message) => error ? link.fail(error) : this.#receive(message),
      });
      await unlessAborted(link.client.flush(), [signal]);
      opened();
      this.#loop.setTrouble(undefined);
      for (let isKnown = false;;) {
        await sleep(clock, LOOK_FOR_STREAM_EVERY, signal);
        isKnown ||= await unlessAborted(this.#reportStream(link), [signal]);
      }
    } catch (cause) {
      this.#lostAt = clock.now();
      throw new SoharaError(`can't read ${subject} of ${whereIs(this.#options)}: ${reasonOf(cause)}`, { cause });
    } finally {
      await link.close();
    }
  }

  #reportOutage(since: number): void {
    const [from, to] = [since, this.#host.clock.now()].map((time) => new Date(time).toISOString());
    this.#ready.push({ missing: `there was no connection from ${from} to ${to}, and ${this.#noneKept()}` });
    this.#loop.wake();
  }

  async #reportStream(link: NatsLink): Promise<boolean> {
    const { subject } = this.#options, [stream] = await link.streamsFor(this.#options, subject).catch(() => []);
    if (stream) {
      this.#host.log(
        "warn",
        `the stream ${stream.name} now captures ${subject}. Restart the flow to read it exactly once`,
      );
    }
    return !!stream;
  }

  #noneKept(): string {
    return `NATS does not keep the messages of ${this.#options.subject}. To lose none, have a stream capture the subject`;
  }

  #receive(message: Msg): void {
    // Reading goes on only once there is room for many, or each message would have a gap of its own.
    if (this.#size > (this.#overflow ? ROOM / 2 : ROOM)) {
      this.#overflow ??= { count: 0 };
      if (++this.#overflow.count === 1) this.#ready.push(this.#overflow);
      return;
    }
    this.#endOverflow();
    this.#size += message.data.length + OVERHEAD;
    if (this.#ready.push({ message, sequence: ++this.#count, time: this.#host.clock.now() }) === 1) this.#loop.wake();
  }

  #endOverflow(): void {
    if (!this.#overflow) return;
    this.#overflow.missing =
      `${this.#overflow.count} messages were dropped as the flow was too slow, and ${this.#noneKept()}`;
    this.#overflow = undefined;
  }

  wait(signal: AbortSignal): Promise<boolean> {
    return this.#loop.wait(() => this.#ready.length > 0, signal);
  }

  take(limit: number): MessageBatch[] {
    const taken = takeUpToGap(this.#ready, limit);
    if (taken.length === 0) return [];
    if (taken[0] === this.#overflow) this.#endOverflow();
    const received = taken.filter((entry): entry is Received => !!entry.message);
    for (const { message } of received) this.#size -= message.data.length + OVERHEAD;
    return [new NatsBatch(this.#partition, received, { origin: this.#origin, missing: (taken[0] as Gap).missing })];
  }

  acknowledge(): Promise<void> {
    return Promise.resolve();
  }

  trouble(): string | undefined {
    return this.#loop.trouble;
  }

  async close(): Promise<void> {
    await this.#loop.close();
    const count = this.#ready.splice(0).filter(({ message }) => message).length;
    if (count > 0) this.#host.log("warn", `${count} messages were dropped as reading stopped, and ${this.#noneKept()}`);
  }
}
