import { ByteWriter } from "../../bytes/bytes.ts";
import { LF } from "../../formats/format.ts";
import { countByte } from "../../kernels/search.ts";
import { widenPipesOf } from "../../storage/local/linux_pipe.ts";
import { MAX_RECORD_BYTES } from "../../util/limits.ts";
import { type ChildLog, linesOf } from "./child_log.ts";

export interface Program {
  command: readonly string[];
  cwd: string;
  env: Record<string, string>;
  /** How long it may be silent while it has records. */
  timeout: number;
}

/** How long a child has to exit once its input is closed, and its pipes to close once it has. */
const EXIT_GRACE = 1000;
/** In a process group of its own, a child is spared the terminal's interrupt, and can be ended with all that it started. */
const HAS_GROUP = Deno.build.os !== "windows";

/**
 * A child that flushes each line would wake us for each, which costs both sides more than the line does. So unless few are
 * left, a short read is followed by a pause in which the pipe fills.
 */
const FULL_READ = 32 * 2 ** 10, FEW_LINES = 100, READ_PAUSE = 1;
/** A user's wide pipes are limited in number, so a child gets them only for so many bytes at once. */
const WIDE_FROM = 2 ** 18;

/**
 * Kills a child's group if Sohara dies without doing so, as by SIGHUP or SIGKILL, which ends this script's input. A signal
 * handler could not see SIGKILL, and would undo `nohup`.
 */
const WATCHDOG = `read -r _; sleep ${EXIT_GRACE / 1000}; kill -s KILL -- "-$0"`;

const alive = new Set<Child>();
addEventListener("unload", () => alive.forEach((child) => child.kill()));

/** One process, and the lines that it has written since they were last taken. */
export class Child {
  output: ByteWriter = new ByteWriter();
  lineCount = 0;
  /** When the first and the last of `output` came. */
  firstOutputAt = 0;
  lastOutputAt = 0;
  /** How it ended. This is set once all its output has been read. */
  status?: Deno.CommandStatus;
  /** The last line on stderr, which most often says why it ended. */
  lastWords?: string;
  isInputClosed = false;
  /** It had to be killed, as it did not exit at the end of its input. */
  hasLingered = false;
  readonly ended: Promise<void>;
  readonly #process: Deno.ChildProcess;
  readonly #watchdog?: Deno.ChildProcess;
  readonly #input: WritableStreamDefaultWriter<Uint8Array>;
  /** Where the unfinished line begins in `output`. */
  #lineStart = 0;
  #wantedLines = 0;
  #hasWidePipes = false;
  #wake?: () => void;

  /** It throws if the program can't be started. `onExcess` is called for output beyond the lines that were asked for. */
  constructor(
    { command: [program, ...args], cwd, env }: Program,
    readonly log: ChildLog,
    readonly onExcess: () => void,
  ) {
    const streams = { stdin: "piped", stdout: "piped", stderr: "piped" } as const;
    this.#process = new Deno.Command(program, { args, cwd, env, clearEnv: true, detached: HAS_GROUP, ...streams })
      .spawn();
    this.#input = this.#process.stdin.getWriter();
    this.#watchdog = watchdogOf(this.pid);
    alive.add(this);
    this.ended = this.#watch();
  }

  get pid(): number {
    return this.#process.pid;
  }

  get isAlive(): boolean {
    return alive.has(this);
  }

  /** How it ended, as a sentence that lacks its subject. */
  get ending(): string {
    const { signal, code } = this.status!, words = this.lastWords ? `: ${this.log.excerpt(this.lastWords)}` : "";
    return (signal ? `was ended by ${signal}` : `exited with status ${code}`) + words;
  }

  get hasExcess(): boolean {
    return this.lineCount > this.#wantedLines || (this.lineCount === this.#wantedLines && this.unfinishedBytes > 0);
  }

  get unfinishedBytes(): number {
    return this.output.at - this.#lineStart;
  }

