import { resolve } from "pathe";
import { rest, systemClock } from "../util/clock.ts";
import type { LogEntry } from "../contracts/context.ts";
import { messageOf, UsageError } from "../util/errors.ts";
import { displayPath } from "../util/paths.ts";
import { isFolder, yamlFilesIn } from "../flow/files.ts";
import { FlowError, type FlowOptions, formatProblems } from "../flow/mod.ts";
import type { FlowSource } from "./control/amendments.ts";
import { loadFlowSource } from "./flow_source.ts";
import type { Server } from "./mod.ts";

/** Polling works on every file system, and also when an editor saves by renaming. */
const POLL_INTERVAL = 200;
/** An invalid file in a folder is an error only if it looks like a flow for a server. */
const LOOKS_SERVED = /\b(triggers|queue|manual|poll_interval|follow)\b/;

interface Watched {
  /** The flow's file and the files that it refers to. */
  files: string[];
  /** The versions of the files when they were last read, and when they were last polled. */
  read: string;
  seen: string;
  source?: FlowSource;
  isReloading?: boolean;
  /** It is valid, but the server refused it, as when another file has its `name`. */
  isRefused?: boolean;
}

/** Loads the flows in some files and folders, and reloads each when it is saved. */
export class FlowWatch {
  /** It has found a valid flow that is not for a server. */
  hasSkippedFlow = false;
  readonly #watched = new Map<string, Watched>();
  readonly #paths: string[];

  constructor(paths: readonly string[], readonly options: FlowOptions, public log: (entry: LogEntry) => void) {
    this.#paths = paths.map((path) => resolve(Deno.cwd(), path));
  }

  /** Throws if a flow is invalid. */
  async loadAll(): Promise<FlowSource[]> {
    const sources: FlowSource[] = [];
    for (const file of new Set(this.#paths.flatMap(filesIn))) {
      const source = this.#entry(file).source = await this.#load(file);
      if (source) sources.push(source);
    }
    const unused = [...this.options.vars?.keys() ?? []].find((name) =>
      !sources.some(({ plan }) => plan.vars.has(name))
    );
    if (unused !== undefined) throw new UsageError(`no flow that is served has a var "${unused}"`);
    return sources;
  }

  /** Keeps the server up to date with the files until the signal aborts. No flow's reload waits for another's. */
  async follow(server: Server, signal: AbortSignal): Promise<void> {
    this.log = server.services.log;
    const reloads = new Set<Promise<void>>();
    while (await rest(systemClock, POLL_INTERVAL, signal)) {
      const files = new Set(this.#paths.flatMap(filesOrNone)), retirements: Promise<void>[] = [];
      for (const file of new Set([...new Set(this.#watched.keys()).difference(files), ...files])) {
        const entry = this.#entry(file), last = entry.seen;
        if (entry.isReloading) continue;
        entry.seen = versionOf(entry.files);
        // A file is read once it has stayed the same for a moment, as it may be half written until then.
        if (entry.seen === entry.read || entry.seen !== last) continue;
        entry.isReloading = true;
        // A new file may be a renamed one, and then takes over the paths and the output files of the one that is gone.
        const reload = server.inTransition(async () => {
          if (!entry.source) await Promise.all(retirements);
          await this.#reload(server, file, entry, files.has(file));
        }).finally(() => (entry.isReloading = false, reloads.delete(reload)));
        reloads.add(reload);
        if (!files.has(file)) retirements.push(reload);
      }
    }
    await Promise.all(reloads);
  }

  #entry(file: string): Watched {
    return this.#watched.getOrInsert(file, { files: [file], read: "", seen: "" });
  }

  async #reload(server: Server, file: string, entry: Watched, isThere: boolean): Promise<void> {
    const old = entry.source?.plan.name;
    try {
      const source = isThere ? await this.#load(file) : void this.#watched.delete(file);
      if (old !== undefined && old !== source?.plan.name) {
        entry.source = undefined;
        await this.#retire(server, old);
      }
      if (!source) return;
      entry.isRefused = true;
      await server.deploy(source);
      Object.assign(entry, { source, isRefused: false });
      const message = `${old === undefined ? "loaded" : "reloaded"} ${displayPath(file)}`;
      this.log({ level: "info", flow: source.plan.name, message });
    } catch (error) {
      const outcome = entry.source ? "the flow goes on as it was" : "it is not served";
      this.log({ level: "error", flow: old ?? "", message: `${displayPath(file)} was not loaded, so ${outcome}:` });
      this.#logLines("error", old ?? "", messageOf(error));
    }
  }

  async #retire(server: Server, name: string): Promise<void> {
    const flow = server.flow(name);
    await server.retire(name);
    for (const entry of this.#watched.values()) if (entry.isRefused) entry.read = "";
    const { start, end } = await server.services.store.bounds(flow.keys.events);
    const waiting = `no longer served; ${end - start} of its events wait for a flow with \`name: ${name}\``;
    const message = end > start ? waiting : "no longer served; its stored events are kept";
    this.log({ level: end > start ? "warn" : "info", flow: name, message });
  }

  /** Gives nothing for a file of a folder that is not for a server, such as a subflow. */
  async #load(file: string): Promise<FlowSource | undefined> {
    const entry = this.#entry(file), isNamed = this.#paths.includes(file), files = new Set([file]);
    const versions = new Map(entry.files.map((each) => [each, versionOf([each])]));
    try {
      const loaded = await loadFlowSource(file, { ...this.options, onRead: (path) => files.add(path) }, isNamed);
      this.hasSkippedFlow ||= !loaded;
      if (loaded?.warnings.length) this.#logLines("warn", loaded.plan.name, formatProblems(loaded.warnings, "warning"));
      return loaded;
    } catch (error) {
      for (const path of entry.files) files.add(path);
      const isServed = isNamed || entry.source || !(error instanceof FlowError);
      if (isServed || LOOKS_SERVED.test(Deno.readTextFileSync(file))) throw error;
    } finally {
      // The versions are from before the files were read, so that a save in between is noticed.
      entry.files = [...files];
      entry.read = entry.files.map((each) => versions.get(each) ?? versionOf([each])).join();
    }
  }

  #logLines(level: LogEntry["level"], flow: string, text: string): void {
    for (const message of text.split("\n")) if (message) this.log({ level, flow, message });
  }
}

function filesIn(path: string): string[] {
  return isFolder(path) ? yamlFilesIn(path) : [path];
}

function filesOrNone(path: string): string[] {
  try {
    return filesIn(path);
  } catch {
    // The folder has just been removed.
    return [];
  }
}

function versionOf(files: string[]): string {
  return files.map((file) => {
    try {
      const { mtime, size, ino } = Deno.statSync(file);
      return `${mtime?.getTime()} ${size} ${ino}`;
    } catch {
      return "missing";
    }
  }).join();
}
