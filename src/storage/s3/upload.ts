import { hash } from "node:crypto";
import { crc32 } from "node:zlib";
import type { ByteRange } from "../../contracts/storage.ts";
import { readAt } from "../../util/file_bytes.ts";
import type { S3Request, Task } from "./client.ts";
import { copying, type StoredObject, whileThereIs } from "./objects.ts";
import type { Uploads } from "./uploads.ts";
import { escapedXml } from "./xml.ts";

/** S3 takes up to 10,000 parts of at least 5 MiB. Some stores want all but the last to be of one size. */
const MAX_PARTS = 10_000, PART_BYTES = 2 ** 23;

const CONTENT_TYPES: Record<string, string | undefined> = {
  csv: "text/csv",
  gz: "application/gzip",
  json: "application/json",
  jsonl: "application/x-ndjson",
  md: "text/markdown",
  ndjson: "application/x-ndjson",
  parquet: "application/vnd.apache.parquet",
  tsv: "text/tab-separated-values",
  txt: "text/plain",
  xlsx: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
  zst: "application/zstd",
};

/** The object that is to be written: the bytes of `base`, and behind them those of `file`. */
export interface UploadPlan {
  path: string;
  headers?: Record<string, string>;
  /** The store copies it, so adding to a large object does not download it. */
  base?: StoredObject;
  /** A local file, which may still be growing. */
  file?: string;
  /** How long `file` is known to be. */
  length: number;
}

/** What the store has taken. */
interface Receipt {
  etag?: string | null;
  /** Its CRC-32, if it was sent with one. */
  checksum?: string;
}

/** Sends one object. Nothing of it shows before `complete`, which is a single request. */
export class Upload {
  readonly #headers: Record<string, string>;
  readonly #baseSize: number;
  readonly #copies: boolean;
  readonly #checksum?: "CRC32" | "MD5";
  readonly #partSize: number;
  /**
   * For each part that has been asked for, its entry in the list that completes the upload, or `undefined` if it failed.
   * None of these rejects.
   */
  readonly #parts: Promise<string | undefined>[] = [];
  readonly #stopper = new AbortController();
  /** That of the caller, which `abort` can cut off too. */
  readonly #task: Task;
  #id?: Promise<string>;
  /** After one, the parts that wait for their turn are not tried. */
  #failure?: unknown;

  constructor(readonly uploads: Uploads, readonly plan: UploadPlan, readonly task: Task) {
    const type = CONTENT_TYPES[/\.(\w+)$/.exec(plan.path)?.[1].toLowerCase() ?? ""] ?? "application/octet-stream";
    this.#headers = { "content-type": type, ...plan.base?.headers, ...plan.headers };
    this.#baseSize = plan.base?.size ?? 0;
    // S3 copies a range only from an object that is larger than a part must be.
    this.#copies = this.#baseSize >= PART_BYTES;
    // With a CRC-32 every part needs one, and not every store gives one to a part that it copies.
    this.#checksum = !uploads.client.settings.sendsChecksums ? undefined : this.#copies ? "MD5" : "CRC32";
    // There is room for the object to double.
    this.#partSize = Math.max(PART_BYTES, Math.ceil((this.#baseSize + plan.length) * 2 / MAX_PARTS));
    this.#task = { ...task, signal: AbortSignal.any([this.#stopper.signal, ...task.signal ? [task.signal] : []]) };
  }

  /** Whether its parts are large enough for a file of this length. */
  fits(length: number): boolean {
    return this.#baseSize + length <= this.#partSize * MAX_PARTS;
  }