  /** A write fails only if the child has gone or closed its input, which its status or its silence then shows. */
  send(lines: Uint8Array, count: number): void {
    this.#wantedLines = count;
    if (lines.length > WIDE_FROM && !this.#hasWidePipes) {
      widenPipesOf(this.pid);
      this.#hasWidePipes = true;
    }
    this.output.reserve(lines.length + (lines.length >> 1));
    this.#input.write(lines).catch(() => {});
  }

  /** Gives the output, and expects no more. */
  take(): ByteWriter {
    const { output } = this;
    this.output = new ByteWriter();
    this.lineCount = this.#lineStart = this.#wantedLines = 0;
    return output;
  }

  /** Resolves after this time, or sooner if the lines that were asked for are there or the child has ended. */
  async change(milliseconds: number): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>(), timer = setTimeout(this.#wake = resolve, milliseconds);
    await promise;
    clearTimeout(timer);
  }

  closeInput(): void {
    if (!this.isInputClosed) this.#input.close().catch(() => {});
    this.isInputClosed = true;
  }

  /** Lets it finish by itself, and kills it if that takes long. */
  async stop(grace: number = EXIT_GRACE): Promise<void> {
    this.closeInput();
    const timer = setTimeout(() => {
      this.hasLingered = this.isAlive;
      this.kill();
    }, grace);
    await this.ended;
    clearTimeout(timer);
  }

  kill(): void {
    if (!alive.delete(this)) return;
    end(this.#process);
    if (this.#watchdog) end(this.#watchdog);
  }

  async #watch(): Promise<void> {
    const read = Promise.allSettled([this.#readOutput(), this.#readErrors(), this.#watchdog?.status]),
      status = await this.#process.status;
    this.kill();
    this.#input.abort().catch(() => {});
    this.#watchdog?.stdin.abort().catch(() => {});
    // A descendant that has left the group may hold the pipes open.
    const { promise: timeUp, resolve } = Promise.withResolvers<void>(), timer = setTimeout(resolve, EXIT_GRACE);
    await Promise.race([read, timeUp]);
    clearTimeout(timer);
    if (status.success && this.unfinishedBytes > 0) this.#add(Uint8Array.of(LF));
    this.status = status;
    this.#wake?.();
  }

  async #readOutput(): Promise<void> {
    for await (const chunk of this.#process.stdout) {
      this.#add(chunk);
      if (this.unfinishedBytes > MAX_RECORD_BYTES) return this.kill();
      const isTrickle = chunk.length < FULL_READ && this.#wantedLines - this.lineCount > FEW_LINES;
      if (isTrickle) await new Promise((resolve) => setTimeout(resolve, READ_PAUSE));
    }
  }

  #add(chunk: Uint8Array): void {
    const { output } = this, lastEnd = chunk.lastIndexOf(LF);
    this.lastOutputAt = performance.now();
    if (output.at === 0) this.firstOutputAt = this.lastOutputAt;
    if (lastEnd >= 0) this.#lineStart = output.at + lastEnd + 1;
    this.lineCount += countByte(chunk, 0, lastEnd + 1, LF);
    output.append(chunk);
    if (this.lineCount >= this.#wantedLines) this.#wake?.();
    if (this.hasExcess) this.onExcess();
  }

  async #readErrors(): Promise<void> {
    for await (const lines of linesOf(this.#process.stderr)) {
      for (const line of lines) this.log.write("info", line);
      this.lastWords = lines.findLast((line) => /error|exception|panic/i.test(line)) ?? lines.at(-1) ?? this.lastWords;
    }
  }
}

function watchdogOf(pid: number): Deno.ChildProcess | undefined {
  if (!HAS_GROUP) return;
  try {
    const args = ["-c", WATCHDOG, String(pid)];
    return new Deno.Command("/bin/sh", { args, detached: true, stdin: "piped", stdout: "null", stderr: "null" })
      .spawn();
  } catch {
    // Without a shell, the child learns of Sohara's death only by the end of its input.
  }
}

function end(process: Deno.ChildProcess): void {
  try {
    if (HAS_GROUP) Deno.kill(-process.pid, "SIGKILL");
    else process.kill();
  } catch {
    // Nothing of it is left.
  }
}
