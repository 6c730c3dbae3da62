import type { Message } from "amqplib";
import { MAX_DEPTH } from "../../util/limits.ts";
import type { Value } from "../../data/value.ts";
import type { MessageBatch, MessageDetails } from "../../contracts/broker.ts";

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
      headers: Object.entries(properties.headers ?? {}).map(([name, value]) => [name, valueOf(value)]),
      others: {
        exchange: fields.exchange,
        redelivered: fields.redelivered,
        message_id: properties.messageId,
        correlation_id: properties.correlationId,
        reply_to: properties.replyTo,
        content_type: properties.contentType,
        type: properties.type,
        app_id: properties.appId,
        priority: properties.priority,
      },
    };
  }
}

/** The client gives a timestamp or a decimal as an object with its type under `!`. */
function valueOf(field: unknown, depth = 0): Value {
  if (typeof field === "number") return Number.isFinite(field) ? field : null;
  if (typeof field === "string" || typeof field === "boolean") return field;
  if (field instanceof Uint8Array) return new TextDecoder().decode(field);
  if (!field || depth >= MAX_DEPTH / 2) return null;
  if (Array.isArray(field)) return field.map((item) => valueOf(item, depth + 1));
  const { "!": type, value } = field as { "!"?: string; value: { digits: number; places: number } };
  if (type === "decimal") return value.digits / 10 ** value.places;
  if (type && type !== "table") return valueOf(value, depth + 1);
  return new Map(Object.entries(type ? value : field).map(([name, item]) => [name, valueOf(item, depth + 1)]));
}
