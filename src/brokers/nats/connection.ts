import { JetStreamApiError, type JetStreamManager, jetstreamManager, type StreamConfig } from "@nats-io/jetstream";
import type { NatsConnection } from "@nats-io/transport-node";
import { unlessAborted } from "../../util/abort.ts";
import { messageOf } from "../../util/errors.ts";
import { connectToNats } from "../../nats/connect.ts";
import { hostsOf } from "../../nats/options.ts";
import type { NatsTarget } from "./options.ts";

/** How long an answer may take, in milliseconds. */
export const TIMEOUT = 10_000;

/** The server's numbers for its errors. */
export const ErrorCode = { noConsumer: 10014, notEnabled: 10039, noStream: 10059 } as const;

export function hasErrorCode(error: unknown, code: number): boolean {
  return error instanceof JetStreamApiError && error.code === code;
}

export function reasonOf(error: unknown): string {
  const name = error instanceof Error && error.name;
  if (name === "TimeoutError") {
    return `no answer within ${TIMEOUT / 1000} seconds. Check that most of the servers are up`;
  }
  if (name === "JetStreamNotEnabled") return "JetStream does not answer. Check that the servers run with --jetstream";
  if (hasErrorCode(error, ErrorCode.noStream)) {
    return "there is no such stream. Check the name, or make it with `nats stream add`";
  }
  const message = messageOf(error);
  if (!/Permissions Violation.*\$JS\.API/.test(message)) return message;
  return `${message}. Allow that to the user, or set \`jetstream: false\` to use plain subjects`;
}

/** One connection, which is not opened again once it is lost. So nothing is sent or missed without its user's knowledge. */
export class NatsLink {
  readonly #lost = new AbortController();

  private constructor(readonly client: NatsConnection, readonly manager: JetStreamManager) {
    client.closed().then((error) => this.fail(error || new Error("the connection was lost")));
  }

  static async open(target: NatsTarget, signal: AbortSignal): Promise<NatsLink> {
    const connecting = connectToNats(target, target.tls, { reconnect: false, timeout: 5000, pingInterval: 5000 });
    try {
      const client = await unlessAborted(connecting, [signal]);
      return new NatsLink(client, await jetstreamManager(client, { checkAPI: false, timeout: TIMEOUT }));
    } catch (error) {
      connecting.then((client) => client.close(), () => {});
      throw error;
    }
  }

  /** Aborts with the cause once the connection has ended. */
  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  fail(error: unknown): void {
    this.#lost.abort(error);
  }

  /** The streams that the target may mean: the one that it names, or else those that capture some of `subject`. */
  async streamsFor({ stream, jetstream }: NatsTarget, subject?: string): Promise<StreamConfig[]> {
    if (stream) return [(await this.manager.streams.info(stream)).config];
    const found: StreamConfig[] = [];
    if (jetstream === false) return found;
    try {
      for await (const { config } of this.manager.streams.list(subject)) found.push(config);
    } catch (error) {
      // On a server with JetStream, silence is an outage and does not mean that there are no streams.
      const isOff = (error as Error).name === "JetStreamNotEnabled" && !this.client.info?.jetstream;
      if (!isOff && !isOffForAccount(error)) throw error;
    }
    return found;
  }

  close(): Promise<void> {
    return this.client.close().catch(() => {});
  }
}

function isOffForAccount(error: unknown): boolean {
  return hasErrorCode(error, ErrorCode.notEnabled) || /not enabled for account/i.test(messageOf(error));
}

export function whereIs(target: NatsTarget): string {
  return `NATS at ${hostsOf(target)}`;
}
