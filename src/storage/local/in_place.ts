import { dirname } from "pathe";
import type { Timers } from "../../contracts/capabilities.ts";
import type { FileTransaction, FileWrite, InPlaceOptions } from "../../contracts/storage.ts";
import { messageOf, SoharaError } from "../../util/errors.ts";
import { unlockAndClose } from "../../util/file_locks.ts";
import { writeAll } from "../../util/file_bytes.ts";
import { displayPath } from "../../util/paths.ts";
import { writing } from "../errors.ts";
import { type Claim, Claims, identityOf, tryLock } from "./claims.ts";
import { Handles, statIfExists, syncEach, syncFile, syncFolder } from "./disk.ts";

interface OpenFile {
  /** Its length runs ahead of the stored one. */
  claim: Claim;
  /** When a `roll` by duration closes it. */
  closesAt?: number;
}

/** Takes the rolled files of a storage in which no file can grow. */
export interface Handover {
  /** For the file of this name: where on this machine it is written, and where it is put once it is complete. */
  place(stem: string, extensions: string): { partial: string; complete: string };
  /** A file has been completed. */
  send(): void;
}

/**
 * Appends to files where they stand, so readers see each write at once. The store holds each file's committed length
 * (see claims.ts), and recovery cuts off what lies beyond it.
 */
export class InPlaceTransaction implements FileTransaction, Timers {
  readonly #claims: Claims;
  readonly #handles = new Handles();
  /** By the path that was given to `begin`, the oldest first. */
  readonly #files = new Map<string, OpenFile>();
  /** Written since the last `persist`. */
  readonly #changed = new Set<Claim>();
  /** Of files that were closed since the last `persist`. The next checkpoint releases them. */
  #closed: Claim[] = [];
  #lock?: Deno.FsFile;
  #lastRollTime = 0;
  #isAborted = false;
  /** Rolled files get their footers and names in the background, one after another. */
  #completing: Promise<unknown> = Promise.resolve();

  constructor(readonly options: InPlaceOptions, readonly handover?: Handover) {
    this.#claims = new Claims(options);
  }

  async recover(): Promise<void> {
    const { folder, roll, isUnrecoverable } = this.options;
    if (isUnrecoverable) return;
    if (folder !== undefined && !roll) this.#lockFolder(folder);
    await this.#claims.recoverFlow();
  }

