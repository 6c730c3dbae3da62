import { RecordError, SoharaError } from "../../util/errors.ts";
import { parseJson } from "../../data/json_read.ts";
import type { Awaitable } from "../../contracts/step.ts";
import type { Value } from "../../data/value.ts";
import { guestForm } from "./exact.ts";
import { Mailbox } from "./mailbox.ts";
import type { Command, Delivery, Failure, Limits, Message } from "./protocol.ts";

/** Something that a script can ask the main thread for. The signal aborts when the script no longer waits. */
export type Service = (values: Value[], signal: AbortSignal) => Awaitable<Value | void>;

// A script's thread runs this same module, which works from source and from any chunk of a bundle alike.
const NAME = "sohara-script";

/** The main thread's side of the thread that runs one script. It takes one command at a time. */
export class ScriptThread {
  readonly #worker = new Worker(import.meta.url, { type: "module", name: NAME });
  readonly #mailbox = new Mailbox();
  readonly #closeOnAbort = () => this.close(this.signal.reason);
  #running?: PromiseWithResolvers<Failure | undefined>;
  #asking?: AbortController;
  #closed?: { reason: unknown };

  constructor(
    readonly services: Record<string, Service>,
    readonly onDelivery: (delivery: Delivery) => void,
    readonly signal: AbortSignal,
  ) {
    this.#worker.onmessage = ({ data }: MessageEvent<Message>) =>
      this.#receive(data).catch((error) => this.close(error));
    this.#worker.onerror = (event) => {
      event.preventDefault();
      this.close(new Error(`the script's thread failed: ${event.message}`));
    };
    signal.addEventListener("abort", this.#closeOnAbort);
    if (signal.aborted) this.#closeOnAbort();
  }

  /** Runs the top level of the script. */
  async open(limits: Limits): Promise<void> {
    await this.send({ is: "open", limits, mailbox: this.#mailbox.buffer }).catch((error) => {
      this.close();
      throw error;
    });
  }

  /** Resolves after the command's deliveries. It rejects if the script can't be loaded, or the thread is closed. */
  async send(command: Command): Promise<Failure | undefined> {
    if (this.#closed) throw this.#closed.reason;
    this.#running = Promise.withResolvers();
    this.#worker.postMessage(command);
    const failure = await this.#running.promise;
    if (failure?.isFatal) throw new SoharaError(`the script can't be loaded: ${failure.message}`);
    return failure;
  }

  /** Terminating does not stop a busy worker, so the script is interrupted too. */
  close(reason: unknown = new Error("the script has been closed")): void {
    this.#closed ??= { reason };
    this.signal.removeEventListener("abort", this.#closeOnAbort);
    this.#asking?.abort();
    this.#mailbox.close();
    this.#worker.onmessage = null;
    this.#worker.terminate();
    this.#running?.reject(reason);
  }

  async #receive(message: Message): Promise<void> {
    // Any message means that the thread no longer waits for the answer to its last question.
    this.#asking?.abort();
    if (message.is === "delivery") return this.onDelivery(message);
    if (message.is === "done") return this.#running!.resolve(message.failure);
    const { signal } = this.#asking = new AbortController();
    const answer = await this.#answer(message.service, message.values, signal);
    if (signal.aborted) return;
    this.#asking = undefined;
    this.#mailbox.answer(message.id, JSON.stringify(answer));
  }

  async #answer(service: string, values: string, signal: AbortSignal): Promise<object> {
    try {
      if (!Object.hasOwn(this.services, service)) {
        throw new RecordError(`sohara.${service} can't be used while a plugin loads; move it into a handler`);
      }
      const result = await this.services[service](parseJson(values) as Value[], signal);
      return result === undefined ? {} : guestForm(result);
    } catch (error) {
      if (signal.aborted) return {};
      if (!(error instanceof RecordError)) throw error;
      return {
        error: { message: error.message, class: error.class, outage: error.outage, retryAfter: error.retryAfter },
      };
    }
  }
}

export function errorOf(failure: Failure): RecordError {
  return new RecordError(failure.message, failure);
}

if (self.name === NAME) {
  const port = self as unknown as MessagePort;
  const loading = import("./worker.ts").then(({ ScriptWorker }) =>
    new ScriptWorker((message, transfer = []) => port.postMessage(message, transfer))
  );
  port.onmessage = async ({ data }: MessageEvent<Command>) => await (await loading).obey(data);
}
