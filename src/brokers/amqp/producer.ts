import { Buffer } from "node:buffer";
import type { ConfirmChannel, Message, Options } from "amqplib";
import { unlessAborted } from "../../util/abort.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import type { Fields, Value } from "../../data/value.ts";
import type { BrokerContext, BrokerProducer, OutgoingMessage } from "../../contracts/broker.ts";
import { AmqpConnection, reasonOf } from "./connection.ts";
import { shortText, tableOf } from "./headers.ts";
import { type AmqpWriting, serversOf } from "./options.ts";

/** How many messages may await their confirmation. */
const WINDOW = 4096;

/** A transient one is not kept on disk. */
type AmqpMessage = OutgoingMessage<Value> & { isTransient?: boolean };
type Refusals = Map<number, RecordError>;
type ProducerContext = BrokerContext & { contentType?: string };

/** Publishes with confirms, and as `mandatory`, so that a message that no queue takes comes back. */
export class AmqpProducer implements BrokerProducer {
  readonly #options: AmqpWriting;
  readonly #context: ProducerContext;
  #open?: { connection: AmqpConnection; channel: ConfirmChannel };
  /**
   * The server does not tell its limit, and closes the channel on a message above it, which leaves the others in doubt. So
   * a message that is larger than any before it goes alone.
   */
  #largest = 4096;
  /**
   * A server that blocks us takes what was sent once it has room, whether we still wait or not. So a later `send` waits for
   * that, and leaves out the messages with these ids.
   */
  #blockedSend?: Promise<void>;
  readonly #confirmedLate = new Set<string>();
  #isBlocked = false;

  constructor(options: AmqpWriting, context: ProducerContext) {
    this.#options = options;
    this.#context = context;
  }

