import type { TwoPhaseSink } from "../../contracts/sink.ts";
import { dirname } from "pathe";
import type { Batch } from "../../data/batch.ts";
import { SoharaError } from "../../util/errors.ts";
import { displayPath } from "../../util/paths.ts";
import type { Output as StepOutput, Report } from "../../contracts/output.ts";
import type { Value } from "../../data/value.ts";
import { CsvEncoder } from "../../formats/csv/encoder.ts";
import { LF } from "../../formats/format.ts";
import { Direct } from "./direct.ts";
import { followLinks, partsOf, statIfExists, syncFolder } from "./disk.ts";
import {
  type Destination,
  explained,
  FileWriter,
  type PartialResult,
  syncEach,
  type WriterSettings,
} from "./file_writer.ts";
import { SpoolFolder } from "./spool_folder.ts";
import { StagedFile, type Staging } from "./staged_file.ts";

/** What the step's state has for each path, as JSON. */
interface SavedOutput {
  hasBegun: boolean;
  isUsed: boolean;
  /** Absent for stdout, a pipe or a device. */
  staging?: Staging;
}

/** What `prepareCommit` gives, as JSON. */
interface Position {
  folder?: string;
  shared: unknown;
  /** An output that gets no record: a header, which the encoder learnt from batches that are not read again. */
  whenEmpty: string;
  hasEnded: boolean;
  isWidened?: boolean;
}

class Output implements Destination {
  /** Since the last commit. */
  isChanged = true;
  /** With a record, by this run or the one that it resumes. */
  isUsed = false;

  constructor(readonly file: StagedFile | Direct, public hasBegun: boolean) {}

  write(bytes: Uint8Array): void | Promise<void> {
    this.isChanged = this.isUsed = true;
    return this.file.write(bytes);
  }
}

/** A template over, say, an id would fill the disk with tiny files. */
const MAX_FILES = 100_000;
/** Beyond so many files, the records for new ones wait in memory. Making that many just to refuse would take long. */
const FEW_FILES = 1000, MOST_WAITING_BYTES = 64 * 2 ** 20, BYTES_PER_WAITING_PART = 256;

/** The file sink under `run`: files appear whole, when the run has succeeded. */
export class StagedWriter extends FileWriter implements TwoPhaseSink {
  readonly #outputs = new Map<string, Output>();
  /** Records for files that have not been begun. */
  readonly #waiting = new Map<string, Uint8Array[]>();
  #waitingBytes = 0;
  #folder?: SpoolFolder;
  #whenEmpty: Uint8Array = new Uint8Array();
  #isOpen = false;
  /** The spool folder has names that a power cut could lose. */
  #hasNewNames = false;
  #hasEnded = false;
  #isPublished = false;
  /** CSV has gained columns since its header was written, so the spools are written again at the end. */
  #isWidened = false;
  readonly #startedAt = Date.now();

