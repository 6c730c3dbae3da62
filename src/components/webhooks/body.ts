import { Buffer } from "node:buffer";
import type { Clock } from "../../util/clock.ts";
import { BodySemaphore } from "./body_semaphore.ts";
import { Rejection } from "../../http/rejection.ts";
import { DECOMPRESSORS } from "./decompress.ts";

/** A request whose body makes no progress for this long gets 408. */
export const STALL_LIMIT = 10_000;
const SWEEP_INTERVAL = 1000;

/** A body up to this size is read in one call, which is far quicker than a stream. */
const SMALL_BODY = 64 * 1024;

/** The rest of the body is still on the connection. */
const CLOSE = { connection: "close" };

const stalled = () => new Rejection(408, `the body stalled for ${STALL_LIMIT / 1000}s`, CLOSE);
const overloaded = () =>
  new Rejection(503, "other large bodies are ahead of this one; try again later", { ...CLOSE, "retry-after": "5" });

interface Read {
  deadline: number;
  timeoutError(): Rejection;
  reject(error: unknown): void;
}

/** Reads the bodies of one trigger's requests, within limits of size, time and memory. */
export class BodyReader {
  /** They share one timer, as one each would cost more than reading a small body does. */
  readonly #reads = new Set<Read>();
  readonly #semaphore = new BodySemaphore();
  #cancelSweep?: () => void;

  constructor(readonly limit: number, readonly clock: Clock) {}

  /** The bytes as they were sent. */
  read(request: Request): Promise<Uint8Array> {
    const { headers } = request, length = Number(headers.get("content-length") ?? NaN);
    if (length > this.limit) throw this.#tooLarge("");
    return length <= SMALL_BODY && !headers.has("transfer-encoding")
      ? this.#unlessStalled(request.bytes())
      : this.#readStream(request);
  }

  /** Undoes a `Content-Encoding`. The limit holds for the result too. */
  async unpack(request: Request, bytes: Uint8Array, contentEncoding: string): Promise<Uint8Array> {
    const name = contentEncoding.toLowerCase().replace(/^x-/, ""), decompressor = DECOMPRESSORS.get(name);
    if (name === "identity") return bytes;
    if (!decompressor) {
      const known = [...DECOMPRESSORS.keys()].join(", ");
      throw new Rejection(415, `the Content-Encoding "${name}" is not one of ${known}`, { "accept-encoding": known });
    }
    while (this.#semaphore.mustWait(request)) await this.#unlessStalled(this.#semaphore.released, overloaded);
    try {
      const unpacked = decompressor(bytes, this.limit);
      if (!unpacked) throw this.#tooLarge(" once unpacked");
      const { buffer, byteOffset, length } = unpacked;
      this.#semaphore.hold(request, length);
      return new Uint8Array(buffer, byteOffset, length);
    } catch (error) {
      if (error instanceof Rejection) throw error;
      throw new Rejection(400, `the body is not valid ${name}, as its Content-Encoding says`);
    }
  }

  /** Call it once the body is stored or refused. */
  release(request: Request): void {
    this.#semaphore.release(request);
  }

  /** Leaves no timer behind once the reads under way have ended. */
  close(): void {
    if (this.#reads.size === 0) this.#cancelSweep?.();
  }

  async #readStream(request: Request): Promise<Uint8Array> {
    const reader = request.body?.getReader(), chunks: Uint8Array[] = [];
    let length = 0;
    while (reader) {
      while (this.#semaphore.mustWait(request)) await this.#unlessStalled(this.#semaphore.released, overloaded);
      const { value } = await this.#unlessStalled(reader.read());
      if (!value) break;
      if ((length += value.length) > this.limit) throw this.#tooLarge("");
      chunks.push(value);
      this.#semaphore.hold(request, value.length);
    }
    const { buffer, byteOffset } = Buffer.concat(chunks);
    return new Uint8Array(buffer, byteOffset, length);
  }

  #unlessStalled<T>(reading: Promise<T>, timeoutError = stalled): Promise<T> {
    return new Promise((resolve, reject) => {
      const read = { deadline: this.clock.now() + STALL_LIMIT, timeoutError, reject };
      this.#reads.add(read);
      this.#sweepSoon();
      reading.then((result) => {
        this.#reads.delete(read);
        resolve(result);
      }, () => this.#fail(read, new Rejection(400, "the body broke off before its end", CLOSE)));
    });
  }

  #sweepSoon(): void {
    this.#cancelSweep ??= this.clock.at(this.clock.now() + SWEEP_INTERVAL, () => {
      this.#cancelSweep = undefined;
      for (const read of this.#reads) {
        if (read.deadline <= this.clock.now()) this.#fail(read, read.timeoutError());
      }
      if (this.#reads.size > 0) this.#sweepSoon();
    });
  }

  #fail(read: Read, rejection: Rejection): void {
    this.#reads.delete(read);
    read.reject(rejection);
  }

  #tooLarge(when: string): Rejection {
    return new Rejection(413, `the body is larger${when} than max_body, which is ${this.limit} bytes`, CLOSE);
  }
}
