// After a crash, nothing in a queue tells whether the last acknowledgement arrived. So each batch has a ticket, which is an
// empty message in a small queue beside the user's, and is acknowledged in one transaction with the batch. If the ticket is
// still there, so are the batch's messages.
//
// Tickets outlast a restart of the broker. But one that crashes may keep one acknowledgement and lose another, and then
// they say nothing. A crash drops transient messages and marks all others as redelivered, so each refill ends with
// a transient ticket, which no batch gets, and the tickets count only if one is transient or has never been delivered.

import type { Channel } from "amqplib";
import { messageOf } from "../../util/errors.ts";
import type { BrokerContext } from "../../contracts/broker.ts";
import { type AmqpConnection, hasReplyCode, reasonOf, ReplyCode } from "./connection.ts";
import type { AmqpReading } from "./options.ts";
import { AmqpProducer } from "./producer.ts";

/** The broker deletes the queue of a flow that has not run for so long. */
const EXPIRES = 7 * 24 * 3600_000;
const PERSISTENT = 2;
const REFILL = 32;

/** The tickets of one connection. */
export class Tickets {
  readonly #queue: string;
  readonly #context: BrokerContext;
  /** It has a connection of its own. A broker that is short of room stops reading one that publishes, and its acks too. */
  readonly #producer: AmqpProducer;
  readonly #closing = new AbortController();
  /** Those that are in the queue and belong to no batch, in order. */
  readonly #stock: string[] = [];
  /** Those that earlier connections have left. */
  readonly #left = new Set<string>();
  #refilling?: Promise<void>;
  #isRefused = false;

  constructor({ url, tls, queue }: AmqpReading, owner: string, context: BrokerContext) {
    this.#queue = `${queue.slice(0, 64)}.sohara-${owner}`;
    this.#context = context;
    this.#producer = new AmqpProducer({ url, tls }, context);
  }

  /** Tells whether the earlier connection is gone. Until then it holds its messages, and might still acknowledge them. */
  async open(connection: AmqpConnection): Promise<boolean> {
    try {
      await connection.withChannel(async (channel) => {
        await channel.assertQueue(`${this.#queue}.lock`, { exclusive: true, durable: false });
        await this.keep(channel);
        await this.#inspect(channel);
      });
    } catch (error) {
      if (hasReplyCode(error, ReplyCode.locked)) return false;
      if (!hasReplyCode(error, ReplyCode.accessRefused)) throw error;
      this.#giveUp(reasonOf(error));
    }
    return true;
  }

  /** Closing the channel puts them back, and they must stay until a newer position is stored. */
  async #inspect(channel: Channel): Promise<void> {
    const tickets = [];
    for (let ticket; (ticket = await channel.get(this.#queue));) tickets.push(ticket);
    if (tickets.some(({ fields, properties }) => !fields.redelivered || properties.deliveryMode !== PERSISTENT)) {
      for (const { properties } of tickets) this.#left.add(properties.messageId);
    } // The next refill would vouch for them.
    else if (tickets.length > 0) channel.ackAll();
  }

  /** Makes the queue, or puts off its expiry. */
  async keep(channel: Channel): Promise<void> {
    if (this.#isRefused) return;
    await channel.assertQueue(this.#queue, {
      durable: true,
      expires: EXPIRES,
      arguments: { "x-queue-type": "classic" },
    });
  }

  wasAcknowledged(ticket: string | null): boolean | undefined {
    return ticket === null || this.#left.size === 0 ? undefined : !this.#left.has(ticket);
  }

  refill(): Promise<void> {
    return this.#refilling ??= this.#publish().finally(() => this.#refilling = undefined);
  }

  async #publish(): Promise<void> {
    if (this.#isRefused) return;
    const tickets = Array.from(
      { length: REFILL + 1 },
      (_, index) => ({ topic: this.#queue, body: null, id: crypto.randomUUID(), isTransient: index === REFILL }),
    );
    try {
      const refusals = await this.#producer.send(tickets, this.#closing.signal);
      this.#stock.push(...tickets.filter((_, index) => index < REFILL && !refusals.has(index)).map(({ id }) => id));
    } catch (error) {
      if (hasReplyCode((error as Error).cause, ReplyCode.accessRefused)) this.#giveUp(messageOf(error));
    }
  }

  #giveUp(reason: string): void {
    this.#isRefused = true;
    this.#context.log(
      "warn",
      `${reason}. So a crash may repeat messages that have no message_id. To prevent that, let the user configure and ` +
        `read the queues ${this.#queue}*, and write to amq.default`,
    );
  }

  /** The last one is never given out, so that the queue is empty only if it has lost its tickets. */
  next(): string | null {
    if (this.#stock.length <= REFILL) this.refill();
    return this.#stock.length > 1 ? this.#stock.shift()! : null;
  }

  /** Acknowledges the tickets up to this one, as part of the channel's transaction. */
  async acknowledge(channel: Channel, last: string | undefined): Promise<void> {
    while (last !== undefined) {
      const ticket = await channel.get(this.#queue);
      if (!ticket) return void this.#stock.splice(0);
      channel.ack(ticket);
      if (ticket.properties.messageId === last) return;
    }
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#refilling;
    await this.#producer.close();
  }
}
