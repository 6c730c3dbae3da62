import type { Msg, MsgHdrs } from "@nats-io/transport-node";
import type { Value } from "../../data/value.ts";
import type { MessageBatch, MessageDetails } from "../../contracts/broker.ts";

export interface Received {
  message: Pick<Msg, "subject" | "data" | "headers">;
  /** Its place in the stream, or for a plain subject among those received. */
  sequence: number;
  time: number;
}

/** Stands between the messages where some are gone unread. */
export interface Gap {
  message?: undefined;
  missing?: string;
}

/** Removes up to `limit` entries from the front. A gap can only be the first of them, as a batch reports it before its messages. */
export function takeUpToGap<E extends Received | Gap>(entries: E[], limit: number): E[] {
  let end = Math.min(limit, 1);
  while (end < limit && entries[end]?.message) end++;
  return entries.splice(0, end);
}

/** A message's key is its subject. */
export class NatsBatch implements MessageBatch {
  readonly size: number;
  readonly position?: Value;
  readonly missing?: string;
  readonly #received: Received[];
  readonly #origin: string;
  readonly #stream?: string;

  /** `origin` tells these sequence numbers from all others. */
  constructor(
    readonly partition: string,
    received: Received[],
    about: { origin: string; stream?: string; position?: Value; missing?: string },
  ) {
    this.size = received.length;
    this.#received = received;
    ({ origin: this.#origin, stream: this.#stream, position: this.position, missing: this.missing } = about);
  }

  bodyOf(index: number): Uint8Array {
    return this.#received[index].message.data;
  }

  idOf(index: number): string {
    return `${this.#origin}-${this.#received[index].sequence}`;
  }

  timeOf(index: number): number {
    return this.#received[index].time;
  }

  keyOf(index: number): string {
    return this.#received[index].message.subject;
  }

  headerOf(index: number, name: string): string | undefined {
    for (const [each, values] of this.#headersOf(index) ?? []) if (each.toLowerCase() === name) return values[0];
  }

  detailsOf(index: number): MessageDetails {
    const { message, sequence } = this.#received[index];
    return {
      topic: message.subject,
      offset: this.#stream ? sequence : undefined,
      headers: Array.from(
        this.#headersOf(index) ?? [],
        ([name, values]) => [name, values.length > 1 ? values : values[0]],
      ),
      others: { stream: this.#stream },
    };
  }

  /** The server passes on headers with names that the client refuses, and the body is still good then. */
  #headersOf(index: number): MsgHdrs | undefined {
    try {
      return this.#received[index].message.headers;
    } catch {
      return undefined;
    }
  }
}
