import type { Converter, FileStorage, FileTransaction, FileWrite, Pipe } from "../../contracts/storage.ts";
import type { FieldName } from "../../expr/field_name.ts";
import { decoded } from "../../formats/blocks/byte_input.ts";
import { LF } from "../../formats/format.ts";
import type { ExistingFile, FormatType, Writer } from "../../formats/format_type.ts";
import type { Compression } from "../../formats/options.ts";
import { chunksOf } from "../../storage/streams.ts";
import { SoharaError } from "../../util/errors.ts";
import { partsOf } from "../../util/file_bytes.ts";
import { displayPath } from "../../util/paths.ts";
import type { PathTemplate } from "./path_template.ts";

export interface OutputSettings {
  path: PathTemplate;
  /** The option `columns`, if it has a pattern. The writer then takes the fields that this picks, as they come. */
  patterns?: FieldName[];
  storage: FileStorage;
  format: FormatType;
  writer: Writer;
  /** Around the whole file. */
  compression: Compression;
  append: boolean;
}

/** What a checkpoint has of a file, as JSON. */
export interface SavedFile {
  hasBegun: boolean;
  /** The position of its write. A pipe has none. */
  staging?: unknown;
  /** 0.1.0 also stored the files that had got no record, with `false` here. */
  isUsed?: boolean;
}

/** Compresses what goes to one file or pipe: each write if that is live, and otherwise the whole when it is sealed. */
export class OutputFile {
  /** It has records, or a header from earlier. */
  hasBegun = false;

  constructor(
    readonly target: FileWrite,
    readonly compression: Compression,
    readonly checkLimit?: (bytes: Uint8Array) => void,
  ) {}

  async write(bytes: Uint8Array): Promise<void> {
    this.checkLimit?.(bytes);
    await this.target.write(this.target.isLive ? await compressed(bytes, this.compression) : bytes);
  }

  async seal(convert: Converter | undefined): Promise<void> {
    const { target, compression } = this;
    if (target.isLive || compression === "none") return await target.seal!(convert);
    const { compressor } = await import("../../formats/compression/mod.ts");
    await target.seal!((spool) =>
      ReadableStream.from<Uint8Array>((convert ?? partsOf)(spool)).pipeThrough(compressor(compression))
    );
  }
}

/** A whole gzip member or zstd frame, so that a file is readable after every write. */
export async function compressed(plain: Uint8Array, compression: Compression): Promise<Uint8Array> {
  if (compression === "none" || plain.length === 0) return plain;
  return (await import("../../formats/compression/mod.ts")).compress(compression, plain);
}

/** The files that a sink has open. It begins each when it is first asked for, behind what is there under `append`. */
export class OutputFiles {
  readonly byPath = new Map<string, OutputFile>();
  /** Records have been encoded, so the encoder can't adapt to a file any more. */
  hasEncoded = false;
  readonly #pipes: Pipe[] = [];
  /** The identities of compressed files that are known to end a line, as finding that out takes reading them. */
  readonly #endingInLine = new Set<string>();

  constructor(readonly settings: OutputSettings, public transaction: FileTransaction) {}

  get hasPipe(): boolean {
    return this.#pipes.length > 0;
  }

  get(path: string): OutputFile | Promise<OutputFile> {
    const file = this.byPath.get(path), rolling = file?.target.rolling;
    rolling?.closeIfDue();
    return file && !rolling?.isClosed ? file : this.#begin(path);
  }

  async resume(path: string, { hasBegun, staging, isUsed = true }: SavedFile): Promise<OutputFile | undefined> {
    if (!isUsed) return undefined;
    const target = staging ? await this.transaction.resume(staging) : this.#openPipe(path);
    return target && Object.assign(this.#add(path, target), { hasBegun });
  }

  dropClosed(): void {
    for (const [path, { target }] of this.byPath) if (target.rolling?.isClosed) this.byPath.delete(path);
  }

  async hasAbandonedPipe(): Promise<boolean> {
    return (await Promise.all(this.#pipes.map((pipe) => pipe.isAbandoned()))).includes(true);
  }

  closePipes(): void {
    for (const pipe of this.#pipes.splice(0)) pipe.close();
  }

  async #begin(path: string): Promise<OutputFile> {
    const pipe = this.#openPipe(path);
    if (pipe) return this.#add(path, pipe);
    const { storage, writer: { rewrite, prepareAppend }, compression, append } = this.settings;
    const target = await this.transaction.begin(path, append && !rewrite), file = this.#add(path, target);
    const name = displayPath(path);
    const existing = { name, open: async () => await decoded(await storage.open(path), name, compression) };
    // It will replace the file with a longer copy, or give it a header.
    if (append && (rewrite || prepareAppend && !target.isContinuation)) await target.requireUnchanged?.();
    if (target.isContinuation) await this.#continue(file, existing);
    else if (append && rewrite && !target.isLive && (await storage.stat(path))?.size) {
      for await (const bytes of rewrite(existing)) {
        await file.write(bytes);
        file.hasBegun = true;
      }
    }
    if (target.rolling && compression !== "none") this.#endingInLine.add(target.rolling.identity);
    return file;
  }

  /** Checks that records can follow the file's last line, and ends that line if it is open. */
  async #continue(file: OutputFile, existing: ExistingFile): Promise<void> {
    const { writer, path, compression } = this.settings, identity = file.target.rolling?.identity;
    if (compression === "none") await refuseUtf16(existing);
    file.hasBegun = await writer.prepareAppend?.(existing, !this.hasEncoded && path.fixed !== undefined) ?? true;
    if (identity !== undefined && this.#endingInLine.has(identity)) return;
    if ((await lastByteOf(existing) ?? LF) !== LF) await file.write(Uint8Array.of(LF));
  }

  #openPipe(path: string): Pipe | undefined {
    const { storage, format } = this.settings, pipe = storage.openPipe?.(path, !!format.assemble);
    if (pipe) this.#pipes.push(pipe);
    if (pipe?.isTerminal && format.assemble) {
      throw new SoharaError(
        `${format.title} is not for a terminal; name a file, as with -o out.${format.extensions[0]}`,
      );
    }
    return pipe;
  }

  #add(path: string, target: FileWrite): OutputFile {
    const { compression, writer } = this.settings, file = new OutputFile(target, compression, writer.limitChecker?.());
    this.byPath.set(path, file);
    return file;
  }
}

/** Records are written in UTF-8, which has neither of the bytes that the byte order mark of UTF-16 begins with. */
async function refuseUtf16({ name, open }: ExistingFile): Promise<void> {
  const input = await open(), first = new Uint8Array(1);
  await input.fill(first, 0, 0).finally(() => input.close());
  if (first[0] < 0xfe) return;
  throw new SoharaError(`can't append to ${name}, which is UTF-16; save it as UTF-8, or write another file`);
}

/** A compressed file can't seek, and is read through. */
async function lastByteOf({ open }: ExistingFile): Promise<number | undefined> {
  const input = await open();
  input.seek(input.size! - 1);
  let last;
  for await (const chunk of chunksOf(input)) last = chunk.at(-1) ?? last;
  return last;
}
