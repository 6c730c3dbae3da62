// Works out what has become of the files that are followed, and which files are new. It goes only by what is on disk
// and by the stored progress, so a rotation while the flow was down is no special case.

import { dirname } from "pathe";
import { expandGlob } from "../../../util/glob.ts";
import { compare, EMPTY, type Fingerprint, fingerprintOf } from "./fingerprint.ts";
import {
  byAge,
  contentsOf,
  isCompressed,
  isRotatedName,
  type LogFile,
  logFileAt,
  logFilesAt,
  pathsIn,
  uncompressedName,
} from "./log_file.ts";
import type { NewFile } from "./progress.ts";
import type { Tailer } from "./tailer.ts";

/** A copy may be older than the last lines that were written beside it. */
const LONGEST_COPY = 600_000;

export interface Changes {
  moved: Tailer[];
  lost: Tailer[];
  /** In the order in which to read them. */
  found: NewFile[];
}

/** Brings each tailer's file up to date. */
export async function survey(patterns: string[], tailers: readonly Tailer[]): Promise<Changes> {
  const matched = new Map<string, LogFile>();
  for (const pattern of patterns) {
    for (const path of await expandGlob(pattern)) {
      const file = logFileAt(path);
      if (file) matched.set(path, file);
    }
  }
  return await new RotationSurvey(matched, tailers).run();
}

class RotationSurvey {
  readonly #changes: Changes = { moved: [], lost: [], found: [] };
  /** The identities of the files that have a tailer. */
  readonly #taken = new Set<string>();
  /** By name, the time of the last change that was known before this survey. */
  readonly #knownUntil = new Map<string, number>();
  /** The names under which a file may have come and gone unseen. */
  readonly #suspects = new Set<string>();

  constructor(readonly matched: ReadonlyMap<string, LogFile>, readonly tailers: readonly Tailer[]) {}

