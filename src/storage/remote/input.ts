import { freeIfLast } from "../../bytes/bytes.ts";
import type { ByteInput, FillEnd } from "../../contracts/storage.ts";
import { decodedChunks } from "../../http/content_encoding.ts";
import { messageOf, SoharaError } from "../../util/errors.ts";
import { ChunkedInput } from "../chunked_input.ts";
import type { Download } from "./download.ts";
import { RemoteFile } from "./random_access.ts";

/**
 * The `Content-Encoding`s that are undone here. Readers know gzip and zstd by their first bytes, which is the only way
 * to tell whether `x.csv.gz` with `Content-Encoding: gzip` is packed once or twice.
 */
const PACKINGS = ["br", "deflate"] as const;
type Packing = typeof PACKINGS[number];

/** A file on an HTTP server, read in order or by ranges. It closes the download. */
export class RemoteInput implements ByteInput {
  readonly size?: number;
  readonly randomAccess?: RemoteFile;
  consumed = 0;
  #chunks: ChunkedInput;

  constructor(readonly download: Download) {
    this.size = download.extent.size;
    if (download.hasRanges && !this.#packing) this.randomAccess = new RemoteFile(download);
    this.#chunks = this.#chunksFrom(0);
  }

  fill(buffer: Uint8Array, count: number, patience: number): Promise<{ count: number; end: FillEnd }> {
    return this.#chunks.fill(buffer, count, patience);
  }

  seek(offset: number): boolean {
    if (this.randomAccess) this.#chunks = this.#chunksFrom(this.consumed = offset);
    return !!this.randomAccess;
  }

  close(): void {
    this.download.close();
  }

  get #packing(): Packing | undefined {
    return PACKINGS.find((packing) => packing === this.download.extent.contentEncoding);
  }

  #chunksFrom(start: number): ChunkedInput {
    const stored = this.#stored(start), chunks = this.#packing ? this.#unpacked(stored, this.#packing) : stored;
    let chunk: Uint8Array | undefined;
    return new ChunkedInput(async () => {
      if (chunk) freeIfLast(chunk);
      return chunk = (await chunks.next()).value;
    }, this);
  }

  async *#stored(start: number): AsyncGenerator<Uint8Array, undefined> {
    const range = { start, end: this.size ?? Infinity };
    for await (const chunk of this.randomAccess?.stream(range) ?? this.download.copies(range)) {
      this.consumed += chunk.length;
      yield chunk;
    }
  }

  async *#unpacked(chunks: AsyncIterable<Uint8Array>, packing: Packing): AsyncGenerator<Uint8Array, undefined> {
    try {
      yield* decodedChunks(chunks, packing);
    } catch (cause) {
      if (cause instanceof SoharaError) throw cause;
      const problem = `is cut short, or its Content-Encoding is not ${packing}: ${messageOf(cause)}`;
      throw new SoharaError(`${this.download.name} ${problem}`, { cause });
    }
  }
}