  async recover(position: Value | undefined): Promise<void> {
    if (position !== undefined) await this.#restore(JSON.parse(position as string));
    const { fixed } = this.path;
    if (fixed !== undefined && !this.#hasEnded) await explained(fixed, () => this.destination(fixed));
    this.#isOpen = true;
  }

  /** It may run out of order, so new columns are only named here, and added in `accept`. */
  override prepare(batch: Batch, report: Report): PartialResult {
    const wider = this.encoder instanceof CsvEncoder ? this.encoder.widenedFor(batch) : undefined;
    if (!wider || this.settings.append || (this.path.fixed !== undefined && Direct.isFor(this.path.fixed))) {
      return super.prepare(batch, report);
    }
    return super.prepare(batch, report, wider).map(([path, bytes]) => [path, bytes, wider.share()!.columns]);
  }

  override accept(partial: PartialResult, out: StepOutput): Promise<void> {
    const placed = partial.map(([path, bytes, columns]): PartialResult[number] => {
      this.#isWidened ||= !!columns;
      return [path, columns ? (this.encoder as CsvEncoder).widen(columns, bytes) : bytes];
    });
    return super.accept(placed, out);
  }

  async prepareCommit(): Promise<Value> {
    await this.#writeWaiting();
    const changed = [...this.#outputs].filter(([, { isChanged }]) => isChanged);
    await syncEach(changed.map(([path, { file }]) => [path, () => file instanceof StagedFile && file.sync()]));
    for (const [path, output] of changed) {
      const { file, hasBegun, isUsed } = output;
      const staging = file instanceof StagedFile ? file.staging : undefined;
      this.context.state.set(path, JSON.stringify({ hasBegun, isUsed, staging } satisfies SavedOutput));
      output.isChanged = false;
    }
    const folder = this.#folder?.path;
    if (folder && this.#hasNewNames) await Promise.all([syncFolder(folder), syncFolder(dirname(folder))]);
    this.#hasNewNames = false;
    const position = {
      folder,
      shared: this.share(),
      whenEmpty: this.#ending(true).toBase64(),
      hasEnded: this.#hasEnded,
      isWidened: this.#isWidened,
    };
    return JSON.stringify(position satisfies Position);
  }

  /** All that may run out of room is written before the first file of the flow is published. */
  async end(): Promise<void> {
    await this.#writeWaiting();
    this.#hasEnded = this.#hasNewNames = true;
    for (const [path, output] of this.#wanted()) {
      await explained(path, async () => {
        await output.write(this.#ending(!output.hasBegun));
        if (output.file instanceof StagedFile) await Object.assign(output.file, { convert: this.#convert }).seal();
        else if (this.#isWidened) {
          throw new Error("it is no file, and later records had more fields; list all under `columns`");
        }
      });
    }
  }

  async commit(): Promise<void> {
    const files = this.#sealedFiles();
    for (const file of files) await explained(file.staging.target, () => file.publish());
    if (this.context.state.isDurable) {
      for (const folder of new Set(files.map(({ staging }) => dirname(staging.target)))) await syncFolder(folder);
    }
    this.#isPublished = true;
    // Once the run counts as finished, no resumed one would come to do this.
    this.#folder?.remove();
    if (this.path.fixed !== undefined || this.settings.append) return;
    const { staleFilesWarning } = await import("./stale_files.ts");
    const warning = await staleFilesWarning(this.path.template, new Set(this.#outputs.keys()), this.#startedAt);
    if (warning) this.context.log("warn", warning);
  }

  /** The records that failed are what a user needs most after a failed run. */
  async abort(): Promise<void> {
    if (!this.context.handlesErrors || this.#isPublished || !this.#isOpen) return;
    if (!this.#hasEnded) await this.end();
    if (!this.context.state.isDurable) return await this.commit();
    for (const file of this.#sealedFiles()) await explained(file.staging.target, () => file.publishCopy());
  }

  close(): void {
    for (const { file } of this.#outputs.values()) if (file instanceof Direct) file.close();
    if (this.#isPublished) return;
    if (this.context.state.isDurable) this.#folder?.release();
    else this.#folder?.remove();
  }

  protected override async write(path: string, bytes: Uint8Array): Promise<boolean> {
    if (this.#outputs.size < FEW_FILES || this.#outputs.has(path)) return await super.write(path, bytes);
    if (!this.#waiting.has(path) && this.#outputs.size + this.#waiting.size >= MAX_FILES) {
      const limit = MAX_FILES.toLocaleString("en");
      throw new SoharaError(`\`path\` names more than the limit of ${limit} files; split by a field with fewer values`);
    }
    this.#waiting.getOrInsert(path, []).push(bytes.slice());
    this.#waitingBytes += bytes.length + BYTES_PER_WAITING_PART;
    if (this.#waitingBytes > MOST_WAITING_BYTES) await this.#writeWaiting();
    return true;
  }

  async #writeWaiting(): Promise<void> {
    for (const [path, parts] of this.#waiting) {
      this.#waiting.delete(path);
      for (const bytes of parts) await super.write(path, bytes);
    }
    this.#waitingBytes = 0;
  }

  protected destination(path: string): Destination | Promise<Destination> {
    return this.#outputs.get(path) ?? this.#begin(path);
  }

  async #begin(path: string): Promise<Destination> {
    const direct = Direct.open(path, this.settings.compression);
    const output = direct ? new Output(direct, false) : await this.#stage(path);
    this.#outputs.set(path, output);
    return output;
  }

  async #stage(path: string): Promise<Output> {
    const { settings, context: { plan, step, folder: workFolder } } = this;
    const target = followLinks(path);
    const parent = this.path.fixed === undefined ? this.path.folder : dirname(target);
    if (!this.#folder) Deno.mkdirSync(parent, { recursive: true });
    if (settings.append && !this.#folder) {
      (await import("./cut_append.ts")).undoCutAppends(parent, (message) => this.context.log("warn", message));
    }
    this.#folder ??= SpoolFolder.claim(parent, workFolder ?? `${plan.name} ${step.id}`);
    this.#hasNewNames = true;
    // The end of a JSON array or a Parquet file has to be written again, so that is done to a copy.
    const staging = {
      number: this.#outputs.size,
      target,
      isAdded: settings.append && settings.format !== "json" && settings.format !== "parquet",
      length: 0,
    };
    const file = this.#fileOf(staging);
    file.create();
    if (!settings.append || !statIfExists(path)?.size) return new Output(file, false);

    if (settings.format === "parquet") {
      const { framesOf } = await import("./parquet_writer.ts");
      for await (const frame of framesOf(path, settings.compression)) file.write(frame);
      return new Output(file, false);
    }
    const { continueArray, existingHeader, lacksLineEnd } = await import("./appending.ts");
    if (settings.format === "json") {
      const { length, hasItems } = await continueArray(path, file.spool, settings.compression);
      staging.length = length;
      return new Output(file, hasItems);
    }
    const hasBegun = this.follow(path, await existingHeader(path, settings));
    if (await lacksLineEnd(path, settings.compression)) file.write(Uint8Array.of(LF));
    return new Output(file, hasBegun);
  }

  async #restore({ folder, shared, whenEmpty, hasEnded, isWidened = false }: Position): Promise<void> {
    this.#isWidened = isWidened;
    if (shared !== undefined) this.adopt(shared);
    this.#whenEmpty = Uint8Array.fromBase64(whenEmpty);
    this.#hasEnded = hasEnded;
    this.#folder = folder === undefined ? undefined : SpoolFolder.tryClaim(folder);
    if (folder && !this.#folder) throw new SoharaError(`can't resume: another process is using ${displayPath(folder)}`);
    for (const [path, json] of this.context.state.values) {
      const { hasBegun, isUsed, staging }: SavedOutput = JSON.parse(json as string);
      await explained(path, () => {
        const file = staging ? this.#fileOf(staging) : Direct.open(path, this.settings.compression);
        if (file instanceof StagedFile && (isUsed || !hasEnded)) file.restore();
        if (file) this.#outputs.set(path, Object.assign(new Output(file, hasBegun), { isUsed, isChanged: false }));
      });
    }
  }

  #fileOf(staging: Staging): StagedFile {
    return new StagedFile(
      this.#folder!,
      staging,
      this.settings.compression,
      this.context.state.isDurable,
      this.#convert,
    );
  }

  get #convert(): WriterSettings["convert"] {
    return this.#isWidened ? (spool) => (this.encoder as CsvEncoder).completed(partsOf(spool)) : this.settings.convert;
  }

  /** Records that run on leave alone the outputs that they don't reach. */
  #wanted(): [string, Output][] {
    return [...this.#outputs].filter(([, { isUsed }]) => isUsed || !this.context.host.isRedrive);
  }

  #sealedFiles(): StagedFile[] {
    return [...this.#outputs.values()].flatMap(({ file }) =>
      file instanceof StagedFile && file.staging.sealed ? [file] : []
    );
  }

  #ending(isEmpty: boolean): Uint8Array {
    const ending = this.encoder.end(isEmpty);
    return isEmpty && ending.length === 0 ? this.#whenEmpty : ending;
  }
}
