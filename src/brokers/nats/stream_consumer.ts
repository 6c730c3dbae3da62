import { millis } from "@nats-io/transport-node";
import { unlessAborted } from "../../util/abort.ts";
import { repeat } from "../../util/clock.ts";
import { SoharaError } from "../../util/errors.ts";
import { Mutex } from "../../util/mutex.ts";
import type { Fields } from "../../data/value.ts";
import type { BrokerConsumer, ConsumerHost, MessageBatch } from "../../contracts/broker.ts";
import { Prefetch } from "../prefetch.ts";
import { ReadLoop } from "../read_loop.ts";
import { NatsBatch, takeUpToGap } from "./batch.ts";
import { NatsLink, reasonOf, whereIs } from "./connection.ts";
import { isShared, type NatsReading } from "./options.ts";
import { Progress } from "./progress.ts";
import { answer } from "./server_consumer.ts";
import { type StreamEntry, type StreamGap, type StreamMessage, StreamSession } from "./stream_session.ts";

/** In milliseconds. */
const FLOOR_EVERY = 1000, CLOSE_TIMEOUT = 1000;

/** Reads a JetStream stream. A redelivery is recognised by its sequence number, and is acknowledged with the next batch. */
export class StreamConsumer implements BrokerConsumer {
  readonly #options: NatsReading;
  readonly #host: ConsumerHost;
  readonly #partition: string;
  readonly #loop: ReadLoop;
  readonly #prefetch: Prefetch;
  readonly #acknowledging = new Mutex();
  #session?: StreamSession;
  #progress?: Progress;
  #ready: StreamEntry[] = [];
  /** The batches that were taken and are not acknowledged, with the subjects that do that. Those outlast a connection. */
  #open: { batch: number; replies: string[] }[] = [];
  #batch = 0;
  #floorAt = 0;
  /** Until this time the server keeps what we hold for us. */
  #heldUntil = 0;

  private constructor(options: NatsReading, host: ConsumerHost) {
    this.#options = options;
    this.#host = host;
    this.#partition = isShared(options) ? `${options.stream}/${host.member}` : options.stream!;
    this.#loop = new ReadLoop(host, this.#partition);
    this.#prefetch = new Prefetch(options.prefetch);
  }

  static async open(options: NatsReading, host: ConsumerHost): Promise<StreamConsumer> {
    const consumer = new StreamConsumer(options, host);
    await consumer.#loop.start((opened, signal) => consumer.#read(opened, signal));
    return consumer;
  }

