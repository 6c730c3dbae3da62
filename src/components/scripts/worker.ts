import { Mailbox } from "./mailbox.ts";
import type { Command, Failure, Limits, Message, SliceText } from "./protocol.ts";
import { type Outside, Sandbox } from "./sandbox.ts";

/** A command returns its results after about this many milliseconds, even if records are left. */
const LONGEST_RUN = 250;

const encoder = new TextEncoder();

/** The script's side of its thread. It keeps one sandbox, and makes another when that is spent. */
export class ScriptWorker implements Outside {
  #limits!: Limits;
  #mailbox!: Mailbox;
  #sandbox?: Sandbox;
  #slice?: SliceText;
  #loadedSlice?: SliceText;
  /** The first record of the slice that has not been delivered. */
  #next = 0;
  #questionCount = 0;

  constructor(readonly post: (message: Message, transfer?: Transferable[]) => void) {}

  async obey(command: Command): Promise<void> {
    if (command.is === "open") [this.#limits, this.#mailbox] = [command.limits, new Mailbox(command.mailbox)];
    const failure = await this.#ready() ?? this.#perform(command, this.#sandbox!);
    // A source starts again from its last checkpoint, so what the failed call left in memory must go.
    if (this.#sandbox?.isSpent || failure?.isFatal || command.is === "generate") this.#sandbox = undefined;
    this.post({ is: "done", failure });
  }

  async #ready(): Promise<Failure | undefined> {
    if (this.#sandbox) return undefined;
    this.#loadedSlice = undefined;
    this.#sandbox = await Sandbox.create(this.#limits, this);
    const failure = this.#sandbox.start();
    return failure && { ...failure, isFatal: true };
  }

  #perform(command: Command, sandbox: Sandbox): Failure | undefined {
    if (command.is !== "run") return command.is === "open" ? undefined : sandbox[command.is]();
    const slice = this.#slice = command.slice ?? this.#slice!;
    const end = performance.now() + LONGEST_RUN;
    for (this.#next = command.from; this.#next < command.to && performance.now() < end;) {
      const failure = sandbox.run(this.#next, command.to, slice === this.#loadedSlice ? undefined : slice);
      this.#loadedSlice = slice;
      if (failure) return failure;
    }
  }

  ask(service: string, values: string, deadline: number): string | undefined {
    const id = this.#questionCount = this.#questionCount % 2 ** 30 + 1;
    this.post({ is: "question", id, service, values });
    return this.#mailbox.wait(id, deadline);
  }

  deliver(lines: string, countList: string, changes: string, checkpoint: string): void {
    const records = encoder.encode(lines), counts = new Int32Array(JSON.parse(`[${countList}]`));
    this.#next += counts.length;
    this.post({ is: "delivery", records, counts, changes, checkpoint }, [records.buffer]);
  }

  isClosed(): boolean {
    return this.#mailbox.isClosed;
  }
}
