import { unlessMissing } from "../../util/paths.ts";
import { unlockAndClose } from "../../util/file_locks.ts";
import { StoreUnavailableError } from "../../contracts/store.ts";
import { Mutex } from "../../util/mutex.ts";
import type { Session } from "../backend.ts";
import { FILES, OWNER_ONLY } from "./folder.ts";

// The operating system drops a file lock when its process ends, however it ends.

const LOCK_TIMEOUT = 30_000;

/** Lets one task of one process at a time use the database. */
export class FolderLock {
  readonly #folder: string;
  readonly #mutex = new Mutex();
  readonly #lock: Deno.FsFile;
  /** Held while waiting for the lock, so that a busy process can't take it back ahead of one that waits. */
  readonly #turnstile: Deno.FsFile;
  /** The lock file holds the stamp of the last writer's last write. This is the last one that this handle read. */
  readonly #stamp = new BigUint64Array(1);

  constructor(folder: string) {
    this.#folder = folder;
    this.#lock = Deno.openSync(`${folder}/${FILES.lock}`, { ...OWNER_ONLY, read: true });
    this.#turnstile = Deno.openSync(`${folder}/${FILES.turnstile}`, OWNER_ONLY);
  }

  hold<T>(task: () => Promise<T>): Promise<T> {
    return this.#mutex.run(async () => {
      const deadline = performance.now() + LOCK_TIMEOUT;
      await this.#take(this.#turnstile, deadline);
      await this.#take(this.#lock, deadline).finally(() => this.#turnstile.unlockSync());
      return await task().finally(() => this.#lock.unlockSync());
    });
  }

  /** Whether another handle may have written since this one last asked. Call it while holding the lock. */
  hasOtherWriter(): boolean {
    const [known] = this.#stamp;
    this.#lock.seekSync(0, Deno.SeekMode.Start);
    this.#lock.readSync(new Uint8Array(this.#stamp.buffer));
    return this.#stamp[0] !== known;
  }

  /** Tells the other handles that their caches are stale. Call it before a write, while holding the lock. */
  stamp(): void {
    crypto.getRandomValues(this.#stamp);
    this.#lock.seekSync(0, Deno.SeekMode.Start);
    this.#lock.writeSync(new Uint8Array(this.#stamp.buffer));
  }

  close(): void {
    this.#lock.close();
    this.#turnstile.close();
  }

  /** It polls because a blocking wait could not time out. */
  async #take(file: Deno.FsFile, deadline: number): Promise<void> {
    while (!file.tryLockSync(true)) {
      if (performance.now() > deadline) {
        throw new StoreUnavailableError(
          `another process has kept the store in ${this.#folder} locked for ${LOCK_TIMEOUT / 1000} seconds; ` +
            "if a Sohara command is suspended, resume it or end it",
        );
      }
      await new Promise((resolve) => setTimeout(resolve, 1));
    }
  }
}

/** A session is a locked file of its own. */
export function openSession(folder: string): Session {
  const id = crypto.randomUUID();
  Deno.mkdirSync(`${folder}/${FILES.sessions}`, { recursive: true, mode: 0o700 });
  const file = Deno.openSync(sessionPath(folder, id), OWNER_ONLY);
  file.lockSync(true);
  return {
    id,
    async end() {
      unlockAndClose(file);
      await removeSessionFile(folder, id);
    },
  };
}

export async function isSessionAlive(folder: string, id: string): Promise<boolean> {
  {
    // Shared, so that two processes that ask at once don't mistake each other for the holder.
    using file = unlessMissing(() => Deno.openSync(sessionPath(folder, id)));
    if (file && !file.tryLockSync(false)) return true;
  }
  await removeSessionFile(folder, id);
  return false;
}

/** An unlocked file that stays behind does no harm. */
function removeSessionFile(folder: string, id: string): Promise<void> {
  return Deno.remove(sessionPath(folder, id)).catch(() => {});
}

function sessionPath(folder: string, id: string): string {
  return `${folder}/${FILES.sessions}/${id}`;
}
