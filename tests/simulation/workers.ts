// The workers that offer a flow's functions, and a type of trigger. Two run beside each server, and connect again whenever they lose it. What
// they are asked goes to the destinations, so their calls fail and are checked as any others are.
import { existsSync } from "node:fs";
import type { Call as CallMessage } from "../../src/protocol/mod.ts";
import type { Call, Destinations } from "./destinations.ts";
import { type Machine, type Process, sleep, type Socket } from "./machine.ts";
import type { Item } from "./parts/mod.ts";

export const TRIGGER_TYPE = "simulated.events";
const RECONNECT_AFTER = 100;
const OFFERS = [{ batch: 2, concurrency: 1, prefetch: true }, { batch: 100, concurrency: 3 }];
const RESULTS = {
  taken: { more: 100 },
  invalid: { $error: "invalid" },
  broken: { $error: "broken", retry: true },
  busy: { $error: "busy", retry: true },
} as Record<Call["outcome"], unknown>;

/** How workers go: by closing the connection and staying away, or by freezing until the server drops them. */
export type Departure = { how: "leave" | "freeze"; count: number; downFor: number };

type Answer = { type: "ok" | "error"; id: number; event?: string; message?: string; retry?: boolean };
type Incoming = CallMessage | Answer | { type: "ping" | "cancel" | "bind" | "unbind"; id: number; binding: string };

export class Workers {
  /** Those that are connected, the oldest first. */
  readonly #sessions = new Set<Session>();

  constructor(
    readonly machine: Machine,
    readonly folder: string,
    readonly destinations: Destinations,
    readonly functions: string[],
  ) {}

  /** Keeps workers connected to a server for as long as it lives. */
  async accompany(server: Process, adminPort: number): Promise<void> {
    if (this.functions.length === 0) return;
    let isAlive = true;
    const exited = server.exited.then(() => isAlive = false);
    await Promise.all(OFFERS.map(async (offer) => {
      while (isAlive) {
        const socket = await this.#connect(adminPort), session = socket && new Session(socket, offer, this);
        if (session) {
          this.#sessions.add(session);
          await session.ended;
          this.#sessions.delete(session);
        }
        await Promise.race([sleep(RECONNECT_AFTER + (session?.downFor ?? 0)), exited]);
      }
    }));
  }

  /** Whether some worker believes that it has the trigger. */
  get isBound(): boolean {
    return this.#sessions.values().some(({ binding }) => binding);
  }

  /** Gives nothing if no worker has the trigger, or the answer is lost. */
  async submit(records: Item[], key: string): Promise<Answer | undefined> {
    const session = [...this.#sessions].findLast(({ binding }) => binding);
    return await session?.request({ type: "submit", binding: session.binding, records, key });
  }

  depart({ how, count, downFor }: Departure): void {
    for (const session of [...this.#sessions].slice(0, count)) {
      session.downFor = downFor;
      session[how]();
    }
  }

  async #connect(port: number): Promise<Socket | undefined> {
    const path = `${this.folder}/.sohara/server/worker-token`;
    if (!existsSync(path)) return undefined;
    const headers = { authorization: `Bearer ${Deno.readTextFileSync(path)}` };
    return await this.machine.connect(`ws://127.0.0.1:${port}/worker`, headers);
  }
}

/** One connection of a worker. */
class Session {
  readonly ended: Promise<unknown>;
  downFor = 0;
  binding?: string;
  /** Aborts once it answers nothing more. */
  readonly #silence = new AbortController();
  readonly #calls = new Map<number, AbortController>();
  readonly #offered = new Set<string>();
  readonly #requests: ((answer?: Answer) => void)[] = [];

  constructor(readonly socket: Socket, readonly offer: object, readonly workers: Workers) {
    this.ended = new Promise((resolve) => socket.onclose = () => resolve(this.freeze()));
    socket.onmessage = ({ data }) => this.#receive(JSON.parse(data));
    this.#send({ type: "hello", version: 1, name: "simulated" });
    this.request({ type: "register_trigger_type", name: TRIGGER_TYPE });
    this.#register();
  }

  request(message: object): Promise<Answer | undefined> {
    return new Promise((resolve) => this.#send({ ...message, id: this.#requests.push(resolve) }));
  }

  freeze(): void {
    this.#silence.abort();
    this.binding = undefined;
    for (const resolve of this.#requests) resolve();
  }

  leave(): void {
    this.freeze();
    this.socket.close();
  }

  #send(message: object): void {
    if (!this.#silence.signal.aborted) this.socket.send(JSON.stringify(message));
  }

  /** A function is down by being absent. */
  #register(): void {
    for (const name of this.workers.functions) {
      if (this.#offered.has(name) || this.workers.destinations.isDown(name)) continue;
      this.#offered.add(name);
      this.request({ type: "register_function", name, ...this.offer });
    }
  }

  #receive(message: Incoming): void {
    if (message.type === "call") this.#call(message);
    else if (message.type === "ok" || message.type === "error") this.#requests[message.id - 1](message);
    else if (message.type === "bind" && !this.#silence.signal.aborted) {
      this.binding = message.binding;
      this.#send({ type: "ok", id: message.id });
    } else if (message.type === "unbind" && this.binding === message.binding) this.binding = undefined;
    else if (message.type === "cancel") this.#calls.get(message.id)?.abort();
    else if (message.type === "ping") {
      this.#send({ type: "pong" });
      this.#register();
    }
  }

  async #call({ id, function: name, records, keys }: CallMessage): Promise<void> {
    const { destinations } = this.workers, first = destinations.calls.length;
    const signal = AbortSignal.any([this.#silence.signal, this.#calls.getOrInsert(id, new AbortController()).signal]);
    const receiving = (records as unknown as Item[]).map(({ k, n }, index) =>
      destinations.receive(`/${name}/${k}/${n}`, keys[index], signal)
    );
    const calls = destinations.calls.slice(first), outcomes = await Promise.all(receiving);
    this.#calls.delete(id);
    if (signal.aborted) calls.forEach((call) => call.outcome = "unanswered");
    else if (outcomes.includes("down")) this.leave();
    else this.#send({ type: "ok", id, results: outcomes.map((outcome) => RESULTS[outcome]) });
  }
}
