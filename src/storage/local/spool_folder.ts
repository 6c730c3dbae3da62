import { Handles, statIfExists } from "./disk.ts";
import { unlockAndClose } from "../../util/file_locks.ts";

/**
 * A hidden folder beside a sink's outputs, where they are written before they appear. Its name follows from the sink,
 * so the next run takes over what a killed one left. A lock tells that from the folder of a run still going on.
 */
export class SpoolFolder {
  readonly handles: Handles = new Handles();

  private constructor(readonly path: string, private readonly lockFile: Deno.FsFile) {}

  /** The first folder of this sink that no process is using, emptied. */
  static lock(parent: string, sink: string): SpoolFolder {
    const hash = Array.from(sink).reduce((hash, letter) => Math.imul(hash, 31) + letter.codePointAt(0)! >>> 0, 0);
    for (let slot = 0;; slot++) {
      const folder = SpoolFolder.tryLock(`${parent}/.sohara-${hash.toString(36)}-${slot}.part`);
      if (!folder) continue;
      folder.#empty();
      return folder;
    }
  }

  /** The paths of all sinks' folders there. */
  static allIn(parent: string): string[] {
    return Array.from(Deno.readDirSync(parent), ({ name }) => name).filter((name) => /^\.sohara-.*\.part$/.test(name))
      .map((name) => `${parent}/${name}`);
  }

  /** Takes over this folder and its contents, unless a process is using it. */
  static tryLock(path: string): SpoolFolder | undefined {
    Deno.mkdirSync(path, { recursive: true });
    try {
      const lock = Deno.openSync(`${path}/lock`, { write: true, create: true });
      if (lock.tryLockSync(true) && statIfExists(`${path}/lock`)?.ino === lock.statSync().ino) {
        return new SpoolFolder(path, lock);
      }
      lock.close();
    } catch (error) {
      // Its last user was just removing it.
      if (!(error instanceof Deno.errors.NotFound)) throw error;
    }
  }

  /** Leaves the files for a resumed run. */
  release(): void {
    this.handles.closeAll();
    unlockAndClose(this.lockFile);
  }

  remove(): void {
    this.handles.closeAll();
    try {
      this.#empty();
      Deno.removeSync(`${this.path}/lock`);
    } finally {
      unlockAndClose(this.lockFile);
    }
    // That fails if another run has locked it by now, and then it is theirs to remove.
    try {
      Deno.removeSync(this.path);
    } catch {
      return;
    }
  }

  #empty(): void {
    for (const { name } of Deno.readDirSync(this.path)) if (name !== "lock") Deno.removeSync(`${this.path}/${name}`);
  }
}
