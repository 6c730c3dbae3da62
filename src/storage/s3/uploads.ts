// A multipart upload that is neither completed nor aborted is hidden, and is paid for. So each is noted on this machine
// before it begins, in a folder that its process holds locked. Whoever next finds that folder unlocked aborts them.

import { resolve } from "pathe";
import type { TransactionOptions } from "../../contracts/storage.ts";
import { unlessAborted } from "../../util/abort.ts";
import { systemClock } from "../../util/clock.ts";
import { messageOf } from "../../util/errors.ts";
import { Semaphore } from "../../util/semaphore.ts";
import { statIfExists } from "../local/disk.ts";
import { SpoolFolder } from "../local/spool_folder.ts";
import { addressOf } from "./address.ts";
import type { S3Client, Task } from "./client.ts";
import { hasCode } from "./errors.ts";

/** It is stored as JSON. */
interface Note {
  /** Empty for AWS. */
  endpoint: string;
  path: string;
  startedAt: number;
  /** Missing while the store has not told it. */
  id?: string;
}

/** A spool folder with this file belongs to a checkpoint, and stays when its process has gone. */
export const KEPT = "kept";
const NOTE = /^upload-\d+$/;
/** In milliseconds: when, around its note, an upload whose id is unknown may have begun. */
const CLOCK_MARGIN = 5000, LONGEST_START = 300_000;
/** For how many milliseconds later runs try to abort an upload, and how long each waits for that. */
const NOTE_LIFETIME = 7 * 86_400_000, SWEEP_TIME = 10_000;

/** How many milliseconds a run that ends waits for the store to abort its uploads. */
const ABORT_TIME = 10_000;
const ABORTS_AT_ONCE = 16;

/** This user's folder for notes and spools that no data folder holds. Every run finds it by its name. */
export function temporaryFolder({ settings: { variables } }: S3Client): string {
  const uid = Deno.uid(),
    path = `${resolve(variables.TMPDIR ?? variables.TEMP ?? "/tmp")}/sohara-uploads-${uid ?? "own"}`;
  Deno.mkdirSync(path, { recursive: true, mode: 0o700 });
  const stat = Deno.lstatSync(path);
  if (uid === null || stat.isDirectory && stat.uid === uid && (stat.mode! & 0o077) === 0) return path;
  throw new Error(`others have rights to ${path}; remove it, or name another folder in TMPDIR`);
}

/** A flow with checkpoints has its notes in the data folder, which outlasts a restart of the machine or container. */
export function uploadsFor(client: S3Client, { folder, host, log }: TransactionOptions["context"]): Uploads {
  const parent = folder && host.dataFolder ? `${host.dataFolder}/uploads` : temporaryFolder(client);
  return new Uploads(client, parent, (message) => log("warn", message));
}

/** Begins and aborts the multipart uploads of one writer. */
export class Uploads {
  /** By their files. */
  readonly #notes = new Map<string, Note>();
  readonly #starting = new Set<Promise<unknown>>();
  readonly #stopper = new AbortController();
  readonly #endpoint: string;
  #folder?: SpoolFolder;
  #count = 0;

  constructor(readonly client: S3Client, readonly parent: string, readonly warn: (message: string) => void) {
    this.#endpoint = client.settings.endpoint?.href ?? "";
  }

  /** Clears away what killed processes have left: their uploads to this store, and their spools. */
  async sweep(stop?: AbortSignal): Promise<void> {
    const signal = AbortSignal.any([AbortSignal.timeout(SWEEP_TIME), ...stop ? [stop] : []]);
    for (const path of statIfExists(this.parent) ? SpoolFolder.allIn(this.parent) : []) {
      const folder = !statIfExists(`${path}/${KEPT}`) && SpoolFolder.tryLock(path);
      if (!folder) continue;
      let isDone = true;
      for (const { name } of Array.from(Deno.readDirSync(path)).filter(({ name }) => NOTE.test(name))) {
        const note = readNote(`${path}/${name}`);
        const isOver = !note ||
          note.endpoint === this.#endpoint && await this.#abort(note, signal).then(() => true, () => false);
        if (isOver || Date.now() > note.startedAt + NOTE_LIFETIME) Deno.removeSync(`${path}/${name}`);
        else isDone = false;
      }
      if (isDone) folder.remove();
      else folder.release();
    }
  }

