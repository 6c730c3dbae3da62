import { basename, dirname } from "pathe";
import { escapePath } from "tinyglobby";
import type { FileEntry, FileStorage } from "../../../contracts/storage.ts";
import { entriesOf } from "../../../storage/entries.ts";
import { isOpenForWriting } from "../../../storage/local/writers.ts";
import type { Clock } from "../../../util/clock.ts";
import { displayPath, schemeOf } from "../../../util/paths.ts";
import type { FileTriggerOptions } from "./trigger.ts";

/** What editors, browsers, FTP servers, Office, Spark and file managers call files that are unfinished or no data. */
const TEMPORARY_NAME =
  /(^|\/)(\.|~\$|_temporary\/|(_SUCCESS|Thumbs\.db|desktop\.ini)$)|(\.(te?mp|part|partial|filepart|crdownload|download|swp|lock|_COPYING_)|~)$/i;

/** The place that a trigger watches. */
export class Inbox {
  readonly isLocal: boolean;
  /** What the last listing had to leave out. */
  trouble?: string;
  /** The folder that all its files lie in, with a closing slash. */
  #base = "";
  /** By path, the version of a file that has yet to fire, and since when it has had that. */
  #unsettled = new Map<string, { version: string; since: number }>();

  constructor(readonly options: FileTriggerOptions, readonly storage: FileStorage, readonly clock: Clock) {
    this.isLocal = !schemeOf(options.path);
  }

  async list(): Promise<FileEntry[]> {
    const { done, failed } = this.options, missing: string[] = [];
    const entries = await entriesOf(this.storage, await this.#pattern(), (path) => missing.push(path));
    const apart = [done, failed].flatMap((folder) => folder === undefined ? [] : asFolder(folder));
    const isWanted = (path: string) =>
      !TEMPORARY_NAME.test(path.slice(this.#base.length)) && !apart.some((folder) => path.startsWith(folder));
    // The runtime lists such a name with a replacement character, and has no way to open or move the file.
    const garbled = missing.find((path) => path.includes("\ufffd") && isWanted(path));
    this.trouble = garbled && `can't read ${displayPath(garbled)}, as its name is not UTF-8; rename it`;
    return entries.filter(({ path }) => isWanted(path));
  }

  /** Those of the new files that nobody writes any more, the oldest first. An object is listed only once it is whole. */
  completeAmong(files: FileEntry[]): FileEntry[] {
    const now = this.clock.now(), before = this.#unsettled;
    this.#unsettled = new Map(files.map(({ path, version }) => {
      return [path, before.get(path)?.version === version ? before.get(path)! : { version, since: now }];
    }));
    const isSettled = ({ path }: FileEntry) =>
      now - this.#unsettled.get(path)!.since >= this.options.settle && !isOpenForWriting(path);
    return files.filter((file) => !this.isLocal || isSettled(file)).sort((a, b) => a.modifiedAt! - b.modifiedAt!);
  }

  /** The file keeps its place under the folder. If that is taken, the time is added to its name, so that none is lost. */
  async move(file: Pick<FileEntry, "path" | "version">, folder: string): Promise<string | undefined> {
    const isWithin = file.path.startsWith(this.#base);
    const wanted = asFolder(folder) + (isWithin ? file.path.slice(this.#base.length) : basename(file.path));
    let to = wanted;
    for (let time = this.clock.now(); await this.storage.stat(to); time++) {
      const stamp = new Date(time).toISOString().replace(/[-:]/g, "");
      to = wanted.replace(/(\.\w+(\.(gz|zst))?)?$/i, `-${stamp}$&`);
    }
    return await this.storage.move!(file, to) ? to : undefined;
  }

  /** A folder stands for the files in it, and a prefix, which knows no folders, for all that lies under it. */
  async #pattern(): Promise<string> {
    const { path } = this.options, wildcard = path.search(/[*?[{]/);
    const kind = this.isLocal || wildcard < 0 ? (await this.storage.stat(path))?.kind : undefined;
    if (kind === "file") this.#base = asFolder(this.isLocal ? dirname(path) : path.replace(/[^/]*$/, ""));
    else if (kind === "folder" || wildcard < 0) this.#base = asFolder(path);
    else this.#base = path.slice(0, path.lastIndexOf("/", wildcard) + 1);
    return this.#base === asFolder(path) ? escapePath(this.#base) + (this.isLocal ? "*" : "**") : path;
  }
}

function asFolder(path: string): string {
  return path.replace(/\/*$/, "/");
}
