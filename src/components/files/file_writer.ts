import type { Batch } from "../../core/batch.ts";
import type { StepContext } from "../../core/context.ts";
import { SoharaError } from "../../core/errors.ts";
import { displayPath, reasonOf } from "../../core/paths.ts";
import type { Output, Report, SplitOperator } from "../../core/step.ts";
import { type Encoder, LF } from "../../formats/format.ts";
import type { TextFormat } from "../../formats/formats.ts";
import type { Compression, WriteOptions } from "../../formats/options.ts";
import type { Continuation } from "./appending.ts";
import { type Destination, openDestination } from "./destination.ts";
import type { PathTemplate } from "./path_template.ts";

export interface WriterSettings extends WriteOptions {
  format: TextFormat | "table";
  compression: Compression;
  append: boolean;
}

interface OpenOutput {
  destination: Destination;
  /** It has records, or a header from an earlier run. */
  hasBegun: boolean;
}

/** Encoded records by path. */
type Parcel = [path: string, bytes: Uint8Array][];

/** Well under the usual limit of 256 or 1,024 handles a process. */
const MAX_OPEN_FILES = 128;
/** A template over, say, an id would fill the disk with tiny files. */
const MAX_FILES = 100_000;

/** Writes one output, or one per value of a templated path. */
export class FileWriter implements SplitOperator<Parcel> {
  readonly #outputs = new Map<string, OpenOutput>();
  /** Those that hold a file handle, the least recently used first. */
  readonly #active = new Set<Destination>();
  readonly #encoder: Encoder;
  #hasEnded = false;

  constructor(
    readonly path: PathTemplate,
    readonly settings: WriterSettings,
    encoder: Encoder,
    readonly context: StepContext,
  ) {
    this.#encoder = encoder;
  }

  async open(): Promise<void> {
    if (this.path.fixed !== undefined) await this.#using(this.path.fixed, () => {});
  }

  prepare(batch: Batch, report: Report): Parcel {
    return Array.from(this.path.partition(batch, report), ([path, rows]) => [path, this.#encoder.encode(rows, report)]);
  }

  share(): unknown {
    return this.#encoder.share();
  }

  adopt(shared: unknown): void {
    this.#encoder.adopt(shared);
  }

  async accept(parcel: Parcel, out: Output): Promise<void> {
    for (const [path, bytes] of parcel) {
      if (bytes.length === 0) continue;
      const isRead = await this.#using(path, async (output) => {
        for (const part of output.hasBegun ? [bytes] : this.#encoder.begin(bytes)) await output.destination.write(part);
        output.hasBegun = true;
      });
      if (!isRead) out.satisfied();
    }
  }

  /** All that may run out of room is written before the first file of the flow is published. */
  async end(): Promise<void> {
    this.#hasEnded = true;
    for (const path of this.#outputs.keys()) {
      await this.#using(path, ({ destination, hasBegun }) => destination.write(this.#encoder.end(!hasBegun)));
    }
  }

  async finish(): Promise<void> {
    for (const path of this.#outputs.keys()) {
      await this.#using(path, ({ destination }) => destination.publish());
      this.#outputs.delete(path);
    }
  }

  /** The records that failed are what a user needs most after a failed run. */
  async abort(): Promise<void> {
    if (!this.context.handlesErrors) return;
    if (!this.#hasEnded) await this.end();
    await this.finish();
  }

  close(): void {
    for (const { destination } of this.#outputs.values()) destination.discard();
  }

  /** Gives false if the output is a pipe whose reader has left, as `head` does. */
  async #using(path: string, work: (output: OpenOutput) => void | Promise<void>): Promise<boolean> {
    try {
      const output = this.#outputs.get(path) ?? await this.#open(path);
      this.#active.delete(output.destination);
      this.#active.add(output.destination);
      if (this.#active.size > MAX_OPEN_FILES) {
        const [oldest] = this.#active;
        oldest.rest();
        this.#active.delete(oldest);
      }
      await work(output);
      return true;
    } catch (error) {
      if (error instanceof Deno.errors.BrokenPipe) return false;
      if (error instanceof SoharaError) throw error;
      throw new SoharaError(`can't write ${path === "-" ? "stdout" : displayPath(path)}: ${reasonOf(error)}`, {
        cause: error,
      });
    }
  }

  async #open(path: string): Promise<OpenOutput> {
    const { settings, context: { runId, step } } = this;
    if (this.#outputs.size >= MAX_FILES) {
      throw new SoharaError(
        `\`path\` has named more than the limit of ${MAX_FILES} files; split by a field with fewer values`,
      );
    }
    const continued = settings.append
      ? await (await import("./appending.ts")).continuationOf(path, settings.format, settings.compression, settings)
      : undefined;
    if (continued?.header) this.#follow(path, continued.header);
    const tag = `${runId}-${encodeURIComponent(step.id).slice(-24)}-${this.#outputs.size}`;
    const destination = openDestination(path, tag, settings.compression, continued?.keep);
    const output = { destination, hasBegun: continued?.hasBegun ?? false };
    this.#outputs.set(path, output);
    if (continued?.isOpen) await destination.write(Uint8Array.of(LF));
    return output;
  }

  /** Records that are appended must stand under the header that is there. */
  #follow(path: string, header: NonNullable<Continuation["header"]>): void {
    if (this.#encoder.share() === undefined) this.#encoder.adopt(header);
    if (JSON.stringify(this.#encoder.share()) !== JSON.stringify(header)) {
      throw new SoharaError(
        `can't append to ${displayPath(path)}, whose header is ${header.columns.join(header.delimiter)}; ` +
          "set `columns` and `delimiter` to match it, or write another file",
      );
    }
  }
}
