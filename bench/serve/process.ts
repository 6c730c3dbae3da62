// Servers as real processes, each on a port of loopback that it picks for itself.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { spawnSohara } from "../../tests/support/cli.ts";

export const sleep = (milliseconds: number) => new Promise((resolve) => setTimeout(resolve, milliseconds));
export const whole = (number: number) => Math.round(number).toLocaleString("en");

/** Waits until the condition holds, and throws after `seconds`. */
export async function until(what: string, holds: () => boolean | Promise<boolean>, seconds = 60): Promise<void> {
  for (const deadline = Date.now() + 1000 * seconds; !await holds(); await sleep(5)) {
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${what}`);
  }
}

export function cpuSecondsOf(pid: number): number {
  const [user, system] = Deno.readTextFileSync(`/proc/${pid}/stat`).split(") ")[1].split(" ").slice(11);
  return (Number(user) + Number(system)) / 100;
}

export class ServerProcess {
  output = "";
  hasEnded = false;
  readonly #ended: Promise<Deno.CommandStatus>;

  constructor(readonly child: Deno.ChildProcess) {
    const keep = async (stream: ReadableStream<BufferSource>) => {
      for await (const text of stream.pipeThrough(new TextDecoderStream())) this.output += text;
    };
    this.#ended = Promise.all([child.status, keep(child.stdout), keep(child.stderr), child.stdin.close()])
      .then(([status]) => (this.hasEnded = true, status));
  }

  /** The first group of the pattern, once the process has printed a match. */
  async printed(pattern: RegExp): Promise<string> {
    await until(`${pattern} in the server's output`, () => this.hasEnded || pattern.test(this.output));
    const [, found] = pattern.exec(this.output) ?? [];
    if (found === undefined) throw new Error(`the server ended:\n${this.output}`);
    return found;
  }

  /** Where Sohara's first http trigger listens. */
  url(): Promise<string> {
    return this.printed(/POST (http:[^\s"]+)[\s"]/);
  }

  stop(signal: Deno.Signal = "SIGTERM"): Promise<Deno.CommandStatus> {
    try {
      this.child.kill(signal);
    } catch {
      // It has ended.
    }
    return this.#ended;
  }

  /** Of all its threads. Like the two below, it needs Linux. */
  cpuSeconds(): number {
    return cpuSecondsOf(this.child.pid);
  }

  megabytes(): number {
    return Number(/VmRSS:\s*(\d+)/.exec(Deno.readTextFileSync(`/proc/${this.child.pid}/status`))![1]) * 1024 / 1e6;
  }

  openFiles(): number {
    return readdirSync(`/proc/${this.child.pid}/fd`).length;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.stop("SIGKILL");
  }
}

/** Serves the flows of a folder. */
export function serve(cwd: string, admin = "off", env?: Record<string, string>): ServerProcess {
  return new ServerProcess(spawnSohara(["serve", ".", "--port", "0", "--admin", admin], { cwd, env }));
}

/** Gives the function that counts the lines of a growing file, reading each part once. */
export function lineCounter(path: string): () => number {
  const buffer = new Uint8Array(1 << 20);
  let offset = 0, lines = 0;
  return () => {
    using file = Deno.openSync(path, { read: true, append: true, create: true });
    const { size } = file.statSync();
    for (file.seekSync(offset, Deno.SeekMode.Start); offset < size;) {
      const read = buffer.subarray(0, file.readSync(buffer.subarray(0, size - offset))!);
      for (let at = -1; (at = read.indexOf(0x0a, at + 1)) >= 0;) lines++;
      offset += read.length;
    }
    return lines;
  };
}

export function megabytesIn(folder: string): number {
  const sizes = readdirSync(folder).map((name) => Deno.statSync(join(folder, name)).size);
  return sizes.reduce((sum, size) => sum + size, 0) / 1e6;
}
