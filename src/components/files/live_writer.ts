import type { Timers } from "../../contracts/capabilities.ts";
import type { TwoPhaseSink } from "../../contracts/sink.ts";
import { basename, dirname } from "pathe";
import { toBytes } from "../../data/codec.ts";
import { messageOf, SoharaError } from "../../util/errors.ts";
import { displayPath } from "../../util/paths.ts";
import type { Value } from "../../data/value.ts";
import { LF } from "../../formats/format.ts";
import { writeAll } from "../../formats/file_bytes.ts";
import { existingHeader, lacksLineEnd } from "./appending.ts";
import {
  type Claim,
  flowOf,
  identityOf,
  keyOf,
  recoverFile,
  recoverFlow,
  recoverUnlocked,
  tryLock,
  writeClaims,
} from "./claims.ts";
import { compressed, Direct } from "./direct.ts";
import { Handles, statIfExists, syncFile, syncFolder } from "./disk.ts";
import { type Destination, explained, FileWriter, syncEach } from "./file_writer.ts";

interface LiveFile extends Destination {
  /** Its length runs ahead of the stored one. */
  claim: Claim;
  /** When a `roll` by duration closes it. */
  closesAt?: number;
}

/** The file sink under `serve`: it appends at once, and a commit makes that count. See `Claim`. */
export class LiveWriter extends FileWriter implements TwoPhaseSink, Timers {
  readonly #id = crypto.randomUUID();
  readonly #handles = new Handles();
  /** By the path that the records name. */
  readonly #files = new Map<string, LiveFile>();
  readonly #directs = new Map<string, Destination & { direct: Direct }>();
  /** The identities of compressed files that are known to end a line, as finding that out takes reading them. */
  readonly #endingLines = new Set<string>();
  /** Written since the last commit. */
  readonly #changed = new Set<Claim>();
  /** To be given up with the next commit. */
  #leaving: Claim[] = [];
  #lock?: Deno.FsFile;
  #claimCount = 0;
  #lastRollTime = 0;
  #hasFailed = false;
  /** The files of a `roll` that are being closed. */
  #closing: Promise<unknown> = Promise.resolve();

  async recover(): Promise<void> {
    const { fixed } = this.path;
    if (fixed === undefined && !this.settings.roll) this.#lockAll();
    await explained(fixed ?? this.path.folder, () => recoverFlow(this.context));
    if (fixed !== undefined && !this.settings.roll) await explained(fixed, () => this.destination(fixed));
  }

  nextWake(): number | undefined {
    // Files are opened in the order in which they are due.
    return this.#files.values().next().value?.closesAt;
  }

