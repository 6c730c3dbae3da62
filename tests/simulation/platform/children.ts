// The child process of an `exec` step. Whatever its command, it adds 7 to each record's `n`.
import { current, type SimulatedProcess, substitute } from "./scheduler.ts";

/** No real process has an id this high, so /proc says nothing of a simulated one. */
const FIRST_PID = 2 ** 23;
const children = new Map<number, SimulatedChild>();
let started = 0;

/**
 * It sometimes dies or prints a stray line, but only amid several records. A record that is alone would fail of that,
 * which an undisturbed run knows nothing of.
 */
class SimulatedChild {
  readonly pid = FIRST_PID + started++;
  readonly #parent: SimulatedProcess = current()!;
  readonly #exit = Promise.withResolvers<Deno.CommandStatus>();
  readonly status = this.#exit.promise;
  #output!: ReadableStreamDefaultController<Uint8Array>;
  readonly stdout = new ReadableStream<Uint8Array>({ start: (controller) => void (this.#output = controller) });
  readonly stderr = new ReadableStream<Uint8Array>({ start: (controller) => controller.close() });
  readonly stdin = new WritableStream<Uint8Array>({
    write: (bytes) => this.#answer(new TextDecoder().decode(bytes).split("\n").slice(0, -1)),
    close: () => this.#parent.later(() => this.end(0)),
  });

  constructor() {
    children.set(this.pid, this);
    this.#parent.onExit.add(() => children.delete(this.pid));
  }

  end(code: number): void {
    if (!children.delete(this.pid)) return;
    this.#output.close();
    this.#exit.resolve({ code, success: code === 0, signal: null });
  }

  #answer(lines: string[]): Promise<void> {
    const { random } = this.#parent.scheduler, fault = lines.length > 1 ? random(12) : -1, at = random(lines.length);
    const answers = lines.map((line) => JSON.parse(line)).map((record) =>
      JSON.stringify({ ...record, n: record.n + 7 })
    );
    if (fault === 0) answers.length = at;
    if (fault === 1) answers.splice(at, 0, "debug");
    return this.#parent.later(() => {
      if (!children.has(this.pid)) return;
      this.#output.enqueue(new TextEncoder().encode(answers.map((answer) => `${answer}\n`).join("")));
      if (fault === 0) this.end(1);
    });
  }
}

export function substituteChildren(): void {
  substitute(Deno.Command.prototype, "spawn", (process) => (process.checkAlive(), new SimulatedChild()));
  substitute(Deno, "kill", (process, _, group) => void process.later(() => children.get(-group)?.end(137)));
}
