import { Rejection } from "../../http/rejection.ts";
import { MAX_LAG, MessageBatch, type StreamClient, TRY_AGAIN } from "./client.ts";
import type { Change } from "./items.ts";

/** A snapshot is one message, and must leave its client room to fall behind while that is sent. */
const MAX_SNAPSHOT = MAX_LAG / 2;
const BATCH_SIZE = 8192;

/** A copy of a group's items, kept while it has clients here, so that each new one gets its snapshot at once. */
export class GroupView {
  readonly clients = new Set<StreamClient>();
  readonly #items = new Map<string, string>();
  #size = 0;
  #snapshot?: MessageBatch;

  constructor(readonly stream: string, readonly name: string) {}

  /** It throws a `Rejection` for a group that has grown too large. */
  checkSize(): void {
    if (this.#size <= MAX_SNAPSHOT) return;
    throw new Rejection(
      507,
      `the group is over ${MAX_SNAPSHOT / 2 ** 20} MiB; delete items, or spread them over more groups`,
    );
  }

  add(client: StreamClient): void {
    this.clients.add(client);
    client.send(this.#snapshot ??= new MessageBatch([this.#snapshotText()]));
  }

  apply(changes: readonly Change[]): void {
    this.#snapshot = undefined;
    for (const { item, value } of changes) {
      const old = this.#items.get(item);
      this.#size += (value ? item.length + value.length : 0) - (old ? item.length + old.length : 0);
      if (value) this.#items.set(item, value);
      else this.#items.delete(item);
    }
    if (this.clients.size === 0) return;
    if (this.#size > MAX_SNAPSHOT) return this.end(TRY_AGAIN, "the group has grown too large");
    for (const batch of batchesOf(changes)) for (const client of this.clients) client.send(batch);
  }

  end(code: number, reason: string): void {
    for (const client of this.clients) client.end(code, reason);
  }

  #snapshotText(): string {
    const items = Array.from(this.#items, ([item, value]) => `${item}:${value}`);
    return `{"type":"snapshot","stream":${JSON.stringify(this.stream)},"group":${
      JSON.stringify(this.name)
    },"items":{${items}}}`;
  }
}

function* batchesOf(changes: readonly Change[]): Generator<MessageBatch> {
  let messages: string[] = [], size = 0;
  for (const { item, value } of changes) {
    const message = value ? `{"type":"set","item":${item},"value":${value}}` : `{"type":"delete","item":${item}}`;
    messages.push(message);
    if ((size += message.length) < BATCH_SIZE) continue;
    yield new MessageBatch(messages);
    [messages, size] = [[], 0];
  }
  if (messages.length > 0) yield new MessageBatch(messages);
}
