// What a scenario needs of the computer that it runs on, which is either simulated or real. Time, files and HTTP are
// not listed here, because the simulation substitutes the platform's own functions for them.

import type { BrokerTrouble } from "./brokers.ts";

export interface Process {
  readonly stdout: string[];
  readonly stderr: string[];
  /** Gives the exit status, or `"killed"`. */
  readonly exited: Promise<number | "killed">;
  /** The time at which it was sent SIGKILL. */
  killedAt?: number;
  /** Sends SIGTERM. */
  terminate(): void;
  /** Sends SIGKILL after the process has had about this many further effects on files, the store and the network. */
  kill(effects: number): void;
}

export interface Mail {
  subject: string;
  messageId: string;
  /** Aborts if the sender hangs up. */
  signal: AbortSignal;
}

export type Socket = Pick<WebSocket, "onmessage" | "onclose"> & { send(text: string): void; close(): void };

export interface Broker {
  trouble(how: BrokerTrouble): void;
}

export interface Machine {
  /** How many times longer than stated a time limit is, for a machine that others share. */
  readonly slack: number;
  /** Starts `sohara` with these arguments. Only its S3 storage is sure to see the `variables`. */
  spawn(args: string[], variables?: Record<string, string>): Process;
  /** A port on loopback that nothing listens on. */
  freePort(): number;
  /** Starts a mail server that answers each mail with the code that `receive` gives. */
  serveMail(receive: (mail: Mail) => Promise<number>): Promise<{ url: string } & AsyncDisposable>;
  /** Opens a WebSocket, or gives nothing if that fails. */
  connect(url: string, headers: Record<string, string>): Promise<Socket | undefined>;
  /** Starts the broker behind the steps of all brokers. Only a simulated machine has one. */
  startBroker?(web: string, partitions: number): Broker;
  /** Lets time pass in which nothing needs to happen punctually. */
  idle(milliseconds: number): Promise<void>;
}

export function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
