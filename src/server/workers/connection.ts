import type { WorkerConnection as ConnectionStatus } from "../../api/mod.ts";
import type { LogLevel } from "../../contracts/context.ts";
import { StoreError } from "../../contracts/store.ts";
import { Refusal } from "../../contracts/trigger.ts";
import { toJson } from "../../data/json_write.ts";
import type { Mask } from "../../data/secrets.ts";
import { fromPlain } from "../../data/value.ts";
import { CLOSE_CODES, MAX_MESSAGE_BYTES, MISSED_HEARTBEATS, PROTOCOL_VERSION } from "../../protocol/mod.ts";
import type { Clock } from "../../util/clock.ts";
import { formatDuration } from "../../util/duration.ts";
import { messageOf, SoharaError } from "../../util/errors.ts";
import { Mutex } from "../../util/mutex.ts";
import { Heartbeat, HEARTBEAT_INTERVAL } from "./heartbeat.ts";
import { ProtocolError, ReceivedMessage } from "./message.ts";

/** The server's end of a WebSocket, or of anything else that carries texts in order. */
export interface Transport {
  send(text: string): void;
  close(code: number, reason: string): void;
}

/**
 * Handlers start in the order of the messages, and don't wait for one another. If the message has an `id`, the fields of
 * the result go into its `ok`, and a `SoharaError` becomes its `error`.
 */
export type MessageHandler = (message: ReceivedMessage, connection: WorkerConnection) => unknown;

export interface ConnectionHost {
  clock: Clock;
  mask: Mask;
  log(level: LogLevel, message: string): void;
  handlerOf(type: string): MessageHandler | undefined;
  /** Takes in a worker that has said hello, or throws a `SoharaError`. */
  admit(connection: WorkerConnection): void;
  /** A stalled worker can take work again. */
  onRecovered(): void;
}

/** Fields may hold plain objects and `Value`s alike. */
interface Outgoing {
  type: string;
  [field: string]: unknown;
}

interface PendingRequest extends Pick<PromiseWithResolvers<ReceivedMessage>, "resolve" | "reject"> {
  /** How many pings were sent before it. */
  pings: number;
}

/** A close frame has room for this many bytes of reason. */
const LONGEST_REASON = 123;

/** One process of an outside worker: its greeting, its requests in both directions, and its heartbeat. */
export class WorkerConnection {
  /** Empty until the hello. */
  name = "";
  /** The names of the functions and the trigger types that it offers. */
  readonly functions: Set<string> = new Set();
  readonly triggerTypes: Set<string> = new Set();
  /** Its functions and their triggers change in the order of its messages, though a schema takes a while to load. */
  readonly registering: Mutex = new Mutex();
  readonly heartbeat: Heartbeat;
  readonly #since: number;
  readonly #closed = new AbortController();
  readonly #pending = new Map<number, PendingRequest>();
  #requests = 0;
  #isResponsive = false;

  constructor(readonly number: number, readonly transport: Transport, readonly host: ConnectionHost) {
    const silence = `it was silent for ${formatDuration(MISSED_HEARTBEATS * HEARTBEAT_INTERVAL)}`;
    this.#since = host.clock.now();
    this.heartbeat = new Heartbeat(host.clock, {
      ping: () => this.name && this.send({ type: "ping" }),
      isExcused: () => !this.#isResponsive && this.#pending.values().some(({ pings }) => pings <= this.heartbeat.pongs),
      onSilent: () => this.close(CLOSE_CODES.silent, silence),
      onRecovered: () => host.onRecovered(),
    });
  }

  get id(): string {
    return `${this.name}#${this.number}`;
  }

  /** Aborts when the worker has left, with a `SoharaError` that says why. */
  get signal(): AbortSignal {
    return this.#closed.signal;
  }