  async begin(path: string): Promise<FileWrite> {
    const { roll, context } = this.options, files = this.#files;
    const next = roll && this.#nextOfRoll(path);
    const closing = next && { path: next.complete, footer: roll.footer.toBase64(), spoolFormat: roll.spoolFormat };
    const claim = await this.#claim(next?.partial ?? path, closing);
    const closesAt = roll && "milliseconds" in roll.limit
      ? context.host.clock.now() + roll.limit.milliseconds
      : undefined;
    const file = { claim, closesAt };
    files.set(path, file);
    return {
      isContinuation: claim.length > 0,
      isLive: true,
      write: (bytes) => {
        writeAll(this.#handles.get(claim.path), bytes);
        claim.length += bytes.length;
        if (!this.options.isUnrecoverable) this.#changed.add(claim);
      },
      rolling: {
        identity: claim.identity,
        get isClosed() {
          return files.get(path) !== file;
        },
        closeIfDue: () => {
          if (files.get(path) === file && (this.#isDue(file) || !isUntouched(claim))) this.#closeFile(path);
        },
      },
    };
  }

  resume(): never {
    throw new Error("a file that is written in place has no position");
  }

  nextWake(): number | undefined {
    return this.#files.values().next().value?.closesAt;
  }

  wake(): void {
    for (const [path, file] of this.#files) if (this.#isDue(file)) this.#closeFile(path);
    // This asks for a checkpoint, which completes the files.
    this.options.context.store.withCommit({});
  }

  async persist(): Promise<null> {
    for (const [path, file] of this.#files) {
      // A file whose handle was evicted has lost its lock.
      if (this.#isDue(file) || (!this.options.roll && !this.#handles.has(path))) this.#closeFile(path);
    }
    const changed = Array.from(this.#changed, (claim) => ({ ...claim })), closed = this.#closed.splice(0);
    this.#changed.clear();
    await syncEach(changed.map(({ path }) => [path, () => statIfExists(path) && syncFile(path)]));
    if (changed.length + closed.length === 0) return null;
    this.options.context.store.withCommit({
      write: (transaction) => this.#claims.update(transaction, changed, closed.filter(({ closing }) => !closing)),
      committed: () => closed.forEach((claim) => claim.closing && this.#completeLater(claim)),
    });
    return null;
  }

  /** The records can be read already, and storing the checkpoint has made them count. */
  publish(): void {}

  publishSoFar(): void {}

  /** It is not known whether the last checkpoint was stored, so the claims stay for the next start to settle. */
  abort(): void {
    this.#isAborted = true;
  }

  /** Releases the claims and completes rolled files, just as the start after a crash would. */
  async close(): Promise<void> {
    await this.#completing;
    this.#handles.closeAll();
    if (this.#lock) unlockAndClose(this.#lock);
    this.#lock = undefined;
    if (this.#claims.count > 0 && !this.#isAborted) await this.#claims.recoverFlow();
  }

  /**
   * Two servers on one machine would fill a template with the same paths. The second must learn that now, and not in the
   * middle of a round whose calls would then be made again.
   */
  #lockFolder(outputs: string): void {
    const { folder } = this.options.context;
    if (folder === undefined) return;
    Deno.mkdirSync(folder, { recursive: true });
    this.#lock = Deno.openSync(`${folder}/lock`, { write: true, create: true });
    if (!tryLock(this.#lock)) throw new SoharaError(`another server is writing its files in ${displayPath(outputs)}`);
  }

  async #claim(path: string, closing: Claim["closing"]): Promise<Claim> {
    Deno.mkdirSync(dirname(path), { recursive: true });
    Deno.openSync(path, { append: true, create: true }).close();
    if (this.options.isUnrecoverable) return this.#claims.describe(path, closing);
    if (!tryLock(this.#handles.get(path))) {
      throw new SoharaError(
        `another sink is writing ${displayPath(path)}; give each its own file, or lead both into one sink`,
      );
    }
    await Promise.all([syncFolder(dirname(path)), this.#claims.recoverLocked(path)]);
    return await this.#claims.add(path, closing);
  }

  #closeFile(path: string): void {
    const { claim } = this.#files.get(path)!;
    this.#files.delete(path);
    if (!this.options.isUnrecoverable) this.#closed.push(claim);
    // Another node would take a rolled file for abandoned if its lock went before its last checkpoint.
    if (!claim.closing) this.#handles.close(claim.path);
  }

  #isDue({ claim, closesAt }: OpenFile): boolean {
    const { roll, context } = this.options;
    return !!roll && ("bytes" in roll.limit ? claim.length >= roll.limit.bytes : closesAt! <= context.host.clock.now());
  }

  /** `events.json.gz` gives `events-20270102T080000.123Z.json.gz`. The names sort by age, and none is used twice. */
  #nextOfRoll(path: string): ReturnType<Handover["place"]> {
    const { footer, spoolFormat } = this.options.roll!;
    const [, stem, extensions] = /^(.*\/.+?)((?:\.\w+)?(?:\.gz|\.zst)?)$/is.exec(path)!;
    while (true) {
      this.#lastRollTime = Math.max(this.#lastRollTime + 1, this.options.context.host.clock.now());
      const time = new Date(this.#lastRollTime).toISOString().replace(/[-:]/g, "");
      if (this.handover) return this.handover.place(`${stem}-${time}`, extensions);
      const complete = `${stem}-${time}${extensions}`, part = `${complete}.part`;
      if (statIfExists(complete) || statIfExists(part)) continue;
      return { complete, partial: footer.length > 0 || spoolFormat ? part : complete };
    }
  }

  /** If this fails, the claim stays and the file is completed when the flow next starts. */
  #completeLater({ path }: Claim): void {
    this.#handles.close(path);
    this.#completing = this.#completing.then(() => writing(path, () => this.#claims.recoverUnlocked(path)))
      .then(() => this.handover?.send())
      .catch((error) => this.options.context.log("warn", messageOf(error)));
  }
}

/** An operator may rename, delete or empty a file at any time, as `logrotate` does. */
function isUntouched({ path, identity, length }: Claim): boolean {
  const stat = statIfExists(path);
  return stat?.size === length && identityOf(stat) === identity;
}
