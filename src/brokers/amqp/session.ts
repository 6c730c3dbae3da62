import type { Channel, Message } from "amqplib";
import { unlessAborted } from "../../util/abort.ts";
import { Mutex } from "../../util/mutex.ts";
import type { AmqpConnection } from "./connection.ts";
import type { Tickets } from "./tickets.ts";

/** The protocol's numbers for a request and its reply. The client knows them, but has no methods for transactions. */
const TX_SELECT = [0x5a000a, 0x5a000b], TX_COMMIT = [0x5a0014, 0x5a0015];

/** The channel on which a queue is consumed. A delivery can only be acknowledged on the channel that it came by. */
export class QueueSession {
  readonly #acknowledging = new Mutex();
  /** By batch, the last delivery of each that is open. */
  readonly #lastOf = new Map<number, Message>();
  #consumer?: string;

  private constructor(
    readonly connection: AmqpConnection,
    readonly channel: Channel,
    readonly tickets: Tickets | undefined,
  ) {}

  static async open(connection: AmqpConnection, tickets: Tickets | undefined): Promise<QueueSession> {
    const session = new QueueSession(connection, connection.needed(await connection.model.createChannel()), tickets);
    await session.#request(TX_SELECT);
    return session;
  }

  #request([method, reply]: number[]): Promise<unknown> {
    return (this.channel as unknown as { rpc(...args: unknown[]): Promise<unknown> }).rpc(method, {}, reply);
  }

  /** Lets `prefetch` more messages come. The limit belongs to a consumer, so a new one takes the place of the old. */
  async consume(queue: string, prefetch: number, receive: (message: Message) => void): Promise<void> {
    const old = this.#consumer, cancelled = () => new Error("the queue was deleted, or its node has left the cluster");
    await this.channel.prefetch(prefetch);
    const { consumerTag } = await this.channel.consume(
      queue,
      (message) => message ? receive(message) : this.connection.fail(cancelled()),
    );
    this.#consumer = consumerTag;
    // An auto-delete queue would go if it had no consumer in between.
    if (old) await this.channel.cancel(old);
  }

  async stop(): Promise<void> {
    if (this.#consumer) await this.channel.cancel(this.#consumer);
  }

  /** Notes where a batch ends, and lets go of the body. */
  taken(batch: number, { fields }: Message): void {
    this.#lastOf.set(batch, { fields } as Message);
  }

  /** `close` is called if this channel has delivered the batch, and is given the means to acknowledge up to it. */
  acknowledge(batch: number, close: (send: (tickets: string[]) => Promise<void>) => Promise<void>): Promise<void> {
    return this.#acknowledging.run(async () => {
      const last = this.#lastOf.get(batch), { lost } = this.connection;
      if (!last) return;
      lost.throwIfAborted();
      await close((tickets) => unlessAborted(this.#commit(last, tickets.at(-1)), [lost]));
      for (const each of this.#lastOf.keys()) if (each <= batch) this.#lastOf.delete(each);
    });
  }

  async #commit(last: Message, ticket: string | undefined): Promise<void> {
    await this.tickets?.acknowledge(this.channel, ticket);
    this.channel.ack(last, true);
    await this.#request(TX_COMMIT);
  }
}
