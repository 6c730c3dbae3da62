import type { Message } from "amqplib";
import type { Value } from "../../data/value.ts";
import type { MessageBatch, MessageDetails } from "../../contracts/broker.ts";
import { headersOf } from "./headers.ts";

export interface Delivery {
  message: Message;
  digest: number;
  time: number;
  /** Another member has committed a message with this id. */
  isRepeat?: boolean;
}

/** A message's key is its routing key. */
export class AmqpBatch implements MessageBatch {
  readonly size: number;

  constructor(
    readonly partition: string,
    readonly position: Value | undefined,
    private readonly queue: string,
    private readonly deliveries: Delivery[],
    readonly idOf: (index: number) => string,
  ) {
    this.size = deliveries.length;
  }

  bodyOf(index: number): Uint8Array {
    const { buffer, byteOffset, length } = this.deliveries[index].message.content;
    // A Buffer's `slice` makes no copy, and some of its other methods print a warning.
    return new Uint8Array(buffer, byteOffset, length);
  }

  timeOf(index: number): number {
    const { message: { properties: { timestamp } }, time } = this.deliveries[index];
    // The protocol counts in seconds, but some clients send milliseconds.
    return timestamp > 0 && timestamp < 1e11
      ? timestamp * 1000
      : timestamp >= 1e11 && timestamp < 1e14
      ? timestamp
      : time;
  }

  keyOf(index: number): string {
    return this.deliveries[index].message.fields.routingKey;
  }

  headerOf(index: number, name: string): string | undefined {
    const { headers } = this.deliveries[index].message.properties;
    for (const each in headers) {
      const value = headers[each];
      if (each.toLowerCase() === name && (typeof value !== "object" || value instanceof Uint8Array)) {
        return String(value);
      }
    }
  }

  detailsOf(index: number): MessageDetails {
    const { fields, properties } = this.deliveries[index].message;
    return {
      topic: this.queue,
      headers: headersOf(properties),
      others: {
        exchange: fields.exchange,
        redelivered: fields.redelivered,
        message_id: properties.messageId,
        correlation_id: properties.correlationId,
        reply_to: properties.replyTo,
        content_type: properties.contentType,
        content_encoding: properties.contentEncoding,
        expiration: properties.expiration,
        type: properties.type,
        app_id: properties.appId,
        priority: properties.priority,
      },
    };
  }
}
