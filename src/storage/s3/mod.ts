import type { Timers } from "../../contracts/capabilities.ts";
import type {
  FileEntry,
  FileInfo,
  FileStorage,
  FileTransaction,
  InPlaceOptions,
  TransactionOptions,
} from "../../contracts/storage.ts";
import { SoharaError } from "../../util/errors.ts";
import { reasonOf } from "../../util/paths.ts";
import { Download } from "../remote/download.ts";
import { RemoteInput } from "../remote/input.ts";
import { isFolder } from "./address.ts";
import { S3Client } from "./client.ts";
import { hasWildcard, search } from "./listing.ts";
import { lookUp } from "./objects.ts";
import { RangeReadAhead } from "./read_ahead.ts";
import type { Variables } from "./settings.ts";

/** Objects at `s3://bucket/key`, in the store that the `AWS_*` variables and the profile files name. */
export class S3Storage implements FileStorage {
  readonly #readAhead = new RangeReadAhead((path) => this.#download(path));
  #connecting?: Promise<S3Client>;

  constructor(readonly variables: () => Variables) {}

  async stat(path: string): Promise<FileInfo | undefined> {
    return isFolder(path) ? { kind: "folder", size: 0 } : (await this.#object(path))[0];
  }

  async list(pattern: string): Promise<string[]> {
    return hasWildcard(pattern) ? (await this.entries(pattern)).map(({ path }) => path) : [pattern];
  }

  async entries(pattern: string): Promise<FileEntry[]> {
    if (!hasWildcard(pattern)) return isFolder(pattern) ? [] : await this.#object(pattern);
    const found = await search(await this.#client(), pattern);
    this.#readAhead.expect(found.map(({ path }) => path));
    return found;
  }

  async open(path: string): Promise<RemoteInput> {
    if (isFolder(path)) throw new Error(`it is a folder; to read the files in it, write ${path.replace(/\/?$/, "/*")}`);
    return new RemoteInput(await this.#readAhead.open(path));
  }

  async move(file: Pick<FileEntry, "path" | "version">, to: string): Promise<boolean> {
    return await (await import("./move.ts")).moveObject(await this.#client(), file, to);
  }

  async stage(options: TransactionOptions): Promise<FileTransaction> {
    return new (await import("./staged.ts")).StagedObjects(options, await this.#client());
  }

  async appendInPlace(options: InPlaceOptions): Promise<FileTransaction & Timers> {
    return new (await import("./rolled.ts")).RolledObjects(options, await this.#client());
  }

  async #download(path: string): Promise<Download> {
    const client = await this.#client(), request = { purpose: `read ${path}`, method: "GET", path } as const;
    return await Download.open(path, ({ range }, signal) => client.open({ ...request, headers: { range }, signal }));
  }

  async #object(path: string): Promise<FileEntry[]> {
    this.#readAhead.expect([]);
    const object = await lookUp(await this.#client(), path, { purpose: `read ${path}` });
    if (!object) return [];
    const { headers: _, ...entry } = object;
    return [entry];
  }

  /** A server whose settings were wrong reads them again when its flow starts again. */
  #client(): Promise<S3Client> {
    return this.#connecting ??= S3Client.create(this.variables()).catch((cause) => {
      this.#connecting = undefined;
      throw new SoharaError(`can't use s3://: ${reasonOf(cause)}`, { cause });
    });
  }
}

export const s3Files: FileStorage = new S3Storage(() => Deno.env.toObject());
