import type { Message } from "amqplib";
import { unlessAborted } from "../../util/abort.ts";
import { sleep } from "../../util/clock.ts";
import { SoharaError } from "../../util/errors.ts";
import type { Value } from "../../data/value.ts";
import type { BrokerConsumer, ConsumerHost, MessageBatch } from "../../contracts/broker.ts";
import { Prefetch } from "../prefetch.ts";
import { ReadLoop } from "../read_loop.ts";
import { AmqpBatch, type Delivery } from "./batch.ts";
import { AmqpConnection, reasonOf } from "./connection.ts";
import { type AmqpReading, serversOf } from "./options.ts";
import { batchOf, digestOf, hasId, Receipts } from "./receipts.ts";
import { QueueSession } from "./session.ts";
import { Tickets } from "./tickets.ts";

/** In milliseconds: when a run asks whether others have emptied the queue, and when it gives up on one that is not. */
const IDLE = 200, STALLED = 30_000;
const KEEP_TICKETS_EVERY = 3600_000;

export class AmqpConsumer implements BrokerConsumer {
  readonly #options: AmqpReading;
  readonly #host: ConsumerHost;
  readonly #partition: string;
  readonly #loop: ReadLoop;
  readonly #prefetch: Prefetch;
  #receipts!: Receipts;
  #session?: QueueSession;
  /** Deliveries go from here to `#ready` once other members' receipts have been looked at. */
  #arrived: Message[] = [];
  #ready: Delivery[] = [];
  /** How many of the messages that the queue held when the session began are still to be taken. */
  #backlog = 0;
  #mustStorePosition = false;
  #hasTaken = false;
  #hasWarned = false;

  private constructor(options: AmqpReading, host: ConsumerHost) {
    this.#options = options;
    this.#host = host;
    this.#partition = options.shared ? `${options.queue}/${host.member}` : options.queue;
    this.#loop = new ReadLoop(host, this.#partition);
    this.#prefetch = new Prefetch(options.prefetch);
  }

  static async open(options: AmqpReading, host: ConsumerHost): Promise<AmqpConsumer> {
    const consumer = new AmqpConsumer(options, host);
    await consumer.#loop.start((opened, signal) => consumer.#read(opened, signal));
    return consumer;
  }

