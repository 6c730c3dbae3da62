import { messageOf, SoharaError } from "../../util/errors.ts";
import { reasonOf } from "../../util/paths.ts";
import { watchStdin } from "./linux_pipe.ts";
import type { Compression } from "../options.ts";

/** Why a `fill` returned. */
export type FillEnd = "full" | "ended" | "stalled";

/** A source of UTF-8 bytes. */
export interface ByteInput {
  /** The size on disk and how much of that has been read, unless it is a pipe. */
  readonly size?: number;
  readonly consumed: number;
  /**
   * Reads into `buffer` from `count` on, until it is full, the input ends, or bytes have been waiting in it for
   * `patience` milliseconds. Gives how many it then holds.
   */
  fill(buffer: Uint8Array, count: number, patience: number): Promise<{ count: number; end: FillEnd }>;
  /** Moves to this offset without reading. False means that the input can't. */
  seek(offset: number): boolean;
  close(): void;
}

/** Opens a file, or standard input for `-`, decompressed and transcoded. `name` is for messages. */
export async function openInput(
  path: string,
  name: string,
  compression: Compression,
  encoding = "utf-8",
): Promise<ByteInput> {
  const raw = openRaw(path, name);
  return compression === "none" && encoding === "utf-8" ? raw : await converted(raw, name, compression, encoding);
}

/**
 * The same input as UTF-8, if the `opening` that has been read from it is the byte order mark of another encoding.
 * The result begins with that opening again.
 */
export async function byItsMark(input: ByteInput, opening: Uint8Array, name: string): Promise<ByteInput | undefined> {
  // These two bytes never occur in UTF-8, which therefore loads no transcoder.
  if (!(opening[0] >= 0xfe)) return undefined;
  const encoding = (await import("./transcoder.ts")).getBOMEncoding(opening);
  return encoding ? await converted(input, name, "none", encoding, opening.slice()) : undefined;
}

async function converted(
  raw: ByteInput,
  name: string,
  compression: Compression,
  encoding: string,
  opening?: Uint8Array,
): Promise<ByteInput> {
  const reader = (await asUtf8(streamOf(raw, opening), name, compression, encoding, true)).getReader();
  return new ChunkedInput(async () => (await reader.read()).value, raw);
}

/** Input whose owner hands over each chunk, and closes it. */
export function chunkedInput(next: () => Promise<Uint8Array | undefined>): ByteInput {
  return new ChunkedInput(next, { consumed: 0, close() {} });
}

/** Decompresses and transcodes. `name` is for messages, and `keepsFaults` for the `transcoder`. */
export async function asUtf8(
  stream: ReadableStream<Uint8Array>,
  name: string,
  compression: Compression,
  encoding: string,
  keepsFaults = false,
): Promise<ReadableStream<Uint8Array>> {
  if (compression !== "none") {
    const { decompressor } = await import("../compression/mod.ts");
    stream = explained(
      stream.pipeThrough(decompressor(compression)),
      (error) => `${name} is cut short or is not ${compression}: ${messageOf(error)}`,
    );
  }
  if (encoding === "utf-8") return stream;
  const { transcoder } = await import("./transcoder.ts");
  const text = stream.pipeThrough(transcoder(encoding, keepsFaults));
  return explained(text, () => `${name} is not valid ${encoding}; check \`encoding\``);
}

function openRaw(path: string, name: string): ByteInput {
  try {
    if (path === "-") {
      const stat = statOfStdin();
      return stat?.isFile ? new FileInput(Deno.stdin, stat.size) : pipeInput(Deno.stdin);
    }
    const file = Deno.openSync(path), stat = file.statSync();
    if (!stat.isDirectory) return stat.isFile ? new FileInput(file, stat.size) : pipeInput(file);
    file.close();
    throw new Error(`it is a folder; to read the files in it, write ${name}/*`);
  } catch (error) {
    throw new SoharaError(`can't read ${name}: ${reasonOf(error)}`, { cause: error });
  }
}

function statOfStdin(): Deno.FileInfo | undefined {
  try {
    return Deno.statSync("/dev/stdin");
  } catch {
    // Windows has no such path, and reading stdin as a pipe is always right.
    return undefined;
  }
}

type Handle = Deno.FsFile | typeof Deno.stdin;

/** A regular file never makes its reader wait, and a blocking read spares a copy and a hop between threads. */
class FileInput implements ByteInput {
  consumed = 0;

  constructor(readonly file: Handle, readonly size: number) {}

