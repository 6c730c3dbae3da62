import type { Converter } from "../../contracts/storage.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { displayPath, reasonOf } from "../../util/paths.ts";
import { statIfExists } from "../local/disk.ts";
import type { SpoolFolder } from "../local/spool_folder.ts";
import { SpooledFile, type StagedPosition, type Staging } from "../local/spooled_file.ts";
import { Retries } from "../remote/retries.ts";
import type { Task } from "./client.ts";
import { hasCode, isConflict } from "./errors.ts";
import { lookUp, type StoredObject, whileThereIs } from "./objects.ts";
import { Upload } from "./upload.ts";
import type { Uploads } from "./uploads.ts";

export interface ObjectPosition extends StagedPosition {
  /** Tells this write from all others. */
  id: string;
}

/** What a staged object needs of its transaction. */
export interface ObjectStaging extends Staging {
  readonly uploads: Uploads;
  readonly signal: AbortSignal;
  readonly isConverted: boolean;
}

/** An object that is added to lists its last writes here, so that one whose reply or process was lost is not made twice. */
const WRITES = "x-amz-meta-sohara-writes", WRITES_KEPT = 50;
/** How often others may change the object, or abort the upload, before this write gives up. */
const TRIES_TO_PUBLISH = 12;

/**
 * A spooled file that is uploaded as it grows. The spool holds all its bytes until it has been published, so an upload
 * is never part of a checkpoint, and one that is lost or outdated is simply made again.
 */
export class StagedObject extends SpooledFile<ObjectPosition> {
  readonly #task: Task;
  #upload?: Upload;
  /** The object at the target when it was last looked up, for a write that depends on that. */
  #current?: StoredObject;
  #hasLooked = false;

  constructor(folder: SpoolFolder, position: ObjectPosition, readonly staging: ObjectStaging) {
    super(folder, position, staging);
    this.#task = { purpose: `write ${position.target}`, signal: staging.signal };
  }

  /** With `isChecked`, the store is asked now whether it takes the object, and not only when the run has ended. */
  async open(isChecked: boolean): Promise<void> {
    if (this.position.isAdded) this.isContinuation = !!(await this.#look())?.size;
    if (isChecked) await this.#uploadOf(this.#expectedResult, 0).start();
  }

  async requireUnchanged(): Promise<void> {
    this.position.requiredVersion = versionOf(this.#hasLooked ? this.#current : await this.#look());
    // An upload gets its metadata as it starts, and a replacement has had none so far.
    if (!this.position.isAdded) await this.#discard();
  }

  override write(bytes: Uint8Array): void {
    try {
      super.write(bytes);
    } catch (cause) {
      const where = `its local copy in ${displayPath(this.folder.path)}`;
      throw new SoharaError(`can't ${this.#task.purpose}: ${reasonOf(cause)}, for ${where}`, { cause });
    }
    if (!this.staging.isConverted) this.#sendAhead(this.position.length);
  }

  async seal(convert?: Converter): Promise<void> {
    const { position } = this;
    // A CSV file that has gained columns is converted, which nobody knew while its spool was being sent.
    if (!!convert !== this.staging.isConverted) await this.#discard();
    await this.finish(convert, (length) => this.#sendAhead(length));
    if (this.wasSealedBefore) {
      if ((statIfExists(this.result)?.size ?? Infinity) < position.sealed!.size) throw this.gone();
      if (!statIfExists(this.result) && !await this.#look()) throw this.gone();
      return;
    }
    const { size } = Deno.statSync(this.result);
    await this.#retrying(async () => await (await this.#validUpload(size))?.send(size));
    this.transaction.claim(position);
    position.sealed = { size };
  }

  /** The result is gone once it has been published. */
  async publish(): Promise<void> {
    if (this.wasSealedBefore && !statIfExists(this.result)) return;
    await this.#complete();
    this.wasSealedBefore = true;
    Deno.removeSync(this.result);
  }

  async publishCopy(): Promise<void> {
    if (!this.#isConditional && statIfExists(this.result)) await this.#complete();
  }

  protected mode(): number {
    return 0o600;
  }

  /** What is written depends on what is there. */
  get #isConditional(): boolean {
    return this.position.isAdded || this.position.requiredVersion !== undefined;
  }

  get #expectedResult(): string {
    return this.staging.isConverted ? this.packed : this.spool;
  }

  async #complete(): Promise<void> {
    const { size } = this.position.sealed!;
    await this.#retrying(async () => {
      const upload = await this.#validUpload(size);
      await upload?.complete(size, this.#isConditional ? whileThereIs(this.#current) : {});
    });
    this.#upload = undefined;
  }

  #sendAhead(length: number): void {
    // A resumed write has not seen what it adds to.
    if (!this.#isConditional || this.#hasLooked) this.#uploadOf(this.result, length).sendAhead(length);
  }

  #uploadOf(file: string, length: number): Upload {
    if (this.#upload) return this.#upload;
    const { target: path, isAdded, id } = this.position, current = this.#current;
    const writes = [...writesOf(current), id].slice(-WRITES_KEPT).join(",");
    const headers = this.#isConditional ? { ...current?.headers, [WRITES]: writes } : undefined;
    const plan = { path, file, length, headers, base: isAdded ? current : undefined };
    return this.#upload = new Upload(this.staging.uploads, plan, this.#task);
  }

  /** An upload that suits the object as it is now, or `undefined` if that holds this write already. */
  async #validUpload(size: number): Promise<Upload | undefined> {
    if (this.#isConditional) {
      const before = this.#current?.version, current = await this.#look();
      if (current?.version !== before) await this.#discard();
      if (writesOf(current).includes(this.position.id)) return undefined;
      this.checkVersion(versionOf(current));
    }
    if (this.#upload?.fits(size) === false) await this.#discard();
    return this.#uploadOf(this.result, size);
  }

  #retrying(work: () => Promise<void>): Promise<void> {
    return new Retries(TRIES_TO_PUBLISH, this.staging.signal).run(() =>
      work().catch(async (error) => {
        if (!isConflict(error) && !hasCode(error, "NoSuchUpload")) throw error;
        await this.#discard();
        throw new RecordError(error.message, { class: "io" });
      })
    ).catch((error) => Promise.reject(error instanceof RecordError ? new SoharaError(error.message) : error));
  }

  async #look(): Promise<StoredObject | undefined> {
    this.#current = await lookUp(this.staging.uploads.client, this.position.target, this.#task);
    this.#hasLooked = true;
    return this.#current;
  }

  async #discard(): Promise<void> {
    const upload = this.#upload;
    this.#upload = undefined;
    await upload?.abort();
  }
}

function versionOf(object: StoredObject | undefined): string {
  return object?.size ? object.version : "";
}

function writesOf(object: StoredObject | undefined): string[] {
  return object?.headers[WRITES]?.split(",") ?? [];
}
