import type { FileInfo, FileStorage } from "../../contracts/storage.ts";
import { SoharaError } from "../../util/errors.ts";
import { displayPath } from "../../util/paths.ts";
import { Download } from "../remote/download.ts";
import { RemoteInput } from "../remote/input.ts";
import { WebFile } from "./web_file.ts";

/** For how many milliseconds the download that `stat` began waits for an `open`. */
const KEPT_FOR = 10_000;

interface Opened {
  path: string;
  download: Download;
  info: FileInfo;
  timer: ReturnType<typeof setTimeout>;
}

/**
 * Files at `http://` and `https://` URLs, which can only be read. `stat` begins a download, and an `open` that follows
 * goes on with it, so a server that makes its file anew for each request is asked as seldom as can be.
 */
class WebStorage implements FileStorage {
  #opened?: Opened;

  async stat(path: string): Promise<FileInfo> {
    // Such a server may make its file anew for each request, and a second answer would tell nothing more.
    if (this.#opened?.path === path && this.#opened.info.kind === "pipe") return this.#opened.info;
    const file = new WebFile(path), download = await Download.open(displayPath(path), file.get);
    this.#take()?.download.close();
    const timer = setTimeout(() => this.#take()?.download.close(), KEPT_FOR);
    Deno.unrefTimer(timer);
    const { size = 0, modifiedAt, version, contentType } = download.extent, { servedName } = file;
    // Without a validator nothing says that a second reading gives the same bytes, which is the way of a pipe.
    const kind = download.hasValidator ? "file" : "pipe";
    this.#opened = { path, download, timer, info: { kind, size, modifiedAt, version, contentType, servedName } };
    return this.#opened.info;
  }

  /** A URL is never a pattern: `?` and `*` are the server's to interpret. */
  list(pattern: string): Promise<string[]> {
    return Promise.resolve([pattern]);
  }

  async open(path: string): Promise<RemoteInput> {
    const begun = this.#opened?.path === path ? this.#take()!.download : undefined;
    return new RemoteInput(begun ?? await Download.open(displayPath(path), new WebFile(path).get));
  }

  stage(): never {
    throw new SoharaError("a file can't be written to a web address; send the records with a sink of the type `http`");
  }

  #take(): Opened | undefined {
    const opened = this.#opened;
    clearTimeout(opened?.timer);
    this.#opened = undefined;
    return opened;
  }
}

export const webFiles: FileStorage = new WebStorage();
