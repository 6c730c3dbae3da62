import type { Download } from "../remote/download.ts";

const FILES_AHEAD = 8;
/** In milliseconds. A reader that comes later is slower than the store, and gets the object as it is then. */
const USABLE_FOR = 10_000;

const folderOf = (path: string) => path.slice(0, path.lastIndexOf("/"));

/**
 * Begins the next downloads of a listing while one is read, so that small objects don't cost a round trip each. A
 * download that has been opened holds its first bytes and no connection, so one that nobody takes is just dropped.
 */
export class RangeReadAhead {
  /** For each path of the last listing, the next one in its folder. A filter may skip other folders. */
  #next = new Map<string, string>();
  #begun = new Map<string, { download: Promise<Download | undefined>; time: number }>();

  constructor(readonly begin: (path: string) => Promise<Download>) {}

  /** These have just been listed, so what was fetched before may be out of date. */
  expect(paths: readonly string[]): void {
    const pairs = paths.slice(1).map((path, index) => [paths[index], path] as const);
    this.#next = new Map(pairs.filter(([path, next]) => folderOf(path) === folderOf(next)));
    this.#begun = new Map();
  }

  async open(path: string): Promise<Download> {
    const before = this.#begun, own = before.get(path);
    const coming = own && Date.now() < own.time + USABLE_FOR ? own.download : undefined;
    this.#begun = new Map();
    for (let next = this.#next.get(path); next && this.#begun.size < FILES_AHEAD; next = this.#next.get(next)) {
      // A failure shows when that object's turn comes, and it is asked for again.
      this.#begun.set(
        next,
        before.get(next) ?? { download: this.begin(next).catch(() => undefined), time: Date.now() },
      );
    }
    return await coming ?? await this.begin(path);
  }
}
