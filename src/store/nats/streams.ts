import {
  JetStreamApiCodes,
  JetStreamApiError,
  type JetStreamClient,
  type JetStreamManager,
  jetstreamManager,
  RepublishHeaders,
  type StoredMsg,
  type StreamConfig,
} from "@nats-io/jetstream";
import { millis, nanos, type NatsConnection } from "@nats-io/transport-node";
import { messageOf } from "../../util/errors.ts";
import { StoreDamagedError, StoreError, StoreUnavailableError } from "../../contracts/store.ts";
import { checkFormat, FORMAT } from "../format.ts";
import { connectTo } from "./connect.ts";
import type { NatsOptions } from "./options.ts";

/** The stream `<name>_<kind>` holds the subjects `<name>.<kind>.<topic>`. */
export type StreamKind = "journal" | "snapshots" | "presence";

const TIMEOUT = 2000;
const DEFAULT_LEASE = 5000;
/** Headers count towards the payload limit, and so does a message's own header. */
const HEADER_ROOM = 1024;
const MAX_PAYLOAD = 2 ** 20;
const CHECK_MAJORITY = "check that most of the servers are up";
const DESCRIPTION = "Sohara store, format ";

/** A store's three JetStream streams, with every failure turned into one of the store's errors. */
export class Streams {
  /** How many times the connection has been lost. */
  outages = 0;
  /** How long a message in `presence` lasts, in milliseconds. */
  sessionTimeout = DEFAULT_LEASE;
  readonly #connection: NatsConnection;
  readonly #manager: JetStreamManager;
  readonly #client: JetStreamClient;
  readonly #name: string;
  readonly #label: string;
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
    this.#label = `the store "${name}" on NATS at ${where}`;
    this.#followStatus();
  }

  get isCluster(): boolean {
    return !!this.#connection.info?.cluster;
  }

  /** Makes the streams that are missing, and checks those that are there. */
  setUp(options: NatsOptions): Promise<void> {
    return this.#call(() => this.#setUp(options));
  }

  /** Cuts bytes into pieces that each fit a message. */
  split(bytes: Uint8Array): Uint8Array[] {
    const size = Math.min(this.#connection.info?.max_payload ?? MAX_PAYLOAD, MAX_PAYLOAD) - HEADER_ROOM;
    return Array.from({ length: Math.ceil(bytes.length / size) }, (_, i) => bytes.subarray(i * size, (i + 1) * size));
  }

  /** Gives the message's sequence number. With `after`, it fails unless that is the number of the topic's last. */
  async publish(kind: StreamKind, topic: string, bytes: Uint8Array, after?: number): Promise<number> {
    const options = { expect: { lastSubjectSequence: after }, timeout: TIMEOUT };
    return (await this.#call(() => this.#client.publish(this.#subject(kind, topic), bytes, options))).seq;
  }

  async get(kind: StreamKind, seq: number): Promise<Uint8Array | undefined> {
    return (await this.#call(() => this.#manager.streams.getMessage(this.#stream(kind), { seq })))?.data;
  }

  last(kind: StreamKind, topic: string): Promise<StoredMsg | null> {
    const query = { last_by_subj: this.#subject(kind, topic) };
    return this.#call(() => this.#manager.streams.getMessage(this.#stream(kind), query));
  }

  /** The sequence numbers of the first and last messages, from the stream's leader. */
  async range(kind: StreamKind): Promise<{ first: number; last: number }> {
    const { state } = await this.#call(() => this.#manager.streams.info(this.#stream(kind)));
    return { first: state.first_seq, last: state.last_seq };
  }

  async dropBefore(kind: StreamKind, seq: number): Promise<void> {
    // To the server, a purge up to 0 or 1 means all of it.
    if (seq > 1) await this.#call(() => this.#manager.streams.purge(this.#stream(kind), { seq }));
  }

  /** Receives journal messages as they are stored. Any may be missed. */
  onJournaled(listener: (seq: number, bytes: Uint8Array) => void): void {
    this.#connection.subscribe(this.#subject("live", ">"), {
      callback(error, message) {
        const seq = error ? 0 : Number(message.headers?.get(RepublishHeaders.Sequence));
        if (seq > 0) listener(seq, message.data);
      },
    });
  }

  close(): Promise<void> {
    return this.#connection.close();
  }

  unavailable(cause: string, options?: ErrorOptions): StoreUnavailableError {
    return new StoreUnavailableError(`can't use ${this.#label}: ${cause}`, options);
  }

  damaged(cause: string): StoreDamagedError {
    return new StoreDamagedError(
      `${this.#label} is damaged: ${cause}. Restore its streams from a backup, or start afresh under another \`name\``,
    );
  }

  async #call<T>(request: () => Promise<T>): Promise<T> {
    // The client would hold the request until it timed out.
    if (!this.#isConnected) throw this.unavailable("the connection is lost, and is being tried again");
    try {
      return await request();
    } catch (error) {
      if (error instanceof StoreError) throw error;
      throw this.unavailable(causeOf(error), { cause: error });
    }
  }

  async #followStatus(): Promise<void> {
    for await (const { type } of this.#connection.status()) {
      if (type === "disconnect") this.outages++;
      if (type === "disconnect" || type === "reconnect") this.#isConnected = type === "reconnect";
    }
  }

  async #setUp({ replicas, lease }: NatsOptions): Promise<void> {
    const chosen = replicas ? { num_replicas: replicas } : {};
    const republish = { src: this.#subject("journal", ">"), dest: this.#subject("live", ">") };
    await this.#ensure("journal", { republish }, chosen);
    await this.#ensure("snapshots", {}, chosen);
    const lasting = (time: number) => ({ max_age: nanos(time), duplicate_window: nanos(time) });
    const presence = await this.#ensure(
      "presence",
      { max_msgs_per_subject: 1, ...lasting(DEFAULT_LEASE) },
      { ...chosen, ...lease ? lasting(lease) : {} },
    );
    this.sessionTimeout = millis(presence.max_age);
  }

  /** `initial` settings apply to a new stream, and `chosen` ones to an existing one too. */
  async #ensure(
    kind: StreamKind,
    initial: Partial<StreamConfig>,
    chosen: Partial<StreamConfig>,
  ): Promise<StreamConfig> {
    const name = this.#stream(kind);
    const { streams } = this.#manager;
    const create = () =>
      streams.add({
        name,
        description: DESCRIPTION + FORMAT,
        subjects: [this.#subject(kind, ">")],
        num_replicas: this.isCluster ? 3 : 1,
        ...initial,
        ...chosen,
      });
    const { config } = await streams.info(name).catch((error) => isMissing(error) ? create() : Promise.reject(error));
    if (!config.description?.startsWith(DESCRIPTION)) {
      throw this.unavailable(`the stream ${name} is not Sohara's; choose another \`name\``);
    }
    checkFormat(Number(config.description.slice(DESCRIPTION.length)), this.#label);
    const isAsChosen = Object.entries(chosen).every(([key, value]) => config[key as keyof StreamConfig] === value);
    return isAsChosen ? config : (await streams.update(name, chosen)).config;
  }

  #stream(kind: StreamKind): string {
    return `${this.#name}_${kind}`;
  }

  #subject(kind: StreamKind | "live", topic: string): string {
    return `${this.#name}.${kind}.${topic}`;
  }
}

function isMissing(error: unknown): boolean {
  return error instanceof JetStreamApiError && error.code === JetStreamApiCodes.StreamNotFound;
}

function causeOf(error: unknown): string {
  const name = error instanceof Error && error.name;
  if (name === "TimeoutError") return `no answer within ${TIMEOUT / 1000} seconds; ${CHECK_MAJORITY}`;
  // The client says this whenever a request has no responder, which is also so while a stream has no leader.
  if (name === "JetStreamNotEnabled") return `JetStream is not there; ${CHECK_MAJORITY} and run with --jetstream`;
  return messageOf(error);
}
