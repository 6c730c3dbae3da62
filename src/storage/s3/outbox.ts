// An object can't grow. So a server writes each rolled file in its data folder, where checkpoints cover it as they do any
// local file, and the finished file waits there until the store has it. Its key is settled when it is begun, so sending
// it again after a crash makes the same object again.

import { dirname } from "pathe";
import type { InPlaceOptions } from "../../contracts/storage.ts";
import { rest, systemClock } from "../../util/clock.ts";
import { messageOf } from "../../util/errors.ts";
import { unlockAndClose } from "../../util/file_locks.ts";
import { displayPath, unlessMissing } from "../../util/paths.ts";
import { Semaphore } from "../../util/semaphore.ts";
import { writing } from "../errors.ts";
import { tryLock } from "../local/claims.ts";
import { statIfExists } from "../local/disk.ts";
import type { Handover } from "../local/in_place.ts";
import { checkWritable, escaped } from "./address.ts";
import type { S3Client } from "./client.ts";
import { S3Error } from "./errors.ts";
import { Upload } from "./upload.ts";
import { type Uploads, uploadsFor } from "./uploads.ts";

const FILES_AT_ONCE = 8;
/** In milliseconds: the first wait after a failure, which then doubles, and the longest. */
const FIRST_WAIT = 500, LONGEST_WAIT = 5000;
/** A server stops within 5 seconds, and has spent up to 3 of them on its events. */
const LAST_SENDING_TIME = 1500, ABORT_TIME = 400;
/** A file's name is its escaped path, cut into folders where that is longer than this. */
const LONGEST_NAME = 200;

const KEEPS_ADDRESS =
  "Each goes to the address in its name, also once the flow names another; rename it to send it elsewhere";

/** The rolled files of one flow that are on their way to the store. */
export class Outbox implements Handover {
  readonly #uploads: Uploads;
  readonly #open: string;
  readonly #ready: string;
  /** Ends the waits between tries. */
  readonly #closing = new AbortController();
  readonly #stopper = new AbortController();
  #sending?: Promise<void>;
  #hasNews = false;
  #trouble?: string;