  async run(): Promise<Changes> {
    const displaced: Tailer[] = [];
    for (const tailer of this.tailers) {
      const { name, file: { modifiedAt } } = tailer.progress;
      this.#knownUntil.set(name, Math.max(this.#knownUntil.get(name) ?? 0, modifiedAt));
      if (!await this.#isInPlace(tailer)) displaced.push(tailer);
    }
    for (const tailer of displaced) await this.#relocate(tailer);
    const fresh = [...this.matched.values()].filter((file) => this.#isFree(file) && !isCompressed(file.path));
    await this.#addUnseen();
    const names = new Set([...this.matched.keys(), ...this.#knownUntil.keys()]);
    const liveOf = liveNamesAmong(names), nameOf = ({ path }: LogFile) => liveOf(path) ?? path;
    // A file's rotated forms are read before it, and otherwise files go by their names.
    const series = Map.groupBy(fresh, nameOf);
    for (const name of [...series.keys()].sort()) {
      const files = series.get(name)!.sort((a, b) => +(a.path === name) - +(b.path === name) || byAge(a, b));
      for (const file of files) await this.#add(name, file);
    }
    return this.#changes;
  }

  /** Files that were written and rotated since the last survey. While a name's file stays in place there are none. */
  async #addUnseen(): Promise<void> {
    const live = this.tailers.filter((tailer) => !tailer.isRotated).map(({ progress }) => progress.name);
    const names = new Set(this.#knownUntil.keys()).difference(new Set(live)).union(this.#suspects);
    const liveOf = liveNamesAmong(names);
    for (const folder of new Set(names.values().map((name) => dirname(name)))) {
      for (const file of logFilesAt(pathsIn(folder).filter(liveOf))) {
        const name = liveOf(file.path)!;
        if (file.modifiedAt > this.#knownUntil.get(name)!) await this.#add(name, file);
      }
    }
  }

  async #isInPlace(tailer: Tailer): Promise<boolean> {
    const { name, file: known, fingerprint, hasRecords } = tailer.progress;
    const file = tailer.isAway ? await tailer.heldFile() : this.matched.get(known.path) ?? logFileAt(known.path);
    if (file?.identity !== known.identity) return false;
    if (tailer.isBehind(file) && !tailer.isAway && !isCompressed(file.path)) {
      const likeness = await likenessOf(fingerprint, file);
      // A file that can't be opened is left to its tailer, which reports that.
      if (likeness === "other" || (likeness === "shorter" && !tailer.isRotated)) return false;
      // With nothing but a header, it looks the same after a truncation.
      if (!hasRecords && !tailer.isRotated) this.#suspects.add(name);
    }
    this.#take(tailer, file);
    return true;
  }

  async #relocate(tailer: Tailer): Promise<void> {
    this.#suspects.add(tailer.progress.name);
    // A file that is renamed while the folder is read is in the next listing.
    const held = await tailer.heldFile(), file = await this.#search(tailer) ?? await this.#search(tailer);
    if (!file && !held) return void this.#changes.lost.push(tailer);
    tailer.isAway = !file;
    this.#take(tailer, file ?? held!);
    const { progress } = tailer;
    if (file && this.matched.has(file.path) && !isRotatedName(file.path, progress.name)) progress.name = file.path;
    this.#changes.moved.push(tailer);
  }

  /** The file under another name, or else a copy of it. */
  async #search(
    { progress: { name, file: known, fingerprint, hasRecords, isDone } }: Tailer,
  ): Promise<LogFile | undefined> {
    const isSame = async (file: LogFile) => await likenessOf(fingerprint, file) === "same";
    for (const file of [...logFilesAt(pathsIn(dirname(known.path))), ...this.matched.values()]) {
      if (file.identity === known.identity && (isCompressed(file.path) || await isSame(file))) return file;
    }
    if (fingerprint.length === 0 || isDone) return undefined;
    const isNewerBy = (lead: number) => ({ modifiedAt }: LogFile) => modifiedAt >= known.modifiedAt - lead;
    const rotated = logFilesAt(pathsIn(dirname(name)).filter((path) => isRotatedName(path, name)))
      .filter((file) => this.#isFree(file));
    for (const file of rotated.filter(isNewerBy(hasRecords ? LONGEST_COPY : 0))) {
      if (await isSame(file)) return file;
    }
    if (!hasRecords) return undefined;
    // An editor or `rsync` replaces a file with a longer one.
    const replacement = logFileAt(known.path);
    if (replacement && this.#isFree(replacement) && await isSame(replacement)) return replacement;
    // What is written between a copy and the truncation is missing from the copy.
    for (const file of rotated.filter(isNewerBy(LONGEST_COPY)).reverse()) {
      if (await likenessOf(fingerprint, file) === "shorter") return file;
    }
  }

  async #add(name: string, file: LogFile): Promise<void> {
    if (!this.#isFree(file)) return;
    const own = isCompressed(file.path)
      ? EMPTY
      : await withContents(file, (contents) => fingerprintOf(contents, file.size));
    const found = { name, file, fingerprint: own ?? EMPTY };
    if (file.path !== name && await this.#isCopy(found)) return;
    this.#taken.add(file.identity);
    this.#changes.found.push(found);
  }

  /** `copytruncate` makes its copy while the lines are still in the live file, whose tailer will go on in the copy. */
  async #isCopy({ name, file, fingerprint }: NewFile): Promise<boolean> {
    if (file.size === 0) return true;
    const live = logFileAt(name);
    if (!live || fingerprint === EMPTY) return false;
    const tailer = this.tailers.find((tailer) => !tailer.isRotated && tailer.progress.file.identity === live.identity);
    if (tailer?.progress.hasRecords && !this.#changes.lost.includes(tailer)) {
      return await likenessOf(tailer.progress.fingerprint, file) !== "other";
    }
    return await likenessOf(fingerprint, live) === "same";
  }

  #take(tailer: Tailer, file: LogFile): void {
    tailer.update(file);
    this.#taken.add(file.identity);
  }

  #isFree({ identity }: LogFile): boolean {
    return !this.#taken.has(identity);
  }
}

/** Gives the name, among these, of which a path is a rotated form. It looks only at those with the same stem. */
function liveNamesAmong(names: ReadonlySet<string>): (path: string) => string | undefined {
  return (path) => {
    const extension = /\.[^./]*$/.exec(uncompressedName(path))?.[0] ?? "";
    for (const { index } of path.matchAll(/[._-](?=\d[^/]*$)/g)) {
      const stem = path.slice(0, index);
      const live = [stem, stem + extension].find((name) => names.has(name) && isRotatedName(path, name));
      if (live) return live;
    }
  };
}

function likenessOf(fingerprint: Fingerprint, file: LogFile) {
  return withContents(file, (contents) => compare(fingerprint, contents));
}

/** It gives nothing for a file that has gone, is damaged or may not be read. */
async function withContents<T>(
  file: LogFile,
  work: (contents: Awaited<ReturnType<typeof contentsOf>>) => Promise<T>,
): Promise<T | undefined> {
  try {
    using handle = Deno.openSync(file.path);
    return await work(await contentsOf(handle, file));
  } catch {
    return undefined;
  }
}
