import type { ByteRange } from "../../contracts/storage.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { type Extent, extentOf, type Get, isSameFile, type Reply } from "./reply.ts";
import { Retries } from "./retries.ts";

/** The first request asks for so much: enough for a header, and little for a reader that wants only the footer. */
const HEAD_BYTES = 2 ** 15;
/** A mistyped address should fail within two seconds. A file that is under way is worth half a minute. */
const TRIES_TO_OPEN = 4, TRIES_TO_READ = 9;
/** A 202 says that an export is still being made, and a 204 that there is none. */
const WITH_FILE = [200, 203, 206];
/** Offsets count the bytes as they are stored, so the server must not pack them, and `fetch` must not unpack them. */
const AS_STORED = { "accept-encoding": "identity" };

/** Its module is slow to load, and most downloads don't need it. */
const crc32 = (bytes: Uint8Array, sum: number) => process.getBuiltinModule("node:zlib").crc32(bytes, sum);

/**
 * One version of a file on a server. A range whose reply breaks off is taken up at its offset, and every reply is
 * compared with the first, so no bytes of two versions are ever joined where the server lets that be told.
 */
export class Download {
  /** What the first reply said. */
  readonly extent: Extent;
  /** The start of the file, once it has come. */
  #head: Uint8Array = new Uint8Array();
  /** The first reply, until its body is read. */
  #opening?: Reply;
  readonly #replies = new Set<Reply>();

  /** Asks for the start of the file. That tells all that a `HEAD` would, which signed URLs and many servers refuse. */
  static async open(name: string, get: Get): Promise<Download> {
    const controller = new AbortController(), { signal } = controller;
    const ask = (headers: Record<string, string>) => new Retries(TRIES_TO_OPEN, signal).run(() => get(headers, signal));
    let reply = await ask(headersFor(0, HEAD_BYTES));
    // The file is empty, or its server refuses a range that ends beyond it.
    if (reply.response.status === 416) {
      reply.close();
      reply = await ask(AS_STORED);
    }
    const { status } = reply.response;
    if (!WITH_FILE.includes(status)) {
      reply.close();
      throw new SoharaError(`can't read ${name}: its server answers with the status ${status}, and not with the file`);
    }
    const download = new Download(name, get, controller, reply);
    try {
      const end = Math.min(download.extent.size!, HEAD_BYTES);
      if (download.hasRanges) download.#head = await download.bytes({ start: 0, end });
      return download;
    } catch (error) {
      download.close();
      throw error;
    }
  }

  /** `name` is for messages. */
  private constructor(readonly name: string, readonly get: Get, readonly controller: AbortController, opening: Reply) {
    this.extent = extentOf(opening);
    this.#replies.add(this.#opening = opening);
  }

  get hasRanges(): boolean {
    return !!this.extent.range && this.extent.size !== undefined;
  }

  /** Whether a change of the file shows in the headers, even if its size stays. */
  get hasValidator(): boolean {
    return !!(this.extent.version ?? this.extent.modifiedAt);
  }

  /** For a server that `hasRanges`. */
  async bytes(range: ByteRange): Promise<Uint8Array> {
    const bytes = new Uint8Array(range.end - range.start);
    let at = 0;
    for await (const chunk of this.chunks(range)) {
      bytes.set(chunk, at);
      at += chunk.length;
    }
    return bytes;
  }

  /**
   * The range's bytes as they come, in chunks that last until the next is asked for. Its end is `Infinity` for the rest
   * of a file whose size is not known.
   */
  async *chunks({ start, end }: ByteRange): AsyncGenerator<Uint8Array> {
    const retries = new Retries(TRIES_TO_READ, this.controller.signal);
    // Where the headers tell nothing, the bytes that are sent again show whether it is still the same file.
    const isSummed = !this.extent.range && !this.hasValidator && start === 0;
    const known = this.#head.subarray(start, end);
    let offset = start + known.length, sum = 0;
    if (known.length > 0) yield known;
    while (offset < end) {
      try {
        for await (const chunk of this.#request({ start: offset, end }, isSummed ? sum : undefined)) {
          if (chunk === "ended") return;
          offset += chunk.length;
          if (isSummed) sum = crc32(chunk, sum);
          retries.reset();
          yield chunk;
        }
      } catch (error) {
        await retries.afterFailure(error);
      }
    }
  }

  /** Likewise, in chunks that the caller may keep. */
  async *copies(range: ByteRange): AsyncGenerator<Uint8Array> {
    for await (const chunk of this.chunks(range)) yield chunk.slice();
  }

  close(): void {
    this.controller.abort(new SoharaError(`${this.name} has been closed`));
    for (const reply of this.#replies) reply.close();
  }

  /**
   * What one reply has of the range, which may be less than all. It ends with "ended" if a file of unknown size does.
   * `sumBefore` is the checksum that the bytes before the range must have.
   */
  async *#request({ start, end }: ByteRange, sumBefore?: number): AsyncGenerator<Uint8Array | "ended"> {
    const reply = await this.#replyFor(start, end);
    try {
      const extent = extentOf(reply), { range } = extent;
      if (!isSameFile(this.extent, extent)) throw this.#changed();
      if (reply.response.status === 416 && end === Infinity) return yield "ended";
      if (range && !(range.start <= start && start < range.end)) {
        throw new SoharaError(`can't read ${this.name}: its server answers with other bytes than were asked for`);
      }
      let at = range?.start ?? 0, sum = 0;
      for (let chunk; at < end && (chunk = await reply.read(true)); at += chunk.length) {
        if (at < start && !range && sumBefore !== undefined) {
          sum = crc32(chunk.subarray(0, start - at), sum);
          if (at + chunk.length >= start && sum !== sumBefore) throw this.#changed();
        }
        if (at + chunk.length > start) yield chunk.subarray(Math.max(start - at, 0), end - at);
      }
      const promised = range?.end ?? this.extent.size;
      // Reading the end of a body frees its connection for the next request.
      if (at === promised) await reply.read(true).catch(() => {});
      else if (promised === undefined) {
        if (at < start) throw this.#changed();
        yield "ended";
      } else if (at < Math.min(promised, end)) {
        throw new RecordError(`can't read ${this.name}: its server's reply ends too soon`, { class: "io" });
      }
    } finally {
      this.#replies.delete(reply);
      reply.close();
    }
  }

  async #replyFor(start: number, end: number): Promise<Reply> {
    const opening = this.#opening, { signal } = this.controller;
    this.#opening = undefined;
    if (opening) return opening;
    signal.throwIfAborted();
    const reply = await this.get(headersFor(start, this.extent.range ? end : Infinity), signal);
    this.#replies.add(reply);
    if (signal.aborted) reply.close();
    return reply;
  }

  #changed(): SoharaError {
    return new SoharaError(`${this.name} has changed on its server while it was read; run the flow again`);
  }
}

function headersFor(start: number, end: number): Record<string, string> {
  return { ...AS_STORED, range: `bytes=${start}-${end === Infinity ? "" : end - 1}` };
}
