import type { StepContext } from "../../contracts/context.ts";
import type { Output, Report } from "../../contracts/output.ts";
import type { EndlessInput, TwoPhaseSink } from "../../contracts/sink.ts";
import type { Awaitable, SplitOperator } from "../../contracts/step.ts";
import type { FileTransaction } from "../../contracts/storage.ts";
import type { Batch } from "../../data/batch.ts";
import type { Value } from "../../data/value.ts";
import { listPicker, picked } from "../../expr/field_pattern.ts";
import type { Widening } from "../../formats/format_type.ts";
import { withoutEmptyStart } from "../../formats/rows/output_columns.ts";
import { writing } from "../../storage/errors.ts";
import { SoharaError } from "../../util/errors.ts";
import { type OutputFile, OutputFiles, type OutputSettings, type SavedFile } from "./output_files.ts";
import { WriteBuffer } from "./write_buffer.ts";

export interface SinkSettings extends OutputSettings {
  /** Given if late fields may add columns, which is not so when appending to a file with a header. */
  widening?: Widening;
  /** The most files that it may have at once. */
  maxFiles: number;
  /** A fixed path gets its file with its first record, and not at the start. */
  isLazy?: boolean;
  /** It shows what it has written even if the run fails. */
  outlivesFailure?: boolean;
  /** For a run's sink whose files can grow where they stand: the transaction that it changes to if the input has no end. */
  inPlace?(isResumable: boolean): Awaitable<FileTransaction>;
}

/** Encoded records by path. `columns` are given where the records have more than the encoder had. */
type EncodedRecords = [path: string, bytes: Uint8Array, columns?: readonly string[]][];

/** What `prepareCommit` gives, as JSON. The step's state has a `SavedFile` for each path. */
interface Position {
  /** The position of the transaction. The name is part of the stored form. */
  folder?: unknown;
  /** What the encoder has settled. */
  shared: unknown;
  /** What to write if no record comes, in base 64. A header is learned from batches that a resumed run won't read again. */
  whenEmpty: string;
  hasEnded: boolean;
  isWidened?: boolean;
}

/**
 * Encodes records for one file, or for one per value of a templated path. Its `FileTransaction` makes them durable in
 * `prepareCommit`, and publishes them in `commit`.
 */
export class FileSink implements SplitOperator<EncodedRecords>, TwoPhaseSink {
  readonly #files: OutputFiles;
  readonly #buffer: WriteBuffer;
  /** By path, the files that have been written since the last `prepareCommit`. */
  readonly #changed = new Map<string, OutputFile>();
  readonly #startedAt = Date.now();
  #whenEmpty: Uint8Array = new Uint8Array();
  #phase: "new" | "open" | "ended" = "new";
  /** Columns were added after a header was written, so the files are converted when they are sealed. */
  #isWidened = false;
  /** Set while it is yet to change to `inPlace`. */
  #endlessInput?: EndlessInput;
  #hasChangedToInPlace = false;
  #hasRecords = false;

  constructor(readonly settings: SinkSettings, transaction: FileTransaction, readonly context: StepContext) {
    this.#files = new OutputFiles(settings, transaction);
    this.#buffer = new WriteBuffer(this.#files.byPath, settings.maxFiles, (path, bytes) => this.#write(path, bytes));
  }

  get transaction(): FileTransaction {
    return this.#files.transaction;
  }

  /** It may run out of order, so new columns are only named here, and added in `accept`. */
  prepare(batch: Batch, report: Report): EncodedRecords {
    const { path, patterns, writer, widening, append } = this.settings;
    let written = patterns ? picked(batch, listPicker(patterns, batch, report)) : batch;
    if (append && writer.encoder.awaitsColumns) written = withoutEmptyStart(written, report);
    const wider = widening?.encoderFor(written), { encoder } = wider ?? writer;
    return Array.from(
      path.partition(written.size < batch.size ? batch.select(written.rows) : batch, report),
      ([path, { rows }]) => [path, encoder.encode(written.select(rows), report), wider?.columns],
    );
  }

  get threadsFrom(): number | undefined {
    return this.settings.writer.threadsFrom;
  }

  share(): unknown {
    return this.settings.writer.encoder.share();
  }

  adopt(shared: unknown): void {
    this.settings.writer.encoder.adopt(shared);
  }

