import {
  type JetStreamClient,
  type JetStreamManager,
  jetstreamManager,
  RepublishHeaders,
  type StoredMsg,
  type StreamConfig,
  type StreamInfo,
} from "@nats-io/jetstream";
import { millis, type NatsConnection } from "@nats-io/transport-node";
import { SoharaError } from "../../util/errors.ts";
import { StoreDamagedError, StoreUnavailableError } from "../../contracts/store.ts";
import type { PubSub } from "../backend.ts";
import { DEFAULT_LEASE } from "../options.ts";
import { connectTo } from "./connect.ts";
import { causeOf, isAlreadyRemoved, isOutOfRoom, StoreFullError, TIMEOUT } from "./errors.ts";
import type { NatsOptions } from "./options.ts";
import { StreamSetUp } from "./set_up.ts";
import { StreamLimit } from "./stream_limit.ts";

/** The stream `<name>_<kind>` holds the subjects `<name>.<kind>.<topic>`. */
export type StreamKind = "journal" | "snapshots" | "reserve" | "presence";

/** Headers count towards the payload limit, and so does a message's own header. */
const HEADER_ROOM = 1024;
const SETTLING_TRIES = 50;
const MAX_PAYLOAD = 2 ** 20;

/** A store's JetStream streams, with every failure turned into one of the store's errors. */
export class Streams {
  /** How many times the connection has been lost. */
  outages = 0;
  /** How long a message in `presence` lasts, in milliseconds. */
  sessionTimeout = DEFAULT_LEASE;
  /** Names the store in messages. */
  readonly label: string;
  readonly #connection: NatsConnection;
  readonly #manager: JetStreamManager;
  readonly #client: JetStreamClient;
  readonly #name: string;
  readonly #limits: Partial<Record<StreamKind, StreamLimit>> = {};
  #isConnected = true;

  static async connect(options: NatsOptions): Promise<Streams> {
    const { connection, where } = await connectTo(options);
    const manager = await jetstreamManager(connection, { timeout: TIMEOUT, checkAPI: false });
    return new Streams(connection, manager, options.name ?? "sohara", where);
  }

  private constructor(connection: NatsConnection, manager: JetStreamManager, name: string, where: string) {
    this.#connection = connection;
    this.#manager = manager;
    this.#client = manager.jetstream();
    this.#name = name;
    this.label = `the store "${name}" on NATS at ${where}`;
    this.#followStatus();
  }

  /** A lone leaf node also gives the name of a cluster. */
  get mayBeCluster(): boolean {
    return !!this.#connection.info?.cluster;
  }