  async send(messages: readonly AmqpMessage[], signal: AbortSignal): Promise<Refusals> {
    if (this.#blockedSend) await unlessAborted(this.#blockedSend, [signal]);
    const refusals: Refusals = new Map(), sizeAt = (index: number) => messages[index].body?.length ?? 0;
    for (let start = 0, end; start < messages.length; start = end) {
      const isAlone = sizeAt(start) > this.#largest, last = isAlone ? start : Math.min(start + WINDOW, messages.length);
      for (end = start + 1; end < last && sizeAt(end) <= this.#largest;) end++;
      let sending: Promise<void> | undefined;
      try {
        const { connection, channel } = await this.#connect(signal);
        sending = unlessAborted(this.#publish(channel, messages, start, end, refusals), [connection.lost]);
        await unlessAborted(sending, [signal]);
        if (isAlone) this.#largest = sizeAt(start);
      } catch (error) {
        if (sending && signal.aborted && this.#isBlocked) this.#awaitLater(sending, messages.slice(0, end), refusals);
        else await this.close();
        signal.throwIfAborted();
        if (!isAlone || !/larger than (configured )?max/.test(reasonOf(error))) throw this.#outage(error);
        refusals.set(start, new RecordError(`${reasonOf(error)}. Send less, or raise RabbitMQ's max_message_size`));
      }
    }
    return refusals;
  }

  #awaitLater(sending: Promise<void>, sent: AmqpMessage[], refusals: Refusals): void {
    const noteConfirmed = () => sent.forEach(({ id }, index) => refusals.has(index) || this.#confirmedLate.add(id));
    this.#blockedSend = sending.then(noteConfirmed, () => {}).finally(() => this.#blockedSend = undefined);
  }

  #noteBlocked(reason?: string): void {
    const where = serversOf(this.#options);
    this.#isBlocked = reason !== undefined;
    if (this.#isBlocked) this.#context.log("warn", `${where} is ${reason}, so messages wait until it has room`);
    else this.#context.log("info", `${where} takes messages again`);
  }

  async #connect(signal: AbortSignal): Promise<{ connection: AmqpConnection; channel: ConfirmChannel }> {
    if (this.#open && !this.#open.connection.lost.aborted) return this.#open;
    await this.close();
    const connection = await AmqpConnection.open(this.#options, signal);
    connection.model.on("blocked", (reason) => this.#noteBlocked(reason)).on("unblocked", () => this.#noteBlocked());
    try {
      if (this.#options.declare) await unlessAborted(connection.findQueue(this.#options), [signal]);
      const channel = await unlessAborted(connection.model.createConfirmChannel(), [signal]);
      return this.#open = { connection, channel: connection.needed(channel) };
    } catch (error) {
      await connection.close();
      throw error;
    }
  }

  async #publish(
    channel: ConfirmChannel,
    messages: readonly AmqpMessage[],
    start: number,
    end: number,
    refusals: Refusals,
  ): Promise<void> {
    const { exchange = "" } = this.#options, { contentType } = this.#context;
    const { promise: confirmed, resolve } = Promise.withResolvers<void>();
    // A message is returned before it is confirmed.
    const returned = new Set<string>(), noteReturn = (message: Message) => returned.add(message.properties.messageId);
    channel.on("return", noteReturn);
    let open = end - start;
    const settle = (index: number, refusal?: RecordError) => {
      if (refusal) refusals.set(index, refusal);
      if (--open === 0) resolve();
    };
    for (let index = start; index < end; index++) {
      const { topic, body, headers, properties, id, isTransient } = messages[index];
      if (this.#confirmedLate.size > 0 && this.#confirmedLate.delete(id)) {
        settle(index);
        continue;
      }
      const content = body ? Buffer.from(body.buffer, body.byteOffset, body.length) : Buffer.alloc(0);
      const onConfirm = (error: Error | null) => {
        if (!error) settle(index, returned.has(id) ? this.#unroutable(topic) : undefined);
        else if (error.message === "message nacked") settle(index, this.#nacked(topic));
        // Otherwise the channel has closed, which `send` learns from the connection.
      };
      try {
        const own = {
          mandatory: true,
          persistent: !isTransient,
          messageId: id,
          contentType,
          headers: headerTable(headers),
        };
        channel.publish(
          exchange,
          shortText("its routing key", topic),
          content,
          properties ? { ...own, ...propertiesOf(properties) } : own,
          onConfirm,
        );
      } catch (error) {
        if (!(error instanceof RangeError)) throw error;
        settle(index, new RecordError(`AMQP can't carry this message: ${error.message}`));
      }
    }
    await confirmed;
    channel.off("return", noteReturn);
  }

  #unroutable(key: string): RecordError {
    const { exchange } = this.#options, where = serversOf(this.#options), name = JSON.stringify(key);
    return new RecordError(
      exchange
        ? `the exchange "${exchange}" of ${where} has no queue for the routing key ${name}. Check the key, or bind a queue`
        : `${where} has no queue ${name}. Check the name, or set \`declare: quorum\` to have the queue made`,
      { class: "io" },
    );
  }

  #nacked(key: string): RecordError {
    return new RecordError(
      `${serversOf(this.#options)} did not take a message for ${JSON.stringify(key)}. Check whether its queue is full`,
      { class: "io", outage: true },
    );
  }

  #outage(cause: unknown): RecordError {
    const reason = reasonOf(cause);
    const fix = reason.startsWith("NOT_FOUND") ? ". Check the name in `exchange`" : "";
    const message = cause instanceof SoharaError
      ? reason
      : `can't publish to ${serversOf(this.#options)}: ${reason}${fix}`;
    return new RecordError(message, { cause, class: "io", outage: true, affectsAll: true });
  }

  async close(): Promise<void> {
    const open = this.#open;
    this.#open = undefined;
    this.#isBlocked = false;
    await open?.connection.close();
  }
}

/** The server takes two headers as lists of further routing keys. */
function headerTable(headers: AmqpMessage["headers"]): object | undefined {
  for (const name of ["CC", "BCC"]) {
    if (headers && name in headers) throw new RangeError(`the header ${name} is RabbitMQ's own`);
  }
  return headers && tableOf(Object.entries(headers));
}

/** The server would close the channel on an `expiration` that is no number of milliseconds within ten years. */
function propertiesOf(given: Fields): Options.Publish {
  return Object.fromEntries(Array.from(given, ([name, value]) => {
    const most = name === "priority" ? 255 : name === "expiration" ? 315_360_000_000 : undefined, text = String(value);
    if (value instanceof Map || Array.isArray(value)) throw new RangeError(`its ${name} is no text`);
    if (most && !(/^\d+$/.test(text) && Number(text) <= most)) {
      throw new RangeError(`its ${name} must be a whole number from 0 to ${most}`);
    }
    const clientName = name.replace(/_(.)/, (_, letter) => letter.toUpperCase());
    return [clientName, name === "priority" ? Number(text) : shortText(`its ${name}`, text)];
  }));
}
