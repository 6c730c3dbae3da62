import { dirname } from "pathe";
import type { FileWrite } from "../../contracts/storage.ts";
import { writing } from "../errors.ts";
import { followLinks, statIfExists, syncFolder } from "./disk.ts";
import { SpoolFolder } from "./spool_folder.ts";
import type { StagedPosition } from "./spooled_file.ts";
import { SpoolingTransaction } from "./spooling.ts";
import { StagedFile } from "./staged_file.ts";

/** Writes files in a hidden folder beside their targets, and publishes each by a rename or an append. */
export class StagedTransaction extends SpoolingTransaction<StagedFile> {
  async begin(path: string, append: boolean): Promise<FileWrite> {
    const target = followLinks(path);
    if (!this.folder) {
      const { folder: parent = dirname(target), context: { plan, step, folder, log } } = this.options;
      Deno.mkdirSync(parent, { recursive: true });
      if (append) (await import("./append.ts")).undoCutAppends(parent, (message) => log("warn", message));
      this.folder = SpoolFolder.lock(parent, folder ?? `${plan.name} ${step.id}`);
    }
    const file = this.create({ target, isAdded: append });
    file.isContinuation = append && !!statIfExists(target)?.size;
    return file;
  }

  protected fileAt(position: StagedPosition): StagedFile {
    return new StagedFile(this.folder!, position, this);
  }

  protected async publishAll(files: StagedFile[]): Promise<void> {
    for (const file of files) await writing(file.position.target, () => file.publish());
    if (!this.isDurable) return;
    for (const folder of new Set(files.map(({ position }) => dirname(position.target)))) await syncFolder(folder);
  }
}