  /** Makes it a multipart upload, however small. That shows early whether the object may be written. */
  start(): Promise<string> {
    const headers = { ...this.#headers, ...this.#checksum === "CRC32" && { "x-amz-checksum-algorithm": "CRC32" } };
    return this.#id ??= this.uploads.start(this.plan.path, headers, this.#task).catch((error) => {
      this.#id = undefined;
      throw error;
    });
  }

  /** Sends in the background the parts that the first `length` bytes of the file fill. `send` makes up for failures. */
  sendAhead(length: number): void {
    const size = this.#baseSize + length;
    if (!this.fits(length)) return;
    while ((this.#parts.length + 1) * this.#partSize <= size) this.#parts.push(this.#part(this.#parts.length, size));
  }

  /** Sends all the parts of the finished file. An object of one part that has not been started is left to `complete`. */
  async send(length: number): Promise<void> {
    const size = this.#baseSize + length, count = Math.ceil(size / this.#partSize);
    if (count <= 1 && !this.#id) return;
    // Parts that failed in the background may have met an outage that is over.
    const sent = this.#failure ? await Promise.all(this.#parts) : this.#parts;
    this.#failure = undefined;
    for (let index = 0; index < count; index++) if (!sent[index]) this.#parts[index] = this.#part(index, size);
    await Promise.all(this.#parts);
    if (this.#failure) throw this.#failure;
  }

  /** Makes the object appear, if the `conditions` hold. */
  async complete(length: number, conditions: Record<string, string> = {}): Promise<void> {
    const { uploads, plan: { path } } = this, size = this.#baseSize + length;
    await this.send(length);
    if (this.#parts.length === 0) {
      await this.#put({ start: 0, end: size }, undefined, { ...this.#headers, ...conditions });
      // Not every store completes an upload that is empty.
      return await this.abort();
    }
    const parts = await Promise.all(this.#parts);
    const body = new TextEncoder().encode(`<CompleteMultipartUpload>${parts.join("")}</CompleteMultipartUpload>`);
    const uploadId = await this.start(), headers = { "content-type": "application/xml", ...conditions };
    const request = { ...this.#task, method: "POST", path, query: { uploadId }, headers, body } as const;
    await uploads.client.xml(request, "CompleteMultipartUploadResult");
    uploads.forget(uploadId);
  }

  /** Cuts off its requests, and has the store drop its parts. It never rejects. */
  async abort(): Promise<void> {
    const id = await this.#id?.catch(() => undefined);
    this.#stopper.abort();
    await Promise.all(this.#parts);
    if (id !== undefined) await this.uploads.abort(id, this.task.signal);
  }

  #part(index: number, size: number): Promise<string | undefined> {
    const range = { start: index * this.#partSize, end: Math.min((index + 1) * this.#partSize, size) };
    return this.uploads.client.parts.run(async () => this.#failure ? undefined : await this.#sendPart(index + 1, range))
      .catch((error) => void (this.#failure ??= error));
  }

  async #sendPart(number: number, range: ByteRange): Promise<string> {
    this.#task.signal!.throwIfAborted();
    const query = { partNumber: String(number), uploadId: await this.start() };
    const isCopy = this.#copies && range.end <= this.#baseSize;
    const { etag, checksum } = await (isCopy ? this.#copy(range, query) : this.#put(range, query));
    const sum = checksum ? `<ChecksumCRC32>${checksum}</ChecksumCRC32>` : "";
    return `<Part><PartNumber>${number}</PartNumber><ETag>${escapedXml(etag ?? "")}</ETag>${sum}</Part>`;
  }

  async #copy(range: ByteRange, query: S3Request["query"]): Promise<Receipt> {
    const { path, base } = this.plan, headers = { ...copying(base!), "x-amz-copy-source-range": spelt(range) };
    const request = { ...this.#task, method: "PUT", path, query, headers } as const;
    const { root } = await this.uploads.client.xml(request, "CopyPartResult");
    return { etag: root.get("ETag") };
  }

  async #put(range: ByteRange, query: S3Request["query"], headers: Record<string, string> = {}): Promise<Receipt> {
    const body = await this.#bytes(range), checksum = this.#checksum === "CRC32" ? checksumOf(body) : undefined;
    if (checksum) headers = { ...headers, "x-amz-checksum-crc32": checksum };
    if (this.#checksum === "MD5") headers = { ...headers, "content-md5": hash("md5", body, "base64") };
    const request = { ...this.#task, method: "PUT", path: this.plan.path, query, headers, body } as const;
    // Freeing it at once lets the next part have the same memory.
    const { response } = await this.uploads.client.fetch(request).finally(() => body.buffer.transfer(0));
    const etag = response.headers.get("etag");
    // Any web server may answer 200, and the local copy must not go on that alone.
    if (!etag) {
      throw new Error("the endpoint's reply has no ETag, as that of an S3 store would; check AWS_ENDPOINT_URL");
    }
    return { etag, checksum };
  }

  async #bytes({ start, end }: ByteRange): Promise<Uint8Array<ArrayBuffer>> {
    const { base, file } = this.plan, bytes = new Uint8Array(end - start);
    const inBase = Math.max(Math.min(this.#baseSize, end) - start, 0);
    if (inBase > 0) {
      const headers = { ...whileThereIs(base), range: spelt({ start, end: start + inBase }) };
      const { body } = await this.uploads.client.fetch(
        { ...this.#task, method: "GET", path: base!.path, headers },
        inBase,
      );
      if (body.length !== inBase) throw new Error("the store gave fewer of its bytes than were asked for");
      bytes.set(body);
    }
    if (inBase === bytes.length) return bytes;
    using source = Deno.openSync(file!);
    readAt(source, start + inBase - this.#baseSize, bytes.subarray(inBase));
    return bytes;
  }
}

function spelt({ start, end }: ByteRange): string {
  return `bytes=${start}-${end - 1}`;
}

function checksumOf(bytes: Uint8Array): string {
  const sum = new Uint8Array(4);
  new DataView(sum.buffer).setUint32(0, crc32(bytes));
  return sum.toBase64();
}
