// What the benchmark of brokers needs of each.

import type { BrokerAdapter } from "../../src/contracts/broker.ts";
import { contextOf } from "../../tests/brokers/member.ts";

export interface Order {
  key: string;
  body: Uint8Array;
}

/** A program that Sohara is compared with. It runs until it is killed. */
export interface Peer {
  name: string;
  command: string[];
  /** It passes every message on unread. Otherwise it does the flow's job. */
  isBare?: boolean;
}

/** The orders, all waiting in one place, and an empty place for the results. */
export interface Trial {
  /** The options of the trigger and of the sink, `type` included. */
  trigger: Record<string, unknown>;
  sink: Record<string, unknown>;
  /** They read and write the same places. Only one program runs in a trial. */
  peers: Peer[];
  /** How many results the broker has. It is asked often, so it must be cheap. */
  written(): Promise<number>;
  /** Frees the results. */
  close(): Promise<void>;
}

/** A running broker. */
export interface Rig extends AsyncDisposable {
  /** How many orders make a trial of a few seconds. */
  size: number;
  /** `orders` gives the same ones each time, in parts. */
  trial(orders: () => Iterable<Order[]>): Promise<Trial>;
}

/** Sends the orders to a topic, subject or queue. */
export async function fill<W>(
  adapter: BrokerAdapter<never, W>,
  options: W,
  topic: string,
  orders: Iterable<Order[]>,
): Promise<void> {
  const context = contextOf(), producer = adapter.produce(options, context);
  let count = 0;
  for (const part of orders) {
    await producer.send(part.map((order) => ({ ...order, topic, id: String(count++) })), context.signal);
  }
  await producer.close();
}

/** Runs a script of this folder. */
export function denoCommand(script: string, ...args: string[]): string[] {
  const here = import.meta.dirname;
  return [Deno.execPath(), "run", "-A", "-q", "--config", `${here}/../../deno.json`, `${here}/${script}`, ...args];
}
