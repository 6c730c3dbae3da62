import { dirname } from "pathe";
import type { FileTransaction, FileWrite, TransactionOptions } from "../../contracts/storage.ts";
import { SoharaError } from "../../util/errors.ts";
import { displayPath } from "../../util/paths.ts";
import { writing } from "../errors.ts";
import { syncEach, syncFolder } from "./disk.ts";
import { SpoolFolder } from "./spool_folder.ts";
import type { SpooledFile, StagedPosition, Staging } from "./spooled_file.ts";

/** The sealed files of each run, by target. A run is known by its host, which its steps share. */
const targetsOfRuns = new WeakMap<object, Map<string, { step: string; isShared: boolean }>>();

/** Writes files to spools in one local folder, which is all that a checkpoint needs. A subclass publishes them. */
export abstract class SpoolingTransaction<File extends SpooledFile> implements FileTransaction, Staging {
  isDurable = false;
  protected readonly files: File[] = [];
  /** Its path is the transaction's position. `begin` makes it. */
  protected folder?: SpoolFolder;
  #nextNumber = 0;

  constructor(readonly options: TransactionOptions) {}

  abstract begin(path: string, append: boolean): Promise<FileWrite>;

  protected abstract fileAt(position: File["position"]): File;

  protected abstract publishAll(files: File[]): Promise<void>;

  recover(folder: string | undefined): void | Promise<void> {
    if (folder === undefined) return;
    this.isDurable = true;
    this.folder = SpoolFolder.tryLock(folder);
    if (!this.folder) throw new SoharaError(`can't resume: another process is using ${displayPath(folder)}`);
  }

  resume(position: File["position"]): File {
    const file = this.#add(position);
    file.restore();
    return file;
  }

  /** Templates and links can lead to one file, which the flow's checker can't see. Only plain appends may share it. */
  claim({ target, isAdded, requiredVersion }: StagedPosition): void {
    const { host, step } = this.options.context, targets = targetsOfRuns.getOrInsertComputed(host, () => new Map());
    const own = { step: step.id, isShared: isAdded && requiredVersion === undefined };
    const first = targets.getOrInsert(target, own);
    if (first === own || first.isShared && own.isShared) return;
    throw new Error(`step "${first.step}" writes it too; lead the records to one sink, or choose another path`);
  }

  async persist(): Promise<string | undefined> {
    this.isDurable = true;
    const changed = this.files.filter(({ isChanged }) => isChanged);
    const hasNewNames = changed.some(({ hasNewName }) => hasNewName), folder = this.folder?.path;
    await syncEach(changed.map((file) => [file.position.target, () => file.sync()]));
    if (folder && hasNewNames) await Promise.all([syncFolder(folder), syncFolder(dirname(folder))]);
    return folder;
  }

  async publish(): Promise<void> {
    await this.publishAll(this.#sealed());
    // Once the run counts as finished, no resumed run would remove the folder.
    this.folder?.remove();
    this.folder = undefined;
    this.files.length = 0;
  }

  async publishSoFar(): Promise<void> {
    if (!this.isDurable) return await this.publish();
    for (const file of this.#sealed()) await writing(file.position.target, () => file.publishCopy());
  }

  abort(): void | Promise<void> {
    return this.close();
  }

  close(): void | Promise<void> {
    const { folder } = this;
    this.folder = undefined;
    if (this.isDurable) folder?.release();
    else folder?.remove();
  }

  /** Begins a file with an empty spool. */
  protected create(position: Omit<File["position"], "number" | "length">): File {
    const file = this.#add({ number: this.#nextNumber, ...position, length: 0 } as File["position"]);
    file.create();
    return file;
  }

  #add(position: File["position"]): File {
    const file = this.fileAt(position);
    this.#nextNumber = Math.max(this.#nextNumber, position.number + 1);
    this.files.push(file);
    return file;
  }

  #sealed(): File[] {
    return this.files.filter(({ position }) => position.sealed);
  }
}