  constructor(client: S3Client, readonly context: InPlaceOptions["context"]) {
    this.#uploads = uploadsFor(client, context);
    const folder = `${context.host.dataFolder ?? this.#uploads.parent}/outbox/flow-${escaped(context.plan.name)}`;
    [this.#open, this.#ready] = [`${folder}/open`, `${folder}/ready`];
  }

  /** Nodes that begin a file in the same millisecond must not give it the same key. */
  place(stem: string, extensions: string): { partial: string; complete: string } {
    const id = crypto.randomUUID(), path = `${stem}-${id.slice(0, 8)}${extensions}`;
    checkWritable(path);
    const name = escaped(path).match(new RegExp(`.{1,${LONGEST_NAME}}`, "g"))!.join("/");
    return { partial: `${this.#open}/${id}`, complete: `${this.#ready}/${name}` };
  }

  /** A kill between making a file and claiming it leaves it empty, and no recovery knows of it. */
  removeUnclaimed(): void {
    for (const { name } of entriesIn(this.#open)) {
      const path = `${this.#open}/${name}`, file = unlessMissing(() => Deno.openSync(path));
      if (file && tryLock(file) && file.statSync().size === 0) unlessMissing(() => Deno.removeSync(path));
      if (file) unlockAndClose(file);
    }
  }

  /** Sends what is ready in the background, and goes on trying while that fails. */
  send(): void {
    this.#hasNews = true;
    this.#sending ??= this.#keepSending();
  }

  async close(): Promise<void> {
    if (this.#closing.signal.aborted) return;
    const cancel = systemClock.at(Date.now() + LAST_SENDING_TIME, () => this.#stopper.abort());
    this.#closing.abort();
    await this.#sending;
    cancel();
    this.#stopper.abort();
    await this.#uploads.close(ABORT_TIME);
    const left = this.#waiting().length, folder = displayPath(this.#ready);
    const files = left === 1 ? "1 file waits" : `${left} files wait`;
    if (left === 0) return;
    this.context.log("warn", `${files} in ${folder}, to be uploaded when the flow is next served. ${KEEPS_ADDRESS}`);
  }

  async #keepSending(): Promise<void> {
    for (let wait = FIRST_WAIT; this.#hasNews && !this.#stopper.signal.aborted;) {
      this.#hasNews = false;
      const trouble = await this.#sendAll().then(() => undefined, messageOf);
      if (this.#stopper.signal.aborted) break;
      this.#report(trouble);
      if (trouble !== undefined && !this.#closing.signal.aborted) {
        await rest(systemClock, wait, this.#closing.signal);
        this.#hasNews = true;
      }
      wait = trouble === undefined ? FIRST_WAIT : Math.min(wait * 2, LONGEST_WAIT);
    }
    this.#sending = undefined;
  }

  #report(trouble: string | undefined): void {
    const { log } = this.context;
    if (trouble === undefined && this.#trouble !== undefined) log("info", "the store takes files again");
    if (trouble !== undefined && trouble !== this.#trouble) {
      log("warn", `${trouble}; files wait in ${displayPath(this.#ready)} until the store takes them. ${KEEPS_ADDRESS}`);
    }
    this.#trouble = trouble;
  }

  /** A file that the store refuses holds up no other. It throws the failure of the oldest that failed. */
  async #sendAll(): Promise<void> {
    const turns = new Semaphore(FILES_AT_ONCE), { signal } = this.#stopper;
    let isDown = false;
    await this.#uploads.sweep(signal);
    const results = await Promise.allSettled(
      this.#waiting().map((file) =>
        turns.run(async () => {
          if (isDown || signal.aborted) return;
          const path = decodeURIComponent(file.slice(this.#ready.length).replaceAll("/", ""));
          await writing(path, () => this.#upload(file, path)).catch((error) => {
            isDown ||= error instanceof S3Error && error.willPass;
            throw error;
          });
        })
      ),
    );
    for (const result of results) if (result.status === "rejected") throw result.reason;
  }

  /** The flow's other sinks, and other processes with this data folder, send from the same outbox. */
  async #upload(file: string, path: string): Promise<void> {
    const lock = unlessMissing(() => Deno.openSync(file));
    if (!lock) return;
    try {
      if (!tryLock(lock) || !statIfExists(file)) return;
      const { size } = lock.statSync(), task = { purpose: `write ${path}`, signal: this.#stopper.signal, tries: 3 };
      const upload = new Upload(this.#uploads, { path, file, length: size }, task);
      await upload.complete(size).catch((error) => upload.abort().then(() => Promise.reject(error)));
      Deno.removeSync(file);
      for (let folder = dirname(file); folder !== this.#ready && isEmpty(folder); folder = dirname(folder)) {
        Deno.removeSync(folder);
      }
    } finally {
      unlockAndClose(lock);
    }
  }

  /** The oldest first. */
  #waiting(): string[] {
    const files = filesIn(this.#ready).map((file) => ({ file, time: statIfExists(file)?.mtime?.getTime() ?? 0 }));
    return files.sort((a, b) => a.time - b.time).map(({ file }) => file);
  }
}

function entriesIn(folder: string): Deno.DirEntry[] {
  return unlessMissing(() => Array.from(Deno.readDirSync(folder))) ?? [];
}

/** What a file manager leaves there, such as `.DS_Store`, is no escaped path. */
function filesIn(folder: string, isTop = true): string[] {
  return entriesIn(folder).filter(({ name }) => !isTop || /^s3%3A/i.test(name))
    .flatMap(({ name, isDirectory }) => isDirectory ? filesIn(`${folder}/${name}`, false) : `${folder}/${name}`);
}

function isEmpty(folder: string): boolean {
  return entriesIn(folder).length === 0;
}
