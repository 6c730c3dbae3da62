import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { ServerMessage, Success } from "../protocol/mod.ts";
import { tokenOf, urlOf } from "./address.ts";
import { ConnectionLost, describeError, lossCounter, mayPass, WorkerError } from "./errors.ts";
import { stringify } from "./json.ts";
import { type Outgoing, Socket } from "./socket.ts";
import type { ConnectOptions } from "./types.ts";

const FIRST_WAIT = 100, LONGEST_WAIT = 5000;
/** After a connection that has lasted this long, the waits begin afresh. */
const STABLE_AFTER = 5000;

/** The wait after so many failures. It is spread, so that workers which lost a server together do not come back together. */
export function backoff(failures: number): number {
  return Math.min(FIRST_WAIT * 2 ** failures, LONGEST_WAIT) * (1 - Math.random() / 2);
}

interface Registration {
  json: string;
  isTrigger: boolean;
  /** These settle what the user was given, so only the first call counts. */
  resolve(answer: Success): void;
  reject(error: unknown): void;
  noteLoss(error: unknown): void;
  wasAccepted?: boolean;
}

/** Keeps a worker connected, and what it has registered in place. */
export class Session {
  readonly closed: Promise<void>;
  readonly log: (message: string) => void;
  readonly #url: URL;
  readonly #stop = new AbortController();
  readonly #registrations = new Map<string, Registration>();
  /** Those who wait for a connection, in the order of their requests. */
  #waiting: ((socket: Socket | undefined) => void)[] = [];
  readonly #unfinished = new Set<Promise<unknown>>();
  #socket?: Socket;
  #isConnected = false;

  constructor(readonly options: ConnectOptions, readonly onMessage: (message: ServerMessage, socket: Socket) => void) {
    this.#url = urlOf(options.url);
    setMaxListeners(0, this.signal);
    this.log = options.log ?? ((message) => console.error(`${options.name}: ${message}`));
    this.closed = this.#run();
  }

  /** Aborts once the worker has closed, or has been refused for good. */
  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  get socket(): Socket | undefined {
    return this.#isConnected && !this.#socket!.signal.aborted ? this.#socket : undefined;
  }

  /** Sends the request now and on each new connection, in place of an earlier one of this name. */
  register(name: string, request: Outgoing): Promise<Success> {
    return new Promise((resolve, reject) => {
      this.signal.throwIfAborted();
      const earlier = this.#registrations.get(name);
      const registration: Registration = {
        json: stringify(request),
        isTrigger: request.type === "register_trigger",
        resolve: (answer) => (earlier?.resolve(answer), resolve(answer)),
        reject: (error) => (earlier?.reject(error), reject(error)),
        noteLoss: lossCounter(),
      };
      this.#registrations.set(name, registration);
      if (this.socket) this.#sendRegistration(name, registration, this.socket);
    });
  }

  forget(name: string): void {
    this.#registrations.get(name)?.resolve({ type: "ok", id: 0 });
    this.#registrations.delete(name);
  }

  /** Waits for a connection if need be. One that `isRepeatable` is sent until it is answered, or refused for good. */
  request(request: Outgoing, isRepeatable: boolean): Promise<Success> {
    return this.track((async () => {
      const json = stringify(request), noteLoss = lossCounter();
      for (let failures = 0;;) {
        const socket = this.socket ?? await this.#connection();
        try {
          return await socket.request(json);
        } catch (error) {
          if (!isRepeatable || !mayPass(error)) throw error;
          noteLoss(error);
          if (!(error instanceof ConnectionLost)) await this.pause(backoff(failures++));
        }
      }
    })());
  }

  /** Has `finish` wait for the work. */
  track<T>(work: Promise<T>): Promise<T> {
    this.#unfinished.add(work);
    return work.finally(() => this.#unfinished.delete(work));
  }

  /** Resolves once no call or request is under way. */
  async finish(): Promise<void> {
    while (this.#unfinished.size > 0) await Promise.allSettled(this.#unfinished);
  }

  /** It ends early if the worker does. */
  async pause(milliseconds: number): Promise<void> {
    await sleep(milliseconds, undefined, { signal: this.signal }).catch(() => {});
  }

  async close(): Promise<void> {
    this.#end(new WorkerError("the worker has closed"));
    await this.#socket?.close(this.signal.reason);
  }

  async #run(): Promise<void> {
    let told: string | undefined;
    for (let failures = 0; !this.signal.aborted; await this.pause(backoff(failures++))) {
      const started = Date.now(), error = await this.#connect().catch((error) => error);
      const wasConnected = this.#isConnected, problem = describeError(error);
      this.#isConnected = false;
      if (this.signal.aborted) return;
      if (!mayPass(error)) throw (this.#end(error), error);
      if (wasConnected && Date.now() - started > STABLE_AFTER) failures = 0;
      if (wasConnected) this.log(`lost the connection: ${problem}; connecting again`);
      else if (problem !== told) this.log(`can't connect to ${this.#url.origin}: ${problem}; trying again`);
      told = problem;
    }
  }

  /** Resolves when the connection has ended. */
  async #connect(): Promise<WorkerError> {
    const { name, responsive, token } = this.options;
    const socket: Socket = this.#socket = new Socket(this.#url, tokenOf(token), { name, responsive }, {
      onMessage: (message) => this.onMessage(message, socket),
      onWelcome: ({ connection }) => {
        this.#isConnected = true;
        this.log(`connected to ${this.#url.origin} as ${connection}`);
        // A trigger needs its function first.
        const inOrder = [...this.#registrations].sort(([, a], [, b]) => Number(a.isTrigger) - Number(b.isTrigger));
        for (const [name, registration] of inOrder) this.#sendRegistration(name, registration, socket);
        for (const wake of this.#waiting.splice(0)) wake(socket);
      },
    });
    return await socket.ended;
  }

  async #connection(): Promise<Socket> {
    const socket = this.signal.aborted
      ? undefined
      : await new Promise<Socket | undefined>((wake) => this.#waiting.push(wake));
    return socket ?? Promise.reject(this.signal.reason);
  }

  async #sendRegistration(name: string, registration: Registration, socket: Socket): Promise<void> {
    for (let failures = 0; this.#registrations.get(name) === registration; await this.pause(backoff(failures++))) {
      try {
        registration.resolve(await socket.request(registration.json));
        return void (registration.wasAccepted = true);
      } catch (error) {
        if (socket.signal.aborted) return this.#noteLoss(name, registration, error);
        if (!mayPass(error)) return this.#refuse(name, registration, error);
      }
    }
  }

  /** One that a server has accepted before is not what ends the connections. */
  #noteLoss(name: string, registration: Registration, loss: unknown): void {
    try {
      if (!registration.wasAccepted) registration.noteLoss(loss);
    } catch (error) {
      this.#refuse(name, registration, error);
    }
  }

  #refuse(name: string, registration: Registration, error: unknown): void {
    if (registration.wasAccepted) return this.log(`can't register the ${name} again: ${describeError(error)}`);
    if (this.#registrations.get(name) === registration) this.#registrations.delete(name);
    registration.reject(error);
  }

  #end(reason: Error): void {
    this.#stop.abort(reason);
    for (const wake of this.#waiting.splice(0)) wake(undefined);
    for (const { reject } of this.#registrations.values()) reject(reason);
  }
}
