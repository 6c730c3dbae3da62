// @ts-types="@types/ws"
import WebSocket from "ws";
import { Buffer } from "node:buffer";
import {
  CLOSE_CODES,
  type Failure,
  MAX_MESSAGE_BYTES,
  MISSED_HEARTBEATS,
  PROTOCOL_VERSION,
  type ServerMessage,
  type Success,
  type Welcome,
} from "../protocol/mod.ts";
import { ConnectionLost, describeError, WorkerError } from "./errors.ts";
import { parse, stringify } from "./json.ts";

const HANDSHAKE_TIMEOUT = 10_000, CLOSE_TIMEOUT = 1000;
const NORMAL_CLOSE = 1000;
const REFUSALS: Record<number, string> = {
  401: "the server refuses the worker token; give it the server's SOHARA_WORKER_TOKEN, or its server/worker-token",
  403: "the server refuses the connection",
};

export interface Outgoing {
  type: string;
  [field: string]: unknown;
}

export interface SocketEvents {
  onWelcome(welcome: Welcome): void;
  /** For all messages that are not about the connection itself or answers to requests. */
  onMessage(message: ServerMessage): void;
}

/** One connection to a server: its greeting, its heartbeat and the answers to its requests. */
export class Socket {
  /** Resolves when it has ended, with an error that has `retry` unless connecting again is of no use. */
  readonly ended: Promise<WorkerError>;
  readonly #socket: WebSocket;
  readonly #ending = new AbortController();
  readonly #pending = new Map<number, { resolve(answer: Success): void; reject(error: Error): void }>();
  #requests = 0;
  #isWelcome = false;
  /** Counted in ticks and not by the clock, as a function that blocks the event loop also keeps us from hearing. */
  #silentTicks = 0;
  #ticker?: ReturnType<typeof setInterval>;

  constructor(url: URL, token: string, hello: { name: string; responsive?: boolean }, readonly events: SocketEvents) {
    const headers = { Authorization: `Bearer ${token}` };
    const socket = this.#socket = new WebSocket(url, { headers, perMessageDeflate: false });
    this.ended = new Promise((resolve) => this.signal.addEventListener("abort", () => resolve(this.signal.reason)));
    this.#watchSilence(HANDSHAKE_TIMEOUT / MISSED_HEARTBEATS);
    socket.on("open", () => this.send({ type: "hello", version: PROTOCOL_VERSION, ...hello }));
    socket.on("message", (data) => this.#receive(String(data)));
    socket.on("error", (error) => this.#break(new ConnectionLost(describeError(error))));
    socket.on("unexpected-response", (_, { statusCode = 0 }) => {
      const refusal = REFUSALS[statusCode];
      this.#break(refusal ? new WorkerError(refusal) : new ConnectionLost(`it answers with HTTP ${statusCode}`));
    });
    socket.on("close", (code, reason) => {
      const isFinal = code === CLOSE_CODES.wrongVersion || (code === CLOSE_CODES.malformed && !this.#isWelcome);
      const why = String(reason) || "the connection broke";
      this.#end(isFinal ? new WorkerError(`the server refuses the worker: ${why}`) : new ConnectionLost(why));
    });
  }

  get signal(): AbortSignal {
    return this.#ending.signal;
  }

  send(message: Outgoing): void {
    this.sendText(stringify(message));
  }

  /** It throws for a message that the server would close the connection over. */
  sendText(json: string): void {
    if (json.length * 3 > MAX_MESSAGE_BYTES && Buffer.byteLength(json) > MAX_MESSAGE_BYTES) {
      throw new WorkerError(`the message is larger than the ${MAX_MESSAGE_BYTES / 2 ** 20} MiB that a server takes`);
    }
    if (!this.signal.aborted) this.#socket.send(json);
  }

  /** `json` is an object that lacks only its id. */
  request(json: string): Promise<Success> {
    return new Promise((resolve, reject) => {
      this.signal.throwIfAborted();
      const id = ++this.#requests;
      this.sendText(`{"id":${id},${json.slice(1)}`);
      this.#pending.set(id, { resolve, reject });
    });
  }

  /** What has been sent leaves first. */
  async close(reason: WorkerError): Promise<void> {
    if (this.signal.aborted || !this.#isWelcome) return this.#break(reason);
    const closed = new Promise((resolve) => this.#socket.once("close", resolve));
    const timer = setTimeout(() => this.#socket.terminate(), CLOSE_TIMEOUT);
    this.#end(reason);
    this.#socket.close(NORMAL_CLOSE);
    await closed;
    clearTimeout(timer);
  }

  #receive(json: string): void {
    if (this.signal.aborted) return;
    this.#silentTicks = 0;
    let message: ServerMessage;
    try {
      message = parse(json) as ServerMessage;
    } catch {
      return this.#break(new ConnectionLost("it sent a message that is no JSON"));
    }
    if (message.type === "ping") this.send({ type: "pong" });
    else if (message.type === "ok" || message.type === "error") this.#settle(message);
    else if (message.type !== "welcome") this.events.onMessage(message);
    else {
      this.#isWelcome = true;
      this.#watchSilence(message.heartbeat);
      this.events.onWelcome(message);
    }
  }

  #settle(answer: Success | Failure): void {
    const pending = this.#pending.get(answer.id);
    this.#pending.delete(answer.id);
    if (answer.type === "ok") pending?.resolve(answer);
    else pending?.reject(new WorkerError(answer.message, { retry: answer.retry }));
  }

  #watchSilence(heartbeat: number): void {
    clearInterval(this.#ticker);
    this.#ticker = setInterval(() => {
      if (++this.#silentTicks > MISSED_HEARTBEATS) this.#break(new ConnectionLost("the server is silent"));
    }, heartbeat);
  }

  #break(reason: WorkerError): void {
    this.#end(reason);
    this.#socket.terminate();
  }

  #end(reason: WorkerError): void {
    clearInterval(this.#ticker);
    this.#ending.abort(reason);
    for (const { reject } of this.#pending.values()) reject(this.signal.reason);
    this.#pending.clear();
  }
}
