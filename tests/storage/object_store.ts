// A storage with only what an object store offers: whole objects, ranged reads, listing and multipart uploads. It can't
// rename an object or add to one.
import picomatch from "picomatch";
import { Buffer } from "node:buffer";
import { versionOf } from "../../src/storage/entries.ts";

const joined = (parts) => new Uint8Array(Buffer.concat(parts));

export class ObjectStore {
  objects = new Map();
  /** By id, the parts of the uploads that are neither completed nor aborted. */
  uploads = new Map();
  #time = 0;

  put(path, bytes) {
    this.objects.set(path, { bytes, modifiedAt: ++this.#time });
  }

  async stat(path) {
    const object = await this.objects.get(path);
    return object && { kind: "file", size: object.bytes.length, modifiedAt: object.modifiedAt };
  }

  async list(pattern) {
    if (!/[*?[{]/.test(pattern)) return [pattern];
    const matches = picomatch(pattern);
    return await [...this.objects.keys()].filter((path) => matches(path)).sort();
  }

  async open(path) {
    const { bytes } = await this.objects.get(path) ?? {};
    if (!bytes) throw new Error("no such object");
    return {
      size: bytes.length,
      consumed: 0,
      async fill(buffer, count) {
        const range = await bytes.subarray(this.consumed, this.consumed + buffer.length - count);
        buffer.set(range, count);
        this.consumed += range.length;
        return { count: count += range.length, end: count < buffer.length ? "ended" : "full" };
      },
      seek(offset) {
        this.consumed = offset;
        return true;
      },
      close() {},
    };
  }

  async move({ path, version }, to) {
    const info = await this.stat(path);
    if (!info || versionOf(info) !== version) return false;
    this.put(to, this.objects.get(path).bytes);
    return this.objects.delete(path);
  }

  stage() {
    return new Uploads(this);
  }
}

/** The ids of a transaction's uploads begin with its own, so it can find those that no position names. */
class Uploads {
  #id = crypto.randomUUID();
  #positions = [];
  #isDurable = false;

  constructor(readonly store: ObjectStore) {}

  recover(id) {
    this.#isDurable = id !== undefined;
    this.#id = id ?? this.#id;
  }

  async begin(path, append) {
    const before = append && this.store.objects.get(path)?.bytes;
    const write = this.#writeAt({ path, append, upload: this.#start(), parts: 0 });
    return await { ...write, isContinuation: before?.length > 0 };
  }

  resume(position) {
    if (!position.isSealed) {
      const parts = this.store.uploads.get(position.upload);
      if (!parts) throw new Error("no such upload");
      parts.length = position.parts;
    }
    return this.#writeAt(position);
  }

  async persist() {
    this.#isDurable = true;
    return await this.#id;
  }

  publish() {
    for (const position of this.#sealed()) {
      this.#complete(position);
      this.store.uploads.delete(position.upload);
    }
    this.#abortAll();
  }

  publishSoFar() {
    if (!this.#isDurable) return this.publish();
    for (const position of this.#sealed()) if (!position.append) this.#complete(position);
  }

  abort() {
    if (!this.#isDurable) this.#abortAll();
  }

  close() {
    this.abort();
  }

  #writeAt(position) {
    const { uploads } = this.store;
    this.#positions.push(position);
    return {
      isContinuation: false,
      isLive: false,
      position,
      write: (bytes) => void (position.parts = uploads.get(position.upload).push(bytes.slice())),
      seal: async (convert) => {
        if (convert && !position.isSealed) {
          const spool = Deno.makeTempFileSync(), upload = this.#start();
          Deno.writeFileSync(spool, joined(uploads.get(position.upload)));
          for await (const bytes of convert(spool)) uploads.get(upload).push(new Uint8Array(bytes));
          Deno.removeSync(spool);
          position.upload = upload;
        }
        position.isSealed = true;
      },
    };
  }

  #start() {
    const upload = `${this.#id} ${crypto.randomUUID()}`;
    this.store.uploads.set(upload, []);
    return upload;
  }

  /** An upload that is gone was completed before a crash. */
  #sealed() {
    return this.#positions.filter(({ isSealed, upload }) => isSealed && this.store.uploads.has(upload));
  }

  /** To append, the old object is copied as the first part. */
  #complete({ path, append, upload }) {
    const before = append && this.store.objects.get(path)?.bytes;
    this.store.put(path, joined([...before ? [before] : [], ...this.store.uploads.get(upload)]));
  }

  #abortAll() {
    for (const upload of this.store.uploads.keys()) if (upload.startsWith(this.#id)) this.store.uploads.delete(upload);
  }
}