  /** The commit that this asks for closes the files. */
  wake(): void {
    for (const [path, file] of this.#files) if (this.#isDue(file)) this.#leave(path);
    this.context.store.withCommit({});
  }

  async prepareCommit(): Promise<Value> {
    for (const [path, file] of this.#files) {
      if (this.#isDue(file) || (!this.settings.roll && !this.#handles.has(path))) this.#leave(path);
    }
    const changed = Array.from(this.#changed, (claim) => ({ ...claim })), leaving = this.#leaving.splice(0);
    this.#changed.clear();
    await syncEach(changed.map(({ path }) => [path, () => statIfExists(path) && syncFile(path)]));
    if (changed.length + leaving.length === 0) return null;
    this.context.store.withCommit({
      async write(transaction) {
        await writeClaims(transaction, changed);
        for (const claim of leaving) if (!claim.closing) transaction.write(keyOf(claim), null);
      },
      committed: () => leaving.forEach((claim) => claim.closing && this.#closeLater(claim)),
    });
    return null;
  }

  commit(): void {}

  /** After a failure it is not known whether the last commit took effect, so the claims stay for the next start. */
  abort(): void {
    this.#hasFailed = true;
  }

  /** Gives up the claims and closes a `roll`'s files, just as the start after a crash would. */
  async close(): Promise<void> {
    await this.#closing;
    this.#handles.closeAll();
    this.#lock?.close();
    this.#lock = undefined;
    for (const { direct } of this.#directs.values()) direct.close();
    if (this.#claimCount > 0 && !this.#hasFailed) await recoverFlow(this.context);
  }

  protected async destination(path: string): Promise<Destination> {
    const known = this.#files.get(path);
    if (known && !this.#isDue(known) && isUntouched(known.claim)) return known;
    if (known) this.#leave(path);
    const direct = this.#directs.has(path) ? undefined : Direct.open(path, this.settings.compression);
    if (direct) this.#directs.set(path, { direct, hasBegun: false, write: (bytes) => direct.write(bytes) });
    return this.#directs.get(path) ?? await this.#begin(path);
  }

  /**
   * Two servers on one machine would fill a template with the same paths. The second must learn that now, and not in the
   * middle of a round whose calls would then be made again.
   */
  #lockAll(): void {
    const { folder } = this.context;
    if (folder === undefined) return;
    Deno.mkdirSync(folder, { recursive: true });
    this.#lock = Deno.openSync(`${folder}/lock`, { write: true, create: true });
    if (!tryLock(this.#lock)) {
      throw new SoharaError(`another server is writing its files in ${displayPath(this.path.folder)}`);
    }
  }

  async #begin(path: string): Promise<LiveFile> {
    const { roll, compression, format } = this.settings, isParquet = format === "parquet";
    const closing = roll &&
      {
        path: this.#nextOfRoll(path),
        footer: (await compressed(this.encoder.end(false), compression)).toBase64(),
        isParquet,
      };
    const claim = await this.#claim(
      !closing ? path : closing.footer || isParquet ? `${closing.path}.part` : closing.path,
      closing,
    );
    const file: LiveFile = {
      claim,
      hasBegun: claim.length > 0,
      closesAt: roll && "milliseconds" in roll ? this.context.host.clock.now() + roll.milliseconds : undefined,
      write: async (plain) => {
        const bytes = await compressed(plain, compression);
        writeAll(this.#handles.get(claim.path), bytes);
        claim.length += bytes.length;
        this.#changed.add(claim);
      },
    };
    this.#files.set(path, file);
    if (file.hasBegun) {
      file.hasBegun = this.follow(path, await existingHeader(path, this.settings));
      if (!this.#endingLines.has(claim.identity) && await lacksLineEnd(path, compression)) {
        await file.write(Uint8Array.of(LF));
      }
    }
    if (compression !== "none" && !roll) this.#endingLines.add(claim.identity);
    return file;
  }

  async #claim(path: string, closing: Claim["closing"]): Promise<Claim> {
    const { context } = this;
    Deno.mkdirSync(dirname(path), { recursive: true });
    Deno.openSync(path, { append: true, create: true }).close();
    if (!tryLock(this.#handles.get(path))) {
      throw new SoharaError(
        `another sink is writing ${displayPath(path)}; give each its own file, or lead both into one sink`,
      );
    }
    await Promise.all([syncFolder(dirname(path)), recoverFile(context, path, ({ id }) => id.startsWith(this.#id))]);
    const stat = Deno.statSync(path), id = `${this.#id}-${this.#claimCount++}`;
    const claim = {
      path,
      id,
      flow: flowOf(context),
      host: Deno.hostname(),
      identity: identityOf(stat),
      length: stat.size,
      closing,
    };
    await (await context.store.open()).commit({ writes: [{ key: keyOf(claim), value: toBytes(claim) }] });
    return claim;
  }

  #leave(path: string): void {
    const { claim } = this.#files.get(path)!;
    this.#files.delete(path);
    this.#leaving.push(claim);
    // Another node would take one of a `roll`'s files for abandoned if its lock went before its last commit.
    if (!claim.closing) this.#handles.close(claim.path);
  }

  #isDue({ claim, closesAt }: LiveFile): boolean {
    const { roll } = this.settings;
    return !!roll && ("bytes" in roll ? claim.length >= roll.bytes : closesAt! <= this.context.host.clock.now());
  }

  /** `events.json.gz` gives `events-20270102T080000.123Z.json.gz`. The names sort by age, and none is used twice. */
  #nextOfRoll(path: string): string {
    const [, stem, extensions] = /^(.+?)((?:\.\w+)?(?:\.gz|\.zst)?)$/is.exec(basename(path))!;
    while (true) {
      this.#lastRollTime = Math.max(this.#lastRollTime + 1, this.context.host.clock.now());
      const time = new Date(this.#lastRollTime).toISOString().replace(/[-:]/g, "");
      const next = `${dirname(path)}/${stem}-${time}${extensions}`;
      if (!statIfExists(next) && !statIfExists(`${next}.part`)) return next;
    }
  }

  /** If this fails, the claim stays and the file is closed when the flow next starts. */
  #closeLater({ path }: Claim): void {
    this.#handles.close(path);
    this.#closing = this.#closing.then(() => explained(path, () => recoverUnlocked(this.context, path)))
      .catch((error) => this.context.log("warn", messageOf(error)));
  }
}

/** An operator may rename, delete or empty a file at any time, as `logrotate` does. */
function isUntouched({ path, identity, length }: Claim): boolean {
  const stat = statIfExists(path);
  return stat?.size === length && identityOf(stat) === identity;
}
