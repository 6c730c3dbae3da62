import { DEFAULT_CONCURRENCY, type ServerMessage, type Success } from "../protocol/mod.ts";
import { BoundTriggers } from "./bindings.ts";
import { type CallHandler, eachRecord, type OfferedFunction, RunningCalls, wholeBatch } from "./calls.ts";
import { cause } from "./cause.ts";
import { checkedText } from "./errors.ts";
import { Session } from "./session.ts";
import { Slots } from "./slots.ts";
import type { Outgoing, Socket } from "./socket.ts";
import { stateOf } from "./state.ts";
import type {
  BatchHandler,
  BindHandler,
  ConnectOptions,
  FunctionOptions,
  RecordHandler,
  SoharaWorker,
  TriggerTypeOptions,
  WorkerState,
} from "./types.ts";

const CLOSE_TIMEOUT = 10_000;

/** Begins to connect, and keeps the worker connected until it is closed. The server need not be running yet. */
export function connect(options: ConnectOptions): SoharaWorker {
  return new WorkerClient(options);
}

type WithOptions<Options, Handler> = [Handler] | [Options, Handler];

function split<Options, Handler>(args: WithOptions<Options, Handler>): [Options | undefined, Handler] {
  if (typeof args.at(-1) !== "function") throw new TypeError("the last argument must be the handler, a function");
  return args.length === 1 ? [undefined, args[0]] : args;
}

class WorkerClient implements SoharaWorker {
  readonly state: WorkerState;
  readonly closed: Promise<void>;
  readonly #session: Session;
  readonly #triggers: BoundTriggers;
  readonly #functions = new Map<string, OfferedFunction>();
  readonly #types = new Map<string, BindHandler>();
  #calls?: RunningCalls;
  #closing?: Promise<void>;

  constructor(options: ConnectOptions) {
    this.#session = new Session(options, (message, socket) => this.#receive(message, socket));
    this.#triggers = new BoundTriggers(this.#session);
    this.state = stateOf(this.#session);
    this.closed = this.#session.closed;
  }

  function(name: string, ...args: WithOptions<FunctionOptions, RecordHandler>): Promise<void> {
    const [options, handler] = split(args);
    return this.#addFunction(name, options, eachRecord(handler));
  }

  batchFunction(name: string, ...args: WithOptions<FunctionOptions, BatchHandler>): Promise<void> {
    const [options, handler] = split(args);
    return this.#addFunction(name, options, wholeBatch(handler));
  }

  async removeFunction(name: string): Promise<void> {
    this.#session.forget(`function ${name}`);
    const { socket } = this.#session, offered = this.#functions.get(name);
    // A function also ends with its connection.
    await socket?.request(JSON.stringify({ type: "unregister_function", name })).catch((error) => {
      if (!socket.signal.aborted) throw error;
    });
    if (this.#functions.get(name) === offered) this.#functions.delete(name);
  }

  triggerType(name: string, ...args: WithOptions<TriggerTypeOptions, BindHandler>): Promise<void> {
    const [options, handler] = split(args);
    this.#types.set(name, handler);
    return this.#register(`trigger type ${name}`, { ...options, type: "register_trigger_type", name }, () => {});
  }

  trigger(...[name, trigger, options]: Parameters<SoharaWorker["trigger"]>): ReturnType<SoharaWorker["trigger"]> {
    const request = { type: "register_trigger", function: name, trigger, input: options?.input };
    return this.#register(
      `trigger ${trigger.id ?? trigger.type} of ${name}`,
      request,
      ({ flow, state, detail }) => ({ flow, state, detail }) as Awaited<ReturnType<SoharaWorker["trigger"]>>,
    );
  }

  async removeTrigger(name: string, id: string): Promise<void> {
    this.#session.forget(`trigger ${id} of ${name}`);
    await this.#session.request({ type: "remove_trigger", function: name, trigger: id }, true);
  }

  async send(topic: string, records: unknown, options?: { key?: string }): Promise<{ repeat: boolean }> {
    const names = { topic: checkedText("topic", topic), key: checkedText("key", options?.key ?? crypto.randomUUID()) };
    const request = { type: "send", ...names, records: [records].flat(), ...cause.getStore() };
    return { repeat: (await this.#session.request(request, true)).repeat === true };
  }

  close({ timeout = CLOSE_TIMEOUT }: { timeout?: number } = {}): Promise<void> {
    return this.#closing ??= this.#close(timeout);
  }

  async #close(timeout: number): Promise<void> {
    let timer: ReturnType<typeof setTimeout> | undefined;
    this.#triggers.stop();
    const removed = Promise.allSettled([...this.#functions.keys()].map((name) => this.removeFunction(name)));
    const timeUp = new Promise((resolve) => timer = setTimeout(resolve, timeout));
    await Promise.race([timeUp, removed.then(() => this.#session.finish())]);
    clearTimeout(timer);
    await this.#session.close();
  }

  #addFunction(name: string, options: FunctionOptions | undefined, handler: CallHandler): Promise<void> {
    const request = { ...options, type: "register_function", name, prefetch: true };
    this.#functions.set(name, { handler, slots: new Slots(options?.concurrency ?? DEFAULT_CONCURRENCY) });
    return this.#register(`function ${name}`, request, () => {});
  }

  /** A refusal that nobody awaits ends the program, as it should. That the worker was closed first is no fault. */
  #register<T>(name: string, request: Outgoing, resultOf: (answer: Success) => T): Promise<T> {
    const registered = this.#session.register(name, request).then(resultOf);
    this.#session.signal.addEventListener("abort", () => registered.catch(() => {}));
    return registered;
  }

  #receive(message: ServerMessage, socket: Socket): void {
    if (this.#calls?.socket !== socket) this.#calls = new RunningCalls(socket);
    const refuse = (id: number, text: string) => socket.send({ type: "error", id, message: text, retry: true });
    if (message.type === "call") {
      const offered = this.#functions.get(message.function);
      if (offered) this.#session.track(this.#calls.answer(message, offered));
      else refuse(message.id, "the worker no longer has this function");
    } else if (message.type === "bind") {
      const handler = this.#types.get(message.trigger_type);
      if (!handler) refuse(message.id, "the worker has no such type of trigger");
      else this.#triggers.bind(message, socket, this.#closing ? () => {} : handler);
    } else if (message.type === "cancel") this.#calls.cancel(message.id);
    else if (message.type === "unbind") this.#triggers.unbind(message.binding);
    else if ("id" in message) {
      socket.send({ type: "error", id: message.id, message: "the worker does not know this request" });
    }
  }
}
