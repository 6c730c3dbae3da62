import type { MessageBatch, Positions } from "../../contracts/broker.ts";
import { type Key, pagesOf, type Store } from "../../contracts/store.ts";
import type { Transaction } from "../../contracts/transaction.ts";
import { fromBytes, toBytes } from "../../data/codec.ts";
import { FlowKeys } from "../../stored/keys.ts";
import { pack, unpack } from "../../stored/stored_form.ts";

/** One partition's entry, as JSON. */
interface StoredPosition {
  position: string;
  /** The `position` in the provenance of the last message that was taken. */
  lastEvent?: string;
}

/** How far a served flow has read the partitions of one subscription. */
export class StoredPositions {
  readonly #prefix: Key;

  constructor(readonly store: Store, flow: string, subscription: string) {
    this.#prefix = [...new FlowKeys(flow).positions, subscription];
  }

  async read(): Promise<Positions> {
    return new Map((await this.#entries()).map(([partition, { position }]) => [partition, unpack(position)!]));
  }

  async lastEvents(): Promise<string[]> {
    return (await this.#entries()).flatMap(([, { lastEvent }]) => lastEvent ?? []);
  }

  /** Without a `lastEvent`, the stored one stays. */
  async write(transaction: Transaction, { partition, position }: MessageBatch, lastEvent?: string): Promise<void> {
    const key = [...this.#prefix, partition];
    if (position === undefined) return;
    if (position === null) return transaction.write(key, null);
    const [before] = lastEvent === undefined ? await transaction.getMany([key]) : [];
    lastEvent ??= before && fromBytes<StoredPosition>(before).lastEvent;
    transaction.write(key, toBytes({ position: pack(position)!, lastEvent } satisfies StoredPosition));
  }

  async #entries(): Promise<[partition: string, StoredPosition][]> {
    const entries = (await Array.fromAsync(pagesOf(this.store, this.#prefix))).flat();
    return entries.map(({ key, value }) => [key.at(-1) as string, fromBytes(value)]);
  }
}