  async accept(records: EncodedRecords, out: Output): Promise<void> {
    this.#files.hasEncoded = true;
    for (const [path, encoded, columns] of records) {
      this.#isWidened ||= !!columns;
      const bytes = columns ? this.settings.widening!.widen(columns, encoded) : encoded;
      this.#hasRecords ||= bytes.length > 0;
      if (bytes.length > 0 && !await this.#buffer.write(path, bytes)) out.satisfied();
    }
    if (this.#endlessInput) await this.#publishAndGoOn();
    // No checkpoint may ever come to do it.
    if (this.#hasChangedToInPlace) await this.#buffer.flush();
  }

  async expectNoEnd(input: EndlessInput): Promise<void> {
    if (!this.settings.inPlace && this.#phase === "new") await this.#warnOfNoEnd();
    if (!this.settings.inPlace || this.#hasChangedToInPlace) return;
    this.#endlessInput = input;
    await this.#publishAndGoOn();
  }

  /** All that may run out of room is written before the first file of the flow is published. */
  async end(): Promise<void> {
    await this.#buffer.flush();
    this.#phase = "ended";
    for (const [path, file] of this.#files.byPath) {
      if (file.target.rolling) continue;
      this.#changed.set(path, file);
      await writing(path, async () => {
        await file.write(this.#ending(!file.hasBegun));
        await this.#seal(file);
      });
    }
  }

  async recover(stored: Value | undefined): Promise<void> {
    const position = stored ? JSON.parse(stored as string) as Position : undefined;
    const { path: { fixed, folder }, isLazy } = this.settings;
    // 0.1.0 staged the files of a run that polls, and a run that is resumed from its checkpoint has to go on so.
    if (this.#endlessInput && !position) await this.#changeToInPlace();
    this.#endlessInput = undefined;
    await writing(fixed ?? folder, () => this.transaction.recover(position?.folder));
    if (position) await this.#resume(position);
    if (fixed !== undefined && !isLazy && !position?.hasEnded) await writing(fixed, () => this.#files.get(fixed));
    this.#phase = position?.hasEnded ? "ended" : "open";
  }

  async prepareCommit(): Promise<Value> {
    await this.#buffer.flush();
    const folder = await this.transaction.persist(), changed = [...this.#changed];
    this.#changed.clear();
    this.#files.dropClosed();
    if (folder === null) return null;
    const { format } = this.settings;
    if (format.assemble && this.#files.hasPipe) {
      throw new SoharaError(
        `a flow that can be resumed can't write ${format.title} to a pipe; name a file, as with -o out.${
          format.extensions[0]
        }`,
      );
    }
    for (const [path, { hasBegun, target }] of changed) {
      this.context.state.set(path, JSON.stringify({ hasBegun, staging: target.position } satisfies SavedFile));
    }
    const position: Position = {
      folder,
      shared: this.share(),
      whenEmpty: this.#ending(true).toBase64(),
      hasEnded: this.#phase === "ended",
      isWidened: this.#isWidened,
    };
    return JSON.stringify(position);
  }

  hasLostReader(): Promise<boolean> {
    return this.#files.hasAbandonedPipe();
  }

  async commit(): Promise<void> {
    await this.transaction.publish();
    const { path, append, storage } = this.settings;
    if (path.fixed !== undefined || append) return;
    const { staleFilesWarning } = await import("./stale_files.ts");
    const warning = await staleFilesWarning(storage, path.template, this.#files.byPath, this.#startedAt);
    if (warning) this.context.log("warn", warning);
  }

  async abort(): Promise<void> {
    // Closing then leaves its files as the last checkpoint has them, so that others may append before the next run.
    if (this.#hasChangedToInPlace) {
      if (this.#hasRecords) {
        this.context.log("info", "the input showed no end, so the records so far have been appended");
      }
      return;
    }
    try {
      if (!this.settings.outlivesFailure || this.#phase === "new") return;
      if (this.#phase === "open") await this.end();
      await this.transaction.publishSoFar();
    } finally {
      await this.transaction.abort();
    }
  }

  async close(): Promise<void> {
    this.#files.closePipes();
    await this.transaction.close();
  }

  async #warnOfNoEnd(): Promise<void> {
    const { path: { fixed }, storage, append, outlivesFailure } = this.settings, { plan, log } = this.context;
    if (outlivesFailure || plan.steps.some(({ type }) => type === "limit")) return;
    if (fixed !== undefined && storage.openPipe && (await storage.stat(fixed))?.kind === "pipe") return;
    const fix = append ? "use `sohara serve` with `roll`" : "set `append: true`, or use `sohara serve`";
    log("warn", `its output appears when the run ends, and this run never does; ${fix}`);
  }

  /** A sink that gets its first record only at the end, as one behind a `sort` does, still publishes all or nothing. */
  async #publishAndGoOn(): Promise<void> {
    const files = this.#files;
    if (this.#phase !== "open" || !this.#hasRecords || files.hasPipe || this.#endlessInput!.hasEnded()) return;
    await this.end();
    await this.transaction.publish();
    await this.#changeToInPlace();
    await this.recover(undefined);
  }

  async #changeToInPlace(): Promise<void> {
    await this.transaction.close();
    this.#files.transaction = await this.settings.inPlace!(this.#endlessInput!.isResumable);
    this.#files.byPath.clear();
    this.#changed.clear();
    [this.#endlessInput, this.#hasChangedToInPlace] = [undefined, true];
  }

  /** Gives false if nobody reads the output any more. */
  #write(path: string, bytes: Uint8Array): Promise<boolean> {
    return writing(path, async () => {
      const file = await this.#files.get(path);
      this.#changed.set(path, file);
      for (const part of file.hasBegun ? [bytes] : this.settings.writer.encoder.begin(bytes)) await file.write(part);
      file.hasBegun = true;
    });
  }

  async #resume({ shared, whenEmpty, hasEnded, isWidened = false }: Position): Promise<void> {
    this.#isWidened = isWidened;
    this.#whenEmpty = Uint8Array.fromBase64(whenEmpty);
    if (shared !== undefined) this.adopt(shared);
    for (const [path, json] of this.context.state.values) {
      await writing(path, async () => {
        const saved: SavedFile = JSON.parse(json as string), file = await this.#files.resume(path, saved);
        if (file && saved.staging && hasEnded) await this.#seal(file);
      });
    }
  }

  async #seal(file: OutputFile): Promise<void> {
    const { format: { assemble }, widening } = this.settings;
    if (this.#isWidened && file.target.isLive) {
      throw new Error("it is no file, and later records had more fields; list all under `columns`");
    }
    const { threads } = this.context.host;
    await file.seal(this.#isWidened ? widening!.complete : assemble && ((spool) => assemble(spool, threads)));
  }

  #ending(isEmpty: boolean): Uint8Array {
    const ending = this.settings.writer.encoder.end(isEmpty);
    return isEmpty && ending.length === 0 ? this.#whenEmpty : ending;
  }
}