  /** Makes the streams that are missing, and checks those that are there. */
  async setUp(options: NatsOptions): Promise<void> {
    const setUp = new StreamSetUp(this, this.#manager, options);
    const { presence, ...others } = await this.#call(() => setUp.run());
    this.sessionTimeout = millis(presence.max_age);
    for (const [kind, { max_bytes }] of Object.entries(others) as [StreamKind, StreamConfig][]) {
      if (max_bytes > 0) this.#limits[kind] = new StreamLimit(max_bytes, () => this.#info(kind));
    }
  }

  nameOf(kind: StreamKind): string {
    return `${this.#name}_${kind}`;
  }

  subject(kind: StreamKind | "live" | "broadcast", topic: string): string {
    return `${this.#name}.${kind}.${topic}`;
  }

  /** Cuts bytes into pieces that each fit a message. */
  split(bytes: Uint8Array): Uint8Array[] {
    const size = this.#maxBytes;
    return Array.from({ length: Math.ceil(bytes.length / size) }, (_, i) => bytes.subarray(i * size, (i + 1) * size));
  }

  /** Gives the message's sequence number. With `after`, it fails unless that is the number of the topic's last. */
  async publish(kind: StreamKind, topic: string, bytes: Uint8Array, after?: number): Promise<number> {
    if (await this.#limits[kind]?.admits(bytes.length) === false) throw this.full();
    const options = { expect: { lastSubjectSequence: after }, timeout: TIMEOUT };
    const send = () =>
      this.#client.publish(this.subject(kind, topic), bytes, options).catch((error) => {
        throw isOutOfRoom(error) ? this.full() : error;
      });
    return (await this.#call(send)).seq;
  }

  async get(kind: StreamKind, seq: number): Promise<Uint8Array | undefined> {
    return (await this.#call(() => this.#manager.streams.getMessage(this.nameOf(kind), { seq })))?.data;
  }

  last(kind: StreamKind, topic: string): Promise<StoredMsg | null> {
    const query = { last_by_subj: this.subject(kind, topic) };
    return this.#call(() => this.#manager.streams.getMessage(this.nameOf(kind), query));
  }

  /** The sequence numbers of the first and last messages, and how much there is, from the stream's leader. */
  async range(kind: StreamKind): Promise<{ first: number; last: number; count: number; bytes: number }> {
    const { state } = await this.#info(kind);
    return { first: state.first_seq, last: state.last_seq, count: state.messages, bytes: state.bytes };
  }

  /**
   * NATS 2.9 stores a message that exceeds the account's limit, refuses it, and only then removes it. This waits until no
   * such message is there to be read.
   */
  async settled(): Promise<void> {
    for (let tries = 0; tries < SETTLING_TRIES && this.#connection.info?.version.startsWith("2.9."); tries++) {
      const account = await this.#call(() => this.#manager.getAccountInfo());
      const { storage, limits } = account.tiers?.R1 ?? account;
      if (limits.max_storage <= 0 || storage <= limits.max_storage) return;
    }
  }

  // No purge names a subject, since NATS 2.9 would go on counting the purged bytes towards its limits.

  async dropBefore(kind: StreamKind, seq: number): Promise<void> {
    // To the server, a purge up to 0 or 1 means all of it.
    if (seq > 1) await this.#call(() => this.#manager.streams.purge(this.nameOf(kind), { seq }));
  }

  /** Drops all but the last `keep` messages. */
  async keepLast(kind: StreamKind, keep: number): Promise<void> {
    await this.#call(() => this.#manager.streams.purge(this.nameOf(kind), { keep }));
  }

  /** Drops one message, and tells whether it was still there. */
  drop(kind: StreamKind, seq: number): Promise<boolean> {
    const remove = () => this.#manager.streams.deleteMessage(this.nameOf(kind), seq, false);
    return this.#call(() => remove().catch((error) => isAlreadyRemoved(error) ? false : Promise.reject(error)));
  }

  /** Receives journal messages as they are stored. Any may be missed. */
  onJournaled(listener: (seq: number, bytes: Uint8Array) => void): void {
    this.#connection.subscribe(this.subject("live", ">"), {
      callback(error, message) {
        const seq = error ? 0 : Number(message.headers?.get(RepublishHeaders.Sequence));
        if (seq > 0) listener(seq, message.data);
      },
    });
  }

  /** Plain subjects, which no stream holds. */
  pubSub(): PubSub {
    const connection = this.#connection;
    return {
      maxBytes: this.#maxBytes,
      send: (topic, packet) =>
        this.#call(() => {
          connection.publish(this.subject("broadcast", topic), packet);
          return connection.flush();
        }),
      listen: (topic, listener) =>
        this.#call(async () => {
          const subscription = connection.subscribe(this.subject("broadcast", topic), {
            callback: (error, { data }) => void (error || listener(data)),
          });
          const stop = () => subscription.unsubscribe();
          await connection.flush().catch((error) => (stop(), Promise.reject(error)));
          return stop;
        }),
    };
  }

  close(): Promise<void> {
    return this.#connection.close();
  }

  unavailable(cause: string, options?: ErrorOptions): StoreUnavailableError {
    return new StoreUnavailableError(`can't use ${this.label}: ${cause}`, options);
  }

  full(): StoreFullError {
    return new StoreFullError(
      `${this.label} is full. Let its flows catch up, drop dead letters, or raise its \`max_bytes\` or JetStream's storage limit`,
    );
  }

  damaged(cause: string): StoreDamagedError {
    return new StoreDamagedError(
      `${this.label} is damaged: ${cause}. Restore its streams from a backup, or start afresh under another \`name\``,
    );
  }

  get #maxBytes(): number {
    return Math.min(this.#connection.info?.max_payload ?? MAX_PAYLOAD, MAX_PAYLOAD) - HEADER_ROOM;
  }

  #info(kind: StreamKind): Promise<StreamInfo> {
    return this.#call(() => this.#manager.streams.info(this.nameOf(kind)));
  }

  async #call<T>(request: () => Promise<T>): Promise<T> {
    // The client would hold the request until it timed out.
    if (!this.#isConnected) throw this.unavailable("the connection is lost, and is being tried again");
    try {
      return await request();
    } catch (error) {
      if (error instanceof SoharaError) throw error;
      throw this.unavailable(causeOf(error), { cause: error });
    }
  }

  async #followStatus(): Promise<void> {
    for await (const { type } of this.#connection.status()) {
      if (type === "disconnect") this.outages++;
      if (type === "disconnect" || type === "reconnect") this.#isConnected = type === "reconnect";
    }
  }
}
