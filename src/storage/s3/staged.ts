import type { FileWrite, TransactionOptions } from "../../contracts/storage.ts";
import { unlessAborted } from "../../util/abort.ts";
import { SoharaError } from "../../util/errors.ts";
import { Semaphore } from "../../util/semaphore.ts";
import { writing } from "../errors.ts";
import { SpoolFolder } from "../local/spool_folder.ts";
import { SpoolingTransaction } from "../local/spooling.ts";
import { checkWritable } from "./address.ts";
import type { S3Client } from "./client.ts";
import { type ObjectPosition, type ObjectStaging, StagedObject } from "./staged_object.ts";
import { KEPT, type Uploads, uploadsFor } from "./uploads.ts";

const PUBLISHED_AT_ONCE = 16;

/** Spools objects on this machine, uploads them meanwhile, and publishes each with one request. */
export class StagedObjects extends SpoolingTransaction<StagedObject> implements ObjectStaging {
  readonly #stopper = new AbortController();
  /** It is not the step's, since a sink for failed records is still published after that has aborted. */
  readonly signal: AbortSignal = this.#stopper.signal;
  readonly isConverted: boolean;
  #uploads?: Uploads;
  #publishing?: Promise<unknown>;

  constructor(options: TransactionOptions, readonly client: S3Client) {
    super(options);
    this.isConverted = !!options.isConverted;
  }

  get uploads(): Uploads {
    return this.#uploads ??= uploadsFor(this.client, this.options.context);
  }

  override async recover(folder: string | undefined): Promise<void> {
    super.recover(folder);
    await this.uploads.sweep(this.options.context.signal);
  }

  async begin(path: string, append: boolean): Promise<FileWrite> {
    checkWritable(path);
    const { folder } = this.options.context;
    this.folder ??= SpoolFolder.lock(folder ?? this.uploads.parent, folder ?? crypto.randomUUID());
    const id = crypto.getRandomValues(new Uint8Array(8)).toHex();
    const object = this.create({ target: path, isAdded: append, id });
    await this.#unlessInterrupted(object.open(this.files.length === 1));
    return object;
  }

  override async persist(): Promise<string | undefined> {
    if (this.folder && !this.options.context.folder) Deno.writeTextFileSync(`${this.folder.path}/${KEPT}`, "");
    return await super.persist();
  }

  override async close(): Promise<void> {
    // An interrupt lets all the objects appear, once some have.
    await this.#publishing;
    this.#stopper.abort(new SoharaError("the run has ended"));
    await this.#uploads?.close();
    super.close();
  }

  protected fileAt(position: ObjectPosition): StagedObject {
    return new StagedObject(this.folder!, position, this);
  }

  protected async publishAll(objects: StagedObject[]): Promise<void> {
    const turns = new Semaphore(PUBLISHED_AT_ONCE), failures: unknown[] = [];
    const publish = async (object: StagedObject) => {
      if (failures.length > 0) return;
      await writing(object.position.target, () => object.publish()).catch((error) => failures.push(error));
    };
    await (this.#publishing = Promise.all(objects.map((object) => turns.run(() => publish(object)))));
    if (failures.length > 0) throw failures[0];
  }

  /** A run waits for its steps to open, so a store that hangs would hold up an interrupt. */
  #unlessInterrupted(work: Promise<void>): Promise<void> {
    const { signal } = this.options.context;
    return signal.aborted ? work : unlessAborted(work, [signal]);
  }
}
