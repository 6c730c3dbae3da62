import { basename, dirname, join } from "pathe";
import type { Compression } from "../../formats/options.ts";

/** Where the bytes of one output go. */
export interface Destination {
  write(bytes: Uint8Array): Promise<void>;
  /** Gives up its file handle until the next write. */
  rest(): void;
  /** Makes the output appear. */
  publish(): Promise<void>;
  discard(): void;
}

/**
 * A regular file is staged, so that it appears whole or not at all. Stdout, a pipe or a device gets bytes as they come.
 * With `keep`, the output follows that many bytes of the existing file.
 */
export function openDestination(path: string, tag: string, compression: Compression, keep?: number): Destination {
  if (path === "-") return new Direct(Deno.stdout, compression);
  const existing = statIfExists(path);
  if (existing && !existing.isFile) return new Direct(Deno.openSync(path, { write: true }), compression);
  Deno.mkdirSync(dirname(path), { recursive: true });
  // Replacing a link would leave the file that it points to as it was.
  return new Staged(existing ? Deno.realPathSync(path) : path, tag, compression, existing, keep);
}

export function statIfExists(path: string): Deno.FileInfo | undefined {
  try {
    return Deno.statSync(path);
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return undefined;
    throw error;
  }
}

class Direct implements Destination {
  constructor(readonly file: Deno.FsFile | typeof Deno.stdout, readonly compression: Compression) {}

  async write(plain: Uint8Array): Promise<void> {
    if (plain.length === 0) return;
    const bytes = this.compression === "none"
      ? plain
      : (await import("../../formats/compression.ts")).compress(this.compression, plain);
    // A blocking write to a reader that has paused would keep signals from being handled.
    for (let at = 0; at < bytes.length;) at += await this.file.write(bytes.subarray(at));
  }

  rest(): void {}

  publish(): Promise<void> {
    return Promise.resolve(this.discard());
  }

  discard(): void {
    if (this.file !== Deno.stdout) this.file.close();
  }
}

/** Writes plain bytes to a hidden file beside the real one, and compresses, appends or renames them at the end. */
class Staged implements Destination {
  readonly #spool: string;
  #file?: Deno.FsFile;

  constructor(
    readonly path: string,
    tag: string,
    readonly compression: Compression,
    readonly existing: Deno.FileInfo | undefined,
    readonly keep: number | undefined,
  ) {
    this.#spool = join(dirname(path), `.${basename(path).slice(0, 48)}.${tag}.part`);
    this.#file = this.#create(this.#spool);
  }

  write(bytes: Uint8Array): Promise<void> {
    this.#file ??= Deno.openSync(this.#spool, { append: true });
    for (let at = 0; at < bytes.length;) at += this.#file.writeSync(bytes.subarray(at));
    return Promise.resolve();
  }

  rest(): void {
    this.#file?.close();
    this.#file = undefined;
  }

  async publish(): Promise<void> {
    this.rest();
    if (this.keep !== undefined && this.existing) {
      if (this.keep < this.existing.size) Deno.truncateSync(this.path, this.keep);
      await this.#copyTo(Deno.openSync(this.path, { append: true }));
    } else if (this.compression !== "none") {
      await this.#copyTo(this.#create(this.#packed));
      Deno.renameSync(this.#packed, this.path);
    } else Deno.renameSync(this.#spool, this.path);
    this.discard();
  }

  discard(): void {
    this.rest();
    for (const path of [this.#spool, this.#packed]) if (statIfExists(path)) Deno.removeSync(path);
  }

  get #packed(): string {
    return `${this.#spool}.packed`;
  }

  /** A private file must not become readable by being replaced. */
  #create(path: string): Deno.FsFile {
    const mode = this.existing?.mode ?? undefined;
    const file = Deno.openSync(path, { write: true, create: true, truncate: true, mode });
    if (mode !== undefined && Deno.build.os !== "windows") Deno.chmodSync(path, mode & 0o777);
    return file;
  }

  async #copyTo(target: Deno.FsFile): Promise<void> {
    let stream: ReadableStream<Uint8Array> = Deno.openSync(this.#spool).readable;
    if (this.compression !== "none") {
      stream = stream.pipeThrough((await import("../../formats/compression.ts")).compressor(this.compression));
    }
    await stream.pipeTo(target.writable);
  }
}
