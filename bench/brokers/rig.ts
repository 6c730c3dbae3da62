// What the benchmark of brokers needs of each.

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