  status(): ConnectionStatus {
    const state = this.heartbeat.isStalled ? "busy" : "ready";
    return { id: this.id, since: new Date(this.#since).toISOString(), state };
  }

  /** Does nothing once the worker has left, and throws a `SoharaError` for a message that is too large. */
  send(message: Outgoing): void {
    this.#write(textOf(message));
  }

  /** Gives the worker's `ok` or `error`, or rejects if it leaves. `signal` cancels the request, and rejects too. */
  request(message: Outgoing, signal?: AbortSignal): Promise<ReceivedMessage> {
    return this.requestText(textOf(message), signal);
  }

  /** As `request`, for a message that is JSON already. */
  async requestText(json: string, signal?: AbortSignal): Promise<ReceivedMessage> {
    for (const each of [this.signal, signal]) each?.throwIfAborted();
    const id = ++this.#requests, { promise, resolve, reject } = Promise.withResolvers<ReceivedMessage>();
    const cancel = () => {
      if (this.#pending.delete(id)) this.send({ type: "cancel", id });
      reject(signal!.reason);
    };
    if (this.#pending.size === 0) this.heartbeat.beforeWork();
    this.#pending.set(id, { resolve, reject, pings: this.heartbeat.pings });
    signal?.addEventListener("abort", cancel);
    this.#write(`{"id":${id},${json.slice(1)}`);
    return await promise.finally(() => signal?.removeEventListener("abort", cancel));
  }

  /** Takes one frame from the transport. */
  receive(frame: unknown): void {
    if (this.signal.aborted) return;
    try {
      const message = ReceivedMessage.parse(frame);
      if (!this.name) this.#greet(message);
      else if (message.type === "pong") this.heartbeat.pongs++;
      else if (message.type === "ok" || message.type === "error") this.#settle(message);
      else this.#handle(message, message.optional.integer("id")).catch((error) => this.fail(error));
      this.heartbeat.heard();
    } catch (error) {
      this.fail(error);
    }
  }

  /** Closes the connection over an error in reading or handling a message. */
  fail(error: unknown): void {
    const code = error instanceof SoharaError ? CLOSE_CODES.malformed : CLOSE_CODES.serverFault;
    this.close(error instanceof ProtocolError ? error.code : code, messageOf(error));
  }

  close(code: number, reason: string): void {
    if (this.signal.aborted) return;
    const masked = this.host.mask(reason),
      { read } = new TextEncoder().encodeInto(masked, new Uint8Array(LONGEST_REASON));
    this.#end(code === CLOSE_CODES.stopping ? "debug" : "warn", `was disconnected: ${masked}`);
    this.transport.close(code, masked.slice(0, read));
  }

  /** The transport has ended by itself, or has broken with this problem. */
  onClosed(problem?: string): void {
    if (!this.signal.aborted) this.#end("info", problem ? `has left (${problem})` : "has left");
  }

  #end(level: LogLevel, what: string): void {
    const reason = new SoharaError(`${this.name ? `the worker ${this.id}` : "a worker"} ${what}`);
    this.heartbeat.stop();
    this.host.log(level, reason.message);
    this.#closed.abort(reason);
    for (const { reject } of this.#pending.values()) reject(reason);
    this.#pending.clear();
  }

  #write(text: string): void {
    if (!this.signal.aborted) this.transport.send(text);
  }

  #greet(hello: ReceivedMessage): void {
    if (hello.type !== "hello") throw new ProtocolError('the first message must have the type "hello"');
    const version = hello.integer("version");
    if (version !== PROTOCOL_VERSION) {
      const problem = `this server speaks version ${PROTOCOL_VERSION} of the protocol, not ${version}`;
      throw new ProtocolError(problem, CLOSE_CODES.wrongVersion);
    }
    this.#isResponsive = hello.optional.flag("responsive") ?? false;
    this.name = hello.name("name");
    this.host.admit(this);
    this.send({ type: "welcome", version, connection: this.id, heartbeat: HEARTBEAT_INTERVAL });
    this.host.log("info", `the worker ${this.id} has connected`);
  }

  /** The answer to a request that was cancelled is ignored. */
  #settle(answer: ReceivedMessage): void {
    const id = answer.integer("id");
    if (id < 1 || id > this.#requests) throw new ProtocolError(`the server has sent no request with the id ${id}`);
    this.#pending.get(id)?.resolve(answer);
    this.#pending.delete(id);
  }

  async #handle(message: ReceivedMessage, id: number | undefined): Promise<void> {
    const handler = this.host.handlerOf(message.type);
    try {
      if (!handler) throw new SoharaError(`after its hello, a worker sends no message of the type "${message.type}"`);
      if (message.problem) throw new SoharaError(message.problem);
      const result = await handler(message, this);
      if (id !== undefined) this.send({ ...result as object | undefined, type: "ok", id });
    } catch (error) {
      if (!(error instanceof SoharaError) || id === undefined) throw error;
      const retry = error instanceof Refusal || error instanceof StoreError;
      this.send({ type: "error", id, message: this.host.mask(error.message), retry });
    }
  }
}

function textOf(message: Outgoing): string {
  const text = toJson(fromPlain(message));
  if (isWithinBytes(text, MAX_MESSAGE_BYTES)) return text;
  throw new SoharaError(`the message would be larger than the ${MAX_MESSAGE_BYTES / 2 ** 20} MiB that a worker takes`);
}

/** Whether the text has at most so many bytes in UTF-8. */
export function isWithinBytes(text: string, bytes: number): boolean {
  return text.length * 3 <= bytes || new TextEncoder().encode(text).length <= bytes;
}
