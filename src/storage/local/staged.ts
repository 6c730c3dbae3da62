import { dirname } from "pathe";
import type { FileTransaction, FileWrite, TransactionOptions } from "../../contracts/storage.ts";
import { SoharaError } from "../../util/errors.ts";
import { displayPath } from "../../util/paths.ts";
import { writing } from "../errors.ts";
import { followLinks, statIfExists, syncEach, syncFolder } from "./disk.ts";
import { SpoolFolder } from "./spool_folder.ts";
import { StagedFile, type StagedPosition, type Staging } from "./staged_file.ts";

/** The sealed files of each run, by target. A run is known by its host, which its steps share. */
const targetsOfRuns = new WeakMap<object, Map<string, { step: string; isShared: boolean }>>();

/** Writes files in a hidden folder beside their targets, and publishes each by a rename or an append. */
export class StagedTransaction implements FileTransaction, Staging {
  isDurable = false;
  readonly #files: StagedFile[] = [];
  /** Its path is the transaction's position. */
  #folder?: SpoolFolder;
  #nextNumber = 0;

  constructor(readonly options: TransactionOptions) {}

  recover(folder: string | undefined): void {
    if (folder === undefined) return;
    this.isDurable = true;
    this.#folder = SpoolFolder.tryLock(folder);
    if (!this.#folder) throw new SoharaError(`can't resume: another process is using ${displayPath(folder)}`);
  }

  async begin(path: string, append: boolean): Promise<FileWrite> {
    const target = followLinks(path);
    if (!this.#folder) {
      const { folder: parent = dirname(target), context: { plan, step, folder, log } } = this.options;
      Deno.mkdirSync(parent, { recursive: true });
      if (append) (await import("./append.ts")).undoCutAppends(parent, (message) => log("warn", message));
      this.#folder = SpoolFolder.lock(parent, folder ?? `${plan.name} ${step.id}`);
    }
    const file = this.#add({ number: this.#nextNumber, target, isAdded: append, length: 0 });
    file.isContinuation = append && !!statIfExists(target)?.size;
    file.create();
    return file;
  }

  resume(position: StagedPosition): FileWrite {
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
    const changed = this.#files.filter(({ isChanged }) => isChanged);
    const hasNewNames = changed.some(({ hasNewName }) => hasNewName), folder = this.#folder?.path;
    await syncEach(changed.map((file) => [file.position.target, () => file.sync()]));
    if (folder && hasNewNames) await Promise.all([syncFolder(folder), syncFolder(dirname(folder))]);
    return folder;
  }

  async publish(): Promise<void> {
    const files = this.#sealed();
    for (const file of files) await writing(file.position.target, () => file.publish());
    if (this.isDurable) {
      for (const folder of new Set(files.map(({ position }) => dirname(position.target)))) await syncFolder(folder);
    }
    // Once the run counts as finished, no resumed run would remove the folder.
    this.#folder?.remove();
    this.#folder = undefined;
    this.#files.length = 0;
  }

  async publishSoFar(): Promise<void> {
    if (!this.isDurable) return await this.publish();
    for (const file of this.#sealed()) await writing(file.position.target, () => file.publishCopy());
  }

  abort(): void {
    this.close();
  }

  close(): void {
    const folder = this.#folder;
    this.#folder = undefined;
    if (this.isDurable) folder?.release();
    else folder?.remove();
  }

  #add(position: StagedPosition): StagedFile {
    const file = new StagedFile(this.#folder!, position, this);
    this.#nextNumber = Math.max(this.#nextNumber, position.number + 1);
    this.#files.push(file);
    return file;
  }

  #sealed(): StagedFile[] {
    return this.#files.filter(({ position }) => position.sealed);
  }
}
