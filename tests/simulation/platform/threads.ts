// Work that really is done on other threads. The clock stands still meanwhile, and the results arrive as tasks.
import { hash } from "node:crypto";
import type { Message } from "../../../src/components/scripts/protocol.ts";
import { current, forReal, substitute } from "./scheduler.ts";

const RealWorker = Worker, RealMessageChannel = MessageChannel;

/** The scripts that have asked the main thread for something, and go on once it notifies them. */
const asking = new Map<SharedArrayBuffer, SimulatedWorker>();

/** Scripts and SQLite queries run on these. Each command has one last answer, except the one that opens a database. */
class SimulatedWorker {
  onmessage?: ((event: { data: unknown }) => void) | null;
  onerror?: (event: ErrorEvent) => void;
  readonly #process = current()!;
  readonly #worker: Worker;
  readonly #commands: { answers: unknown[]; end(): void }[] = [];
  readonly #arrived: unknown[][] = [];
  #isOpening: boolean;
  #mailbox?: SharedArrayBuffer;

  constructor(url: string, options: WorkerOptions) {
    this.#process.checkAlive();
    this.#isOpening = options.name === "sohara-sqlite";
    this.#worker = forReal(() => new RealWorker(url, options));
    this.#worker.onmessage = ({ data }) => {
      this.#commands[0]?.answers.push(data);
      if (data?.is !== "delivery") this.#commands.shift()?.end();
    };
    this.#worker.onerror = (event) => {
      event.preventDefault();
      this.#process.fail(event.message);
    };
    this.#process.onExit.add(() => this.terminate());
  }

  postMessage(command: { mailbox?: SharedArrayBuffer }): void {
    this.#mailbox ??= command.mailbox;
    this.#process.beforeEffect();
    this.#worker.postMessage(command);
    if (this.#isOpening) this.#isOpening = false;
    else this.awaitAnswers();
  }

  awaitAnswers(): void {
    const answers: unknown[] = [];
    this.#arrived.push(answers);
    this.#process.adopt(new Promise<void>((end) => this.#commands.push({ answers, end }))).then(() => {
      if ((answers.at(-1) as Message)?.is === "question") asking.set(this.#mailbox!, this);
      for (const data of this.#arrived.shift()!) this.onmessage?.({ data });
    });
  }

  terminate(): void {
    asking.delete(this.#mailbox!);
    this.onmessage = null;
    this.#worker.terminate();
    for (const { end } of this.#commands.splice(0)) end();
  }
}

/** The engine posts to itself to let timers have their turn. */
class SimulatedPort extends EventTarget {
  other!: SimulatedPort;

  postMessage(data: unknown): void {
    current()!.later(() => this.other.dispatchEvent(new MessageEvent("message", { data })));
  }

  start(): void {}

  close(): void {}
}

function simulatedChannel() {
  const port1 = new SimulatedPort(), port2 = new SimulatedPort();
  [port1.other, port2.other] = [port2, port1];
  return { port1, port2 };
}

export function substituteThreads(): void {
  globalThis.Worker = new Proxy(RealWorker, {
    construct: (_, [url, options]) => new (current() ? SimulatedWorker : RealWorker)(url, options),
  });
  globalThis.MessageChannel = new Proxy(RealMessageChannel, {
    construct: () => current() ? simulatedChannel() : new RealMessageChannel(),
  });
  substitute(Atomics, "notify", (_, real, cells, ...args) => {
    asking.get(cells.buffer)?.awaitAnswers();
    asking.delete(cells.buffer);
    return real(cells, ...args);
  });
  // Each load of a flow takes a digest, and a turn of another thread costs more than the hashing does.
  substitute(
    crypto.subtle,
    "digest",
    (process, _, algorithm, bytes) =>
      process.later(() => Uint8Array.from(hash(algorithm.replace("-", ""), bytes, "buffer")).buffer),
  );
  const asynchronous = [
    [crypto.subtle, ["importKey", "sign", "verify"]],
    [Blob.prototype, ["text", "bytes", "arrayBuffer"]],
  ] as const;
  for (const [owner, names] of asynchronous) {
    for (const name of names) {
      substitute(owner, name, (process, real, ...args) => process.adopt(forReal(() => real(...args))));
    }
  }
}
