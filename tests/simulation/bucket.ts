// An S3 store with one bucket, whose objects are the files of the scenario's folder. Some of its replies are errors, and
// some are lost after it has done what was asked.
import { Buffer } from "node:buffer";
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { isolated, s3Error } from "../support/s3.ts";
import { Violation } from "./violation.ts";

/** One request in so many is refused, and the reply to one in so many is lost. */
const REFUSED = 7, LOST = 5;

interface Upload {
  key: string;
  initiated: string;
  metadata: [string, string][];
  parts: Uint8Array[];
}

const xml = (name: string, content = "") => new Response(`<${name}>${content}</${name}>`);

export class Bucket {
  readonly #uploads = new Map<string, Upload>();
  /** By key, the `ETag` and the metadata. */
  readonly #headers = new Map<string, Record<string, string>>();
  #requests = 0;

  constructor(readonly folder: string) {}

  /** Starts the store, which the stack stops, and gives the variables with which a process finds it. */
  listen(stack: AsyncDisposableStack): Record<string, string> {
    const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
      const body = await request.bytes(), number = ++this.#requests;
      if (number % REFUSED === 0) return s3Error(503, "SlowDown");
      const reply = this.#answer(request, body);
      return number % LOST === 0 ? s3Error(500, "InternalError") : reply;
    });
    stack.defer(() => server.shutdown());
    return { ...isolated(`http://127.0.0.1:${server.addr.port}`), TMPDIR: this.folder };
  }

  /** For when the last process has ended by itself. */
  checkUploads(): void {
    const keys = Array.from(this.#uploads.values(), ({ key }) => key);
    if (keys.length > 0) throw new Violation("place", "an upload is left unfinished", String(keys));
  }

  #answer({ method, url, headers }: Request, body: Uint8Array): Response {
    const { pathname, searchParams: query } = new URL(url), key = decodeURIComponent(pathname.replace(/^\/\w+\/?/, ""));
    const metadata = [...headers].filter(([name]) => name.startsWith("x-amz-meta-")), id = query.get("uploadId");
    if (query.has("uploads")) return method === "POST" ? this.#start(key, metadata) : this.#listUploads();
    if (query.has("list-type")) return s3Error(403, "AccessDenied");
    const upload = id === null ? undefined : this.#uploads.get(id);
    if (id !== null && !upload) return s3Error(404, "NoSuchUpload");
    if (upload && method === "GET") return xml("ListPartsResult", "<Part/>".repeat(upload.parts.length));
    if (upload && method === "DELETE") return this.#uploads.delete(id!), new Response(null, { status: 204 });
    if (upload && method === "PUT") {
      upload.parts[Number(query.get("partNumber")) - 1] = body;
      return new Response(null, { headers: { etag: '"part"' } });
    }

    const etag = this.#headers.get(key)?.etag;
    if (headers.has("if-match") ? headers.get("if-match") !== etag : headers.has("if-none-match") && etag) {
      return s3Error(412, "PreconditionFailed");
    }
    if (method === "GET" || method === "HEAD") return this.#read(key, headers.get("range"));
    const path = `${this.folder}/${key}`;
    Deno.mkdirSync(dirname(path), { recursive: true });
    Deno.writeFileSync(path, upload ? Buffer.concat(upload.parts) : body);
    this.#headers.set(key, { ...Object.fromEntries(upload?.metadata ?? metadata), etag: `"${this.#requests}"` });
    this.#uploads.delete(id!);
    return upload ? xml("CompleteMultipartUploadResult") : new Response(null, { headers: this.#headers.get(key) });
  }

  #start(key: string, metadata: Upload["metadata"]): Response {
    this.#uploads.set(String(this.#requests), { key, metadata, initiated: new Date().toISOString(), parts: [] });
    return xml("InitiateMultipartUploadResult", `<UploadId>${this.#requests}</UploadId>`);
  }

  #listUploads(): Response {
    const entries = Array.from(
      this.#uploads,
      ([id, { key, initiated }]) =>
        `<Upload><Key>${key}</Key><UploadId>${id}</UploadId><Initiated>${initiated}</Initiated></Upload>`,
    );
    return xml("ListMultipartUploadsResult", entries.join(""));
  }

  #read(key: string, range: string | null): Response {
    const path = `${this.folder}/${key}`;
    if (!existsSync(path)) return s3Error(404, "NoSuchKey");
    const bytes = Deno.readFileSync(path), headers = this.#headers.get(key);
    if (range === null) return new Response(null, { headers: { ...headers, "content-length": String(bytes.length) } });
    const [first, last] = range.match(/\d+/g)!.map(Number), part = bytes.slice(first, last + 1);
    if (part.length === 0) return s3Error(416, "InvalidRange");
    const given = `bytes ${first}-${first + part.length - 1}/${bytes.length}`;
    // The body of a real reply is a byte stream, which a download reads into its own buffer.
    const body = new ReadableStream({ type: "bytes", start: (stream) => (stream.enqueue(part), stream.close()) });
    return new Response(body, { status: 206, headers: { ...headers, "content-range": given } });
  }
}