  /** Gives the id of a new upload. The request outlasts the task's signal, since its reply is the way to abort it. */
  start(path: string, headers: Record<string, string>, task: Task): Promise<string> {
    task.signal?.throwIfAborted();
    const starting = this.#start(path, headers, { ...task, signal: this.#stopper.signal });
    this.#starting.add(starting);
    return unlessAborted(starting.finally(() => this.#starting.delete(starting)), [task.signal]);
  }

  /** The upload has been completed. */
  forget(id: string): void {
    for (const [file, note] of this.#notes) if (note.id === id) this.#remove(file);
  }

  /** If this fails, `close` tries again. */
  async abort(id: string, signal: AbortSignal | undefined): Promise<void> {
    const note = this.#notes.values().find((note) => note.id === id);
    if (note) await this.#abort(note, signal).then(() => this.forget(id), () => {});
  }

  /** Aborts all that are unfinished, for up to `patience` milliseconds. Their writers have been stopped. */
  async close(patience = ABORT_TIME): Promise<void> {
    const signal = AbortSignal.timeout(patience), turns = new Semaphore(ABORTS_AT_ONCE), failures: string[] = [];
    const cancel = systemClock.at(Date.now() + patience / 4, () => this.#stopper.abort());
    await Promise.allSettled(this.#starting);
    cancel();
    const folder = this.#folder;
    await Promise.all(
      Array.from(this.#notes, ([file, note]) =>
        turns.run(() => this.#abort(note, signal)).then(
          () => this.#remove(file),
          (error) =>
            failures.push(signal.aborted ? `can't abort the upload of ${note.path} in time` : messageOf(error)),
        )),
    );
    this.#folder = undefined;
    this.#notes.clear();
    if (failures.length === 0) return folder?.remove();
    folder?.release();
    this.warn(`${failures[0]}; the next run that writes to this store tries again`);
  }

  async #start(path: string, headers: Record<string, string>, task: Task): Promise<string> {
    const note = { endpoint: this.#endpoint, path, startedAt: Date.now() }, unknown = this.#add(note);
    let isInDoubt = false;
    try {
      const request = { ...task, method: "POST", path, query: { uploads: "" }, headers } as const;
      const { root } = await this.client.xml(
        { ...request, onDoubt: () => isInDoubt = true },
        "InitiateMultipartUploadResult",
      );
      const id = root.get("UploadId") ?? "";
      this.#add({ ...note, id });
      return id;
    } finally {
      if (!isInDoubt) this.#remove(unknown);
    }
  }

  #add(note: Note): string {
    this.#folder ??= SpoolFolder.lock(this.parent, crypto.randomUUID());
    const file = `${this.#folder.path}/upload-${this.#count++}`;
    Deno.writeTextFileSync(file, JSON.stringify(note));
    this.#notes.set(file, note);
    return file;
  }

  #remove(file: string): void {
    if (this.#notes.delete(file)) Deno.removeSync(file);
  }

  async #abort(note: Note, signal: AbortSignal | undefined): Promise<void> {
    const { path, id } = note, task = { purpose: `abort the upload of ${path}`, signal, tries: 3 };
    // Without the right to list uploads, nothing can be learned of one that may never have begun.
    const ids = id !== undefined ? [id] : await this.#startedAround(note, task).catch(ignoring("AccessDenied"));
    for (const uploadId of ids ?? []) {
      const request = { ...task, path, query: { uploadId } };
      try {
        // An upload whose id never arrived has no part. One that has belongs to someone else.
        const parts = id === undefined && await this.client.xml({ ...request, method: "GET" }, "ListPartsResult");
        if (!parts || parts.root.all("Part").length === 0) await this.client.fetch({ ...request, method: "DELETE" });
      } catch (error) {
        ignoring("NoSuchUpload")(error);
      }
    }
  }

  /** The uploads of the note's key that began at its time, by the store's clock, or whose time it does not tell. */
  async #startedAround({ path, startedAt }: Note, task: Task): Promise<string[]> {
    const { bucket, key } = addressOf(path);
    const listing = { ...task, method: "GET", path: `s3://${bucket}`, query: { uploads: "", prefix: key } } as const;
    const { response, root } = await this.client.xml(listing, "ListMultipartUploadsResult");
    const offset = Date.parse(response.headers.get("date") ?? "") - Date.now() || 0;
    return root.all("Upload").filter((upload) => {
      const delay = Date.parse(upload.get("Initiated") ?? "") - offset - startedAt;
      return upload.get("Key") === key && !(delay < -CLOCK_MARGIN || delay > LONGEST_START);
    }).map((upload) => upload.get("UploadId")!);
  }
}

/** Lets this error pass, and that of a bucket which has gone with its uploads. */
function ignoring(code: string): (error: unknown) => undefined {
  return (error) => {
    if (!hasCode(error, code, "NoSuchBucket")) throw error;
  };
}

/** A kill may have cut it short. */
function readNote(file: string): Note | undefined {
  try {
    return JSON.parse(Deno.readTextFileSync(file));
  } catch {
    return undefined;
  }
}
