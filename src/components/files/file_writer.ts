import type { Batch } from "../../data/batch.ts";
import type { StepContext } from "../../contracts/context.ts";
import { SoharaError } from "../../util/errors.ts";
import { show } from "../../data/json_write.ts";
import { displayPath, reasonOf } from "../../util/paths.ts";
import type { Awaitable, SplitOperator } from "../../contracts/step.ts";
import type { Output, Report } from "../../contracts/output.ts";
import type { CsvEncoder, CsvHeader } from "../../formats/csv/encoder.ts";
import type { Encoder } from "../../formats/format.ts";
import type { TextFormat } from "../../formats/mod.ts";
import type { Compression, WriteOptions } from "../../formats/options.ts";
import type { PathTemplate } from "./path_template.ts";

export interface WriterSettings extends WriteOptions {
  format: TextFormat | "parquet" | "table";
  compression: Compression;
  append: boolean;
  roll?: { bytes: number } | { milliseconds: number };
  /** For a format that is not written as it goes: the file that a complete spool stands for. */
  convert?: (spool: string) => AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

/** Where the bytes for one path go. */
export interface Destination {
  /** It has records, or a header from earlier. */
  hasBegun: boolean;
  write(bytes: Uint8Array): Awaitable<void>;
}

/** Encoded records by path. `columns` are given where the records have more than the encoder had. */
export type PartialResult = [path: string, bytes: Uint8Array, columns?: readonly string[]][];

/** Encodes records for one output, or for one per value of a templated path. A subclass gets them to the disk. */
export abstract class FileWriter implements SplitOperator<PartialResult> {
  #hasRecords = false;

  constructor(
    readonly path: PathTemplate,
    readonly settings: WriterSettings,
    readonly encoder: Encoder,
    readonly context: StepContext,
  ) {}

  protected abstract destination(path: string): Awaitable<Destination>;

  prepare(batch: Batch, report: Report, encoder = this.encoder): PartialResult {
    return Array.from(this.path.partition(batch, report), ([path, rows]) => [path, encoder.encode(rows, report)]);
  }

  share(): unknown {
    return this.encoder.share();
  }

  adopt(shared: unknown): void {
    this.encoder.adopt(shared);
  }

  async accept(partial: PartialResult, out: Output): Promise<void> {
    this.#hasRecords = true;
    for (const [path, bytes] of partial) {
      if (bytes.length > 0 && !await this.write(path, bytes)) out.satisfied();
    }
  }

  /** Gives false if nobody reads the output any more. */
  protected write(path: string, bytes: Uint8Array): Awaitable<boolean> {
    return explained(path, async () => {
      const destination = await this.destination(path);
      for (const part of destination.hasBegun ? [bytes] : this.encoder.begin(bytes)) await destination.write(part);
      destination.hasBegun = true;
    });
  }

  /**
   * Records that are appended must stand under the header that is there. False means that the file has no text, as a
   * compressed one may in spite of its size, and so needs a header.
   */
  protected follow(path: string, header: CsvHeader | undefined): boolean {
    if (!header) return true;
    if (header.columns.length === 0) return false;
    const encoder = this.encoder as CsvEncoder, { columns, delimiter, marks = [] } = header;
    if (this.settings.header !== false) {
      if (encoder.share() === undefined) encoder.adopt({ columns, delimiter });
      const own = encoder.share()!;
      if (JSON.stringify([own.columns, own.delimiter]) !== JSON.stringify([columns, delimiter])) {
        throw new SoharaError(
          `can't append to ${displayPath(path)}, whose header is ${columns.join(delimiter)}; ` +
            "set `columns` and `delimiter` to match it, or write another file",
        );
      }
    }
    // A file of a template is opened only once its records have been encoded.
    if (!this.#hasRecords && this.path.fixed !== undefined) encoder.followMarks(marks);
    const odd = marks.findIndex((mark, index) => mark && mark !== (encoder.markOf(index) ?? "point"));
    if (odd >= 0) {
      throw new SoharaError(
        `can't append to ${displayPath(path)}, whose column ${show(columns[odd])} has a decimal ${marks[odd]}; ` +
          `set \`decimal: "${marks[odd] === "comma" ? "," : "."}"\`, or write another file`,
      );
    }
    return true;
  }
}

/** A disk takes little longer to sync this many files at once than one. */
const SYNCS_AT_ONCE = 32;

export async function syncEach(files: readonly (readonly [path: string, sync: () => unknown])[]): Promise<void> {
  for (let start = 0; start < files.length; start += SYNCS_AT_ONCE) {
    await Promise.all(files.slice(start, start + SYNCS_AT_ONCE).map(([path, sync]) => explained(path, sync)));
  }
}

/** Names the output in the work's errors. It gives false if that is a pipe whose reader has left, as `head` does. */
export async function explained(path: string, work: () => unknown): Promise<boolean> {
  try {
    await work();
    return true;
  } catch (cause) {
    if (cause instanceof Deno.errors.BrokenPipe) return false;
    if (cause instanceof SoharaError) throw cause;
    throw new SoharaError(`can't write ${path === "-" ? "stdout" : displayPath(path)}: ${reasonOf(cause)}`, { cause });
  }
}