  async #read(opened: () => void, closing: AbortSignal): Promise<void> {
    const link = await NatsLink.open(this.#options, closing), signal = AbortSignal.any([closing, link.lost]);
    const read = async () => {
      const session = await StreamSession.find(link, this.#options, this.#host, this.#partition);
      await this.#begin(session, opened, signal);
      this.#keepHeld(session, signal);
      await this.#pull(session, signal);
    };
    try {
      await unlessAborted(read(), [signal]);
    } catch (cause) {
      // `close` still needs the connection, to give messages back.
      if (closing.aborted && this.#session?.link === link) return;
      // Other members may get these before we are back. The next session finds the gaps again, apart from a leading one.
      this.#ready = this.#ready.slice(0, 1).filter(({ message }) => !message);
      for (const { sequence } of this.#ready) this.#progress!.high = Math.max(this.#progress!.high, sequence);
      this.#session = undefined;
      link.fail(cause);
      await link.close();
      throw this.#failure(cause);
    }
  }

  async #begin(session: StreamSession, opened: () => void, signal: AbortSignal): Promise<void> {
    const stored = this.#progress ? undefined : (await this.#host.positions()).get(this.#partition);
    const earlier = stored ? Progress.from(stored) : this.#progress,
      isAnew = !!earlier && !earlier.isOf(session.stream);
    // The old subjects would acknowledge the new stream's messages.
    if (isAnew) this.#open = [];
    const progress = await session.begin(isAnew ? undefined : earlier, isAnew ? "earliest" : this.#host.start);
    opened();
    signal.throwIfAborted();
    const missing = `the stream ${this.#options.stream} was made anew, so what the old one had after message ` +
      `${earlier?.high} is gone. The new one is read from its start`;
    if (progress !== earlier) this.#ready.push({ sequence: progress.high, missing: isAnew ? missing : undefined });
    [this.#session, this.#progress] = [session, progress];
    this.#loop.setTrouble(undefined);
    this.#loop.wake();
  }

  async #pull(session: StreamSession, signal: AbortSignal): Promise<void> {
    const hand = (entries: StreamEntry[]) => {
      // What comes while the consumer closes is kept, to be given back.
      if (session.link.lost.aborted) return;
      for (const entry of entries) {
        this.#ready.push(entry);
        if (entry.message) this.#prefetch.note(entry.message.data.length);
      }
      this.#loop.wake();
    };
    for (let left = this.#host.stopsAtEnd ? session.backlog : Infinity; left > 0;) {
      await this.#loop.until(() => this.#ready.length < this.#prefetch.count, signal);
      signal.throwIfAborted();
      const received = await session.pull(Math.min(this.#prefetch.count, left), hand);
      signal.throwIfAborted();
      left -= received;
      const gaps = received === 0 && await session.catchUp();
      if (gaps) hand(gaps);
      if (gaps && this.#host.stopsAtEnd) return;
    }
    // Retention may have left nothing at all.
    if (session.backlog === 0) hand(await session.catchUp() ?? []);
  }

  /** Tells the server that work on the messages goes on, however long a round takes. */
  #keepHeld({ link, consumer }: StreamSession, signal: AbortSignal): void {
    if (!this.#host.group) return;
    const { clock } = this.#host, ackWait = millis(consumer.config.ack_wait!);
    repeat({ clock, signal }, ackWait / 3, async () => {
      const now = clock.now();
      // After a freeze, what has not been taken may be with others by now.
      if (this.#heldUntil < now && this.#ready.some(({ message }) => message)) {
        return link.fail(new Error("its messages were held for longer than `ack_wait`"));
      }
      this.#heldUntil = now + ackWait;
      await answer(link, this.#held(), "+WPI");
    });
  }

  #held(): string[] {
    return [...this.#open.flatMap(({ replies }) => replies), ...repliesOf(this.#ready)];
  }

  #failure(cause: unknown): SoharaError {
    const { stream } = this.#options;
    return new SoharaError(`can't read the stream ${stream} of ${whereIs(this.#options)}: ${reasonOf(cause)}`, {
      cause,
    });
  }

  wait(signal: AbortSignal): Promise<boolean> {
    return this.#loop.wait(() => this.#ready.length > 0, signal);
  }

  take(limit: number): MessageBatch[] {
    const taken = takeUpToGap(this.#ready, limit), progress = this.#progress!, given: StreamMessage[] = [];
    if (taken.length === 0) return [];
    for (const entry of taken) {
      progress.high = Math.max(progress.high, entry.sequence);
      if (!entry.message) continue;
      if (!entry.isRepeat && !progress.has(entry.sequence)) given.push(entry);
      progress.add(entry.first, entry.sequence);
      progress.time = Math.max(progress.time, entry.time);
    }
    if (this.#host.group) this.#open.push({ batch: ++this.#batch, replies: repliesOf(taken) });
    this.#loop.wake();
    const { stream } = this.#options, position = progress.toPosition().set("batch", this.#batch);
    const origin = `${stream}-${Date.parse(progress.created).toString(36)}`;
    return [
      new NatsBatch(this.#partition, given, { origin, stream, position, missing: (taken[0] as StreamGap).missing }),
    ];
  }

  async acknowledge(batches: readonly Pick<MessageBatch, "partition" | "position">[]): Promise<void> {
    if (!this.#host.group || batches.length === 0) return;
    const last = this.#batch > 0
      ? (batches.at(-1)!.position as Fields).get("batch") as number
      : await this.#takeRepeats();
    await this.#acknowledging.run(async () => {
      const session = this.#session, progress = this.#progress!, due = this.#open.filter(({ batch }) => batch <= last);
      if (due.length === 0) return;
      if (!session) throw new Error("there is no connection");
      await answer(session.link, due.flatMap(({ replies }) => replies), "+ACK");
      this.#open = this.#open.filter(({ batch }) => batch > last);
      if (this.#host.clock.now() < this.#floorAt + FLOOR_EVERY) return;
      this.#floorAt = this.#host.clock.now();
      progress.setFloor(await session.floor());
    }).catch((error) => {
      throw this.#failure(error);
    });
  }

  /** A run that crashed after its last checkpoint gets its messages again, before any others. Gives their last batch. */
  async #takeRepeats(): Promise<number> {
    while (await this.wait(this.#host.signal)) {
      const count = this.#ready.findIndex(({ message, sequence }) => message && !this.#progress!.has(sequence));
      if (count === 0) break;
      this.take(count < 0 ? Infinity : count);
    }
    return this.#batch;
  }

  trouble(): string | undefined {
    return this.#loop.trouble;
  }

  async close(): Promise<void> {
    await this.#loop.close();
    const session = this.#session;
    this.#session = undefined;
    if (!session) return;
    const held = () => this.#host.clock.now() < this.#heldUntil ? this.#held() : [];
    await unlessAborted(session.leave(held), [AbortSignal.timeout(CLOSE_TIMEOUT)]).catch(() => {});
    await session.link.close();
  }
}

function repliesOf(entries: StreamEntry[]): string[] {
  return entries.filter((entry) => entry.message).map((entry) => (entry as StreamMessage).reply);
}