  async #read(opened: () => void, closing: AbortSignal): Promise<void> {
    const connection = await AmqpConnection.open(this.#options, closing);
    const signal = AbortSignal.any([closing, connection.lost]), { stopsAtEnd, group } = this.#host;
    let tickets: Tickets | undefined;
    const read = async () => {
      await this.#setUp(connection);
      opened();
      await this.#restore();
      signal.throwIfAborted();
      if (group && !stopsAtEnd) await this.#openTickets(connection, tickets = this.#newTickets(), signal);
      const backlog = await connection.findQueue(this.#options), session = await QueueSession.open(connection, tickets);
      signal.throwIfAborted();
      // A run acknowledges once, when it is over, so it can't have done so if it reads on.
      this.#receipts.reopen((ticket) => tickets ? tickets.wasAcknowledged(ticket) : false);
      [this.#session, this.#backlog, this.#hasWarned] = [session, backlog, false];
      this.#loop.setTrouble(undefined);
      this.#loop.wake();
      await (stopsAtEnd ? this.#readBacklog(session, backlog, signal) : this.#readOn(session, signal));
    };
    try {
      await unlessAborted(read(), [signal]);
    } catch (error) {
      // Each delivery to a flow that is held would count against the message, until a quorum queue drops it.
      if (this.#ready.length > 0) this.#loop.waitForCaller();
      [this.#session, this.#arrived, this.#ready] = [undefined, [], []];
      await Promise.all([connection.close(), tickets?.close()]);
      throw this.#failure(error);
    }
  }

  async #setUp(connection: AmqpConnection): Promise<void> {
    const { queue, bind = [], declare } = this.#options;
    await connection.findQueue({ ...this.#options, declare: this.#host.group ? declare : undefined });
    if (!this.#host.group) return;
    for (const [exchange, keys] of bind) {
      await connection.withChannel((channel) =>
        Promise.all(keys.map((key) => channel.bindQueue(queue, exchange, key)))
      );
    }
  }

  async #restore(): Promise<void> {
    if (this.#receipts) return;
    const position = (await this.#host.positions()).get(this.#partition);
    this.#receipts ??= new Receipts(position);
    this.#mustStorePosition = position === undefined && !this.#host.stopsAtEnd;
  }

  #newTickets(): Tickets {
    return new Tickets(this.#options, this.#receipts.owner, this.#host);
  }

  async #openTickets(connection: AmqpConnection, tickets: Tickets, signal: AbortSignal): Promise<void> {
    const { clock } = this.#host;
    for (let tries = 1; !await tickets.open(connection); tries++) {
      if (tries === 5) this.#loop.setTrouble(this.#failure("an earlier connection has not timed out yet").message);
      await sleep(clock, IDLE, signal);
    }
    // A broker that is short of room takes no tickets, and it is reading that gives it room.
    let isStocked = false;
    tickets.refill().then(() => (isStocked = true, this.#loop.wake()));
    await this.#loop.until(() => isStocked, signal, 2000);
  }

  async #readOn(session: QueueSession, signal: AbortSignal): Promise<void> {
    const { clock } = this.#host;
    for (let prefetch = 0, keptAt = clock.now();;) {
      const fitting = this.#prefetch.count;
      if (fitting > prefetch * 2 || fitting < prefetch / 4) await this.#consume(session, prefetch = fitting);
      await this.#receive(signal, KEEP_TICKETS_EVERY);
      if (clock.now() - keptAt < KEEP_TICKETS_EVERY) continue;
      keptAt = clock.now();
      await session.tickets?.keep(session.channel);
    }
  }

  /** Nothing is acknowledged meanwhile, so each consumer delivers its `prefetch` and no more. */
  async #readBacklog(session: QueueSession, backlog: number, signal: AbortSignal): Promise<void> {
    for (let asked = 0, received = 0, idle = 0, isEmpty = false; received < backlog;) {
      if (received === asked) {
        const prefetch = Math.min(this.#prefetch.count, backlog - asked);
        await this.#loop.until(() => this.#ready.length <= prefetch, signal);
        await this.#consume(session, prefetch);
        asked += prefetch;
      }
      const count = await this.#receive(signal, IDLE);
      // The last messages may have been on their way when the queue said that it was empty.
      if (count === 0 && isEmpty) break;
      received += count;
      idle = count ? 0 : idle + IDLE;
      isEmpty = count === 0 && (await session.channel.checkQueue(this.#options.queue)).messageCount === 0;
      if (idle > STALLED) {
        throw new Error("it has messages and delivers none. Check whether another consumer is its only active one");
      }
    }
    await session.stop();
  }

  #consume(session: QueueSession, prefetch: number): Promise<void> {
    return session.consume(this.#options.queue, prefetch, (message) => {
      if (session === this.#session && this.#arrived.push(message) === 1) this.#loop.wake();
    });
  }

  /** Waits for deliveries, makes them ready, and gives their number. */
  async #receive(signal: AbortSignal, timeout: number): Promise<number> {
    await this.#loop.until(() => this.#arrived.length > 0, signal, timeout);
    signal.throwIfAborted();
    const messages = this.#arrived.splice(0), time = this.#host.clock.now();
    const others = this.#options.shared && messages.some(({ fields }) => fields.redelivered)
      ? Receipts.ofOthers(await this.#host.positions(), this.#partition)
      : undefined;
    signal.throwIfAborted();
    for (const message of messages) {
      const digest = digestOf(message);
      this.#ready.push({ message, digest, time, isRepeat: hasId(digest) && others?.has(digest) });
      if (others?.has(digest) && !hasId(digest) && message.fields.redelivered) this.#warnOfRepeats();
      this.#prefetch.note(message.content.length);
    }
    this.#loop.wake();
    return messages.length;
  }

  #warnOfRepeats(): void {
    if (this.#hasWarned) return;
    this.#hasWarned = true;
    this.#host.log(
      "warn",
      `the queue "${this.#options.queue}" delivers messages again that equal some of the last that were processed. ` +
        "Nothing shows that they are the same ones, so they are processed too, and may be repeats",
    );
  }

  #failure(cause: unknown): SoharaError {
    const reason = reasonOf(cause), { queue } = this.#options;
    const fix = /acknowledgement .* timed out/.test(reason) ? ". Raise consumer_timeout, or read less at a time" : "";
    return new SoharaError(`can't read the queue "${queue}" of ${serversOf(this.#options)}: ${reason}${fix}`, {
      cause,
    });
  }

  wait(signal: AbortSignal): Promise<boolean> {
    return this.#loop.wait(() => this.#hasSomething(), signal);
  }

  #hasSomething(): boolean {
    return !!this.#session && (this.#ready.length > 0 || this.#mustStorePosition);
  }

  take(limit: number): MessageBatch[] {
    if (!this.#hasSomething()) return [];
    this.#hasTaken = true;
    // With half of the prefetch in a round, the other half arrives meanwhile.
    const most = Math.min(limit, Math.ceil(this.#prefetch.count / 2));
    // The ids of messages hold the owner's name, so that is stored first.
    const taken = this.#ready.splice(0, this.#mustStorePosition ? 0 : most);
    const receipts = this.#receipts, session = this.#session!;
    this.#mustStorePosition = false;
    const given = taken.filter(({ message: { fields: { redelivered } }, digest, isRepeat }) => {
      // What went back to the queue comes first, unless priorities reorder it.
      if (--this.#backlog < 0 && !redelivered) receipts.expectNoMore();
      if (!redelivered) return true;
      if (receipts.countOff(digest) || isRepeat) return false;
      if (receipts.isDoubtful(digest)) this.#warnOfRepeats();
      return true;
    });
    const { owner, count } = receipts;
    const ticket = taken.length > 0 ? session.tickets?.next() : undefined;
    const position = receipts.add(taken.map(({ digest }) => digest), given.length, ticket ?? null);
    if (taken.length > 0) session.taken(batchOf(position), taken.at(-1)!.message);
    this.#loop.wake();
    // A lone consumer gets redeliveries in their first order, so a number tells equal messages apart and stays the same.
    const idOf = (index: number) => `${owner}-${(given[index].digest >>> 2).toString(36)}-${count + index + 1}`;
    return [new AmqpBatch(this.#partition, position, this.#options.queue, given, idOf)];
  }

  async acknowledge(batches: readonly Pick<MessageBatch, "partition" | "position">[]): Promise<void> {
    if (!this.#host.group || batches.length === 0) return;
    const { position } = batches.at(-1)!;
    if (!this.#hasTaken) return this.#completeEarlierRun();
    await this.#acknowledge(batchOf(position)).catch(async (error) => {
      if (!this.#host.stopsAtEnd || !await this.#acknowledgeAnew(position!).catch(() => false)) throw error;
    });
  }

  async #acknowledge(batch: number): Promise<void> {
    await this.#session?.acknowledge(batch, (send) => this.#receipts.close(batch, send)).catch((error) => {
      throw this.#failure(error);
    });
  }

  /** A run's messages go back to the head of the queue when its connection breaks. Tells whether it has taken them all. */
  async #acknowledgeAnew(position: Value): Promise<boolean> {
    await this.close();
    const positions = () => Promise.resolve(new Map([[this.#partition, position]]));
    const next = await AmqpConsumer.open(this.#options, { ...this.#host, positions });
    try {
      const batch = await next.#takeRepeats();
      if (next.#receipts.expectsRepeats) return false;
      await next.#acknowledge(batch);
      return true;
    } finally {
      await next.close();
    }
  }

  /** Its acknowledgement may have arrived, and others may have read the queue since, so equal bytes prove nothing. */
  async #completeEarlierRun(): Promise<void> {
    if (!await this.wait(this.#host.signal)) return;
    this.#receipts.expectOnlyIds();
    await this.#acknowledge(await this.#takeRepeats());
    const mayRepeat = ({ message, digest }: Delivery) =>
      message.fields.redelivered && this.#receipts.isDoubtful(digest);
    if (this.#ready.some(mayRepeat)) this.#warnOfRepeats();
  }

  /** Takes the expected messages that are at the head of the queue, and gives their last batch. */
  async #takeRepeats(): Promise<number> {
    let batch = 0;
    for (let count = 1; count > 0 && await this.wait(this.#host.signal);) {
      count = this.#receipts.countLeading(
        this.#ready.map(({ message, digest }) => message.fields.redelivered ? digest : 0),
      );
      batch = batchOf(this.take(count)[0].position) - (count > 0 ? 0 : 1);
    }
    return batch;
  }

  trouble(): string | undefined {
    return this.#loop.trouble;
  }

  async close(): Promise<void> {
    await this.#loop.close();
    await this.#session?.connection.close();
  }
}
