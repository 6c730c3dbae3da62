import { resolve } from "pathe";
import { rest, systemClock } from "../util/clock.ts";
import type { LogEntry } from "../contracts/context.ts";
import { messageOf, UsageError } from "../util/errors.ts";
import { displayPath } from "../util/paths.ts";
import type { Plan } from "../contracts/plan.ts";
import type { Registry } from "../contracts/registry.ts";
import { masker } from "../data/secrets.ts";
import { buildGraph } from "../engine/graph.ts";
import { defaultHost } from "../engine/host.ts";
import { STDIN } from "../flow/edges.ts";
import { flowFiles, isFolder } from "../flow/files.ts";
import { FlowError, type FlowOptions, formatProblems, loadFlow } from "../flow/mod.ts";
import type { SourceText } from "../flow/problems.ts";
import type { FlowSource } from "./amendments.ts";
import type { Server } from "./mod.ts";

/** Asking is the one way that works on every file system, and through the renames by which editors save. */
const POLL_INTERVAL = 200;
/** A file that does not check is worth stopping for only if it looks meant for a server. */
const LOOKS_SERVED = /\b(triggers|queue|manual|poll_interval)\b/;

interface Watched {
  /** The flow's file and those that it draws on. */
  files: string[];
  /** Of the files when they were last read, and when they were last looked at. */
  read: string;
  seen: string;
  source?: FlowSource;
  isReloading?: boolean;
  /** It checked, but the server did not take it, as when another file has its `name`. */
  isRefused?: boolean;
}

/** The flows in some files and folders, which it loads again when they are saved. */
export class FlowWatch {
  readonly #watched = new Map<string, Watched>();
  readonly #paths: string[];

  constructor(paths: readonly string[], readonly options: FlowOptions, public log: (entry: LogEntry) => void) {
    this.#paths = paths.map((path) => resolve(Deno.cwd(), path));
  }

  /** Throws if a flow does not check, or if there is none to serve. */
  async loadAll(): Promise<FlowSource[]> {
    const sources: FlowSource[] = [];
    for (const file of new Set(flowFiles(this.#paths))) {
      const source = this.#entry(file).source = await this.#load(file);
      if (source) sources.push(source);
    }
    if (sources.length === 0) {
      throw new UsageError("there is nothing to serve, as no flow has `triggers`; add one, or use `sohara run`");
    }
    const unused = [...this.options.vars?.keys() ?? []].find((name) =>
      !sources.some(({ plan }) => plan.vars.has(name))
    );
    if (unused !== undefined) throw new UsageError(`no flow that is served has a var "${unused}"`);
    return sources;
  }

  /** Keeps the server in step with the files until the signal aborts. No flow's reload waits for another's. */
  async follow(server: Server, signal: AbortSignal): Promise<void> {
    this.log = server.services.log;
    const reloads = new Set<Promise<void>>();
    while (await rest(systemClock, POLL_INTERVAL, signal)) {
      const files = new Set(this.#paths.flatMap(filesOrNone)), retirements: Promise<void>[] = [];
      for (const file of new Set([...new Set(this.#watched.keys()).difference(files), ...files])) {
        const entry = this.#entry(file), last = entry.seen;
        if (entry.isReloading) continue;
        entry.seen = stampOf(entry.files);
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
    const stamps = new Map(entry.files.map((each) => [each, stampOf([each])]));
    // Amendments are made to the text that is served, whatever has been saved since.
    const shared = { ...this.options, ignoresUnknownVars: true, texts: new Map<string, SourceText>() };
    const load = (more: Partial<FlowOptions>) => loadFlow(file, { ...shared, ...more });
    try {
      const { plan, warnings } = await load({ onRead: (path) => files.add(path) });
      for (const path of filesNamedIn(plan)) files.add(path);
      if (plan.steps.some(({ id }) => id === STDIN) && isNamed) {
        throw new UsageError(
          `${displayPath(file)} has no trigger and no source; add \`triggers\`, or use \`sohara run\``,
        );
      }
      if (!isNamed && !plan.steps.some(({ trigger, options }) => trigger ?? options.poll_interval)) return undefined;
      await rehearse(plan, this.options.registry);
      if (warnings.length > 0) this.#logLines("warn", plan.name, formatProblems(warnings, "warning"));
      return {
        plan,
        amended: async (addedTriggers, vars) => {
          const amended = await load({ addedTriggers, vars: new Map([...this.options.vars ?? [], ...vars]) });
          await rehearse(amended.plan, this.options.registry);
          return amended;
        },
      };
    } catch (error) {
      for (const path of entry.files) files.add(path);
      const isMeant = isNamed || entry.source || !(error instanceof FlowError);
      if (isMeant || LOOKS_SERVED.test(Deno.readTextFileSync(file))) throw error;
    } finally {
      // Stamped before they were read, so that a save in between is noticed.
      entry.files = [...files];
      entry.read = entry.files.map((each) => stamps.get(each) ?? stampOf([each])).join();
    }
  }

  #logLines(level: LogEntry["level"], flow: string, text: string): void {
    for (const message of text.split("\n")) if (message) this.log({ level, flow, message });
  }
}

/** Some steps find only as they are made that they can't be served, and that must not stop a flow that runs. */
async function rehearse(plan: Plan, registry: Registry): Promise<void> {
  await buildGraph(plan, {
    registry,
    mode: "serve",
    host: { ...defaultHost(plan), mode: "serve" },
    signal: new AbortController().signal,
    backend: { runId: "", openStore: () => Promise.reject(new Error("a step opened the store as it was made")) },
  }).catch((cause) => {
    throw new UsageError(`${displayPath(plan.file!)}: ${masker(plan.env.values())(messageOf(cause))}`, { cause });
  });
}

/** Scripts and lookup tables. */
function filesNamedIn({ steps, edges }: Plan): string[] {
  return steps.flatMap(({ id, kind, options, trigger }) => {
    const isTable = kind === "source" && edges.some(({ from, role }) => from === id && role === "side");
    const script = (options.script as { path?: string } | undefined)?.path ?? trigger?.condition?.script;
    return [script, isTable ? options.path : undefined].flat().filter((path) => typeof path === "string");
  });
}

function filesOrNone(path: string): string[] {
  try {
    return isFolder(path) ? flowFiles([path]) : [path];
  } catch {
    // The folder has been emptied.
    return [];
  }
}

function stampOf(files: string[]): string {
  return files.map((file) => {
    try {
      const { mtime, size, ino } = Deno.statSync(file);
      return `${mtime?.getTime()} ${size} ${ino}`;
    } catch {
      return "missing";
    }
  }).join();
}
