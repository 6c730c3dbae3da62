// After a crash, nothing in a queue tells whether the last acknowledgement arrived. So each batch has a ticket, which is an
// empty message in a small queue beside the user's, and is acknowledged in one transaction with the batch. If the ticket is
// still there, so are the batch's messages.
//
// Tickets are not persistent. A broker that crashes may keep one acknowledgement and lose another, and having no ticket
// at all then says that nothing is known.

import type { Channel } from "amqplib";
import { messageOf } from "../../util/errors.ts";
import type { BrokerContext } from "../../contracts/broker.ts";
import { type AmqpConnection, hasReplyCode, reasonOf, ReplyCode } from "./connection.ts";
import type { AmqpReading } from "./options.ts";
import { AmqpProducer } from "./producer.ts";

/** The broker deletes the queue of a flow that has not run for so long. */
const EXPIRES = 7 * 24 * 3600_000;
const REFILL = 16;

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
    this.#producer = new AmqpProducer({ url, tls, persistent: false }, context);
  }

  /** Tells whether the earlier connection is gone. Until then it holds its messages, and might still acknowledge them. */
  async open(connection: AmqpConnection): Promise<boolean> {
    try {
      await connection.withChannel(async (channel) => {
        await channel.assertQueue(`${this.#queue}.lock`, { exclusive: true, durable: false });
        await this.keep(channel);
        // Closing the channel puts them back, and they must stay until a newer position is stored.
        for (let ticket; (ticket = await channel.get(this.#queue));) this.#left.add(ticket.properties.messageId);
      });
    } catch (error) {
      if (hasReplyCode(error, ReplyCode.locked)) return false;
      if (!hasReplyCode(error, ReplyCode.accessRefused)) throw error;
      this.#giveUp(reasonOf(error));
    }
    return true;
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
    const tickets = Array.from({ length: REFILL }, () => ({ topic: this.#queue, body: null, id: crypto.randomUUID() }));
    try {
      const refusals = await this.#producer.send(tickets, this.#closing.signal);
      this.#stock.push(...tickets.filter((_, index) => !refusals.has(index)).map(({ id }) => id));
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