  fill(buffer: Uint8Array, count: number): Promise<{ count: number; end: FillEnd }> {
    while (count < buffer.length) {
      const read = this.file.readSync(buffer.subarray(count));
      if (!read) break;
      count += read;
      this.consumed += read;
    }
    return Promise.resolve({ count, end: count < buffer.length ? "ended" : "full" });
  }

  seek(offset: number): boolean {
    if (!("seekSync" in this.file)) return false;
    this.consumed = this.file.seekSync(offset, Deno.SeekMode.Start);
    return true;
  }

  close(): void {
    if (this.file !== Deno.stdin) this.file.close();
  }
}

const PIPE_CAPACITY = 64 * 1024;
/** Input that ends within fewer reads than this is not worth loading the C library for. */
const READS_BEFORE_WATCHING = 4;

function pipeInput(file: Handle): ByteInput {
  const buffer = new Uint8Array(PIPE_CAPACITY);
  let reads = 0, isWaiting: (() => boolean) | undefined;
  const next = async () => {
    if (++reads === READS_BEFORE_WATCHING && file === Deno.stdin) isWaiting = watchStdin();
    const count = await file.read(buffer);
    return count === null ? undefined : buffer.subarray(0, count);
  };
  const readNow = (into: Uint8Array) => isWaiting?.() ? file.readSync(into) ?? 0 : 0;
  return new ChunkedInput(next, { consumed: 0, close: () => file === Deno.stdin || file.close() }, readNow);
}

/** Input that arrives in chunks of its own choosing. Each is used up before the next is asked for. */
class ChunkedInput implements ByteInput {
  #rest: Uint8Array = new Uint8Array();
  #coming?: Promise<Uint8Array | undefined>;

  constructor(
    readonly next: () => Promise<Uint8Array | undefined>,
    readonly raw: Pick<ByteInput, "size" | "consumed" | "close">,
    /** Reads what can be had without waiting, if that is quicker than `next`. */
    readonly readNow: (into: Uint8Array) => number = () => 0,
  ) {}

  get size(): number | undefined {
    return this.raw.size;
  }

  get consumed(): number {
    return this.raw.consumed;
  }

  async fill(buffer: Uint8Array, count: number, patience: number): Promise<{ count: number; end: FillEnd }> {
    let timer: ReturnType<typeof setTimeout> | undefined, stalled: Promise<"stalled"> | undefined;
    try {
      while (true) {
        count = this.#takeRest(buffer, count);
        if (!this.#coming) count = this.#takeWaiting(buffer, count, patience);
        if (count === buffer.length) return { count, end: "full" };
        // A file is cut into the same blocks on every run, however slowly it is decompressed.
        if (count > 0 && this.size === undefined) {
          stalled ??= new Promise((resolve) => timer = setTimeout(() => resolve("stalled"), patience));
        }
        this.#coming ??= this.next();
        const chunk = await (stalled ? Promise.race([stalled, this.#coming]) : this.#coming);
        if (chunk === "stalled") {
          this.#coming.catch(() => {});
          return { count, end: "stalled" };
        }
        if (chunk === undefined) return { count, end: "ended" };
        this.#rest = chunk;
        this.#coming = undefined;
      }
    } finally {
      clearTimeout(timer);
    }
  }

  #takeRest(buffer: Uint8Array, count: number): number {
    const taken = this.#rest.subarray(0, buffer.length - count);
    buffer.set(taken, count);
    this.#rest = this.#rest.subarray(taken.length);
    return count + taken.length;
  }

  #takeWaiting(buffer: Uint8Array, count: number, patience: number): number {
    const deadline = performance.now() + patience;
    while (count < buffer.length && performance.now() < deadline) {
      const read = this.readNow(buffer.subarray(count));
      if (read === 0) break;
      count += read;
    }
    return count;
  }

  seek(): boolean {
    return false;
  }

  close(): void {
    this.raw.close();
  }
}

function streamOf(input: ByteInput, opening?: Uint8Array): ReadableStream<Uint8Array> {
  return new ReadableStream({
    start: (controller) => opening && controller.enqueue(opening),
    async pull(controller) {
      const buffer = new Uint8Array(PIPE_CAPACITY);
      const { count, end } = await input.fill(buffer, 0, 0);
      controller.enqueue(buffer.subarray(0, count));
      if (end === "ended") controller.close();
    },
  });
}

/** The same stream, with a message for the user in place of a library's error. */
function explained(
  stream: ReadableStream<Uint8Array>,
  explain: (error: unknown) => string,
): ReadableStream<Uint8Array> {
  return ReadableStream.from(async function* () {
    try {
      yield* stream;
    } catch (error) {
      throw error instanceof SoharaError ? error : new SoharaError(explain(error), { cause: error });
    }
  }());
}
