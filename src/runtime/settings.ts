import { dirname, join, resolve } from "pathe";
import { UsageError } from "../util/errors.ts";
import type { DeclaredFunctions } from "../contracts/functions.ts";
import { type Checked, opt } from "../contracts/options.ts";
import { Registry } from "../contracts/registry.ts";
import { didYouMean } from "../util/suggest.ts";
import { Environment } from "../flow/environment.ts";
import { isFolder, isSettingsFile } from "../flow/files.ts";
import { type FileScope, Loader } from "../flow/loader.ts";
import { child, describe, isNull, type Mapping, mappingOf, type Node, nodeOf } from "../flow/node.ts";
import { FlowError, toProblems } from "../flow/problems.ts";
import { fromPlain } from "../data/value.ts";
import { adapterAt, adapterNames, adapterOptions, type StoreConfig } from "../store/mod.ts";

const ADAPTER = {
  name: opt.text("The back end."),
  config: opt.value("Its options.").optional(),
};

const KEYS = {
  workers: opt.mapping(opt.flag(), "Which workers are on. By default, all.").optional(),
  adapter: opt.value("The store's back end: a name, or `{name, config}`.").optional(),
  functions: opt.value("The functions that are HTTP endpoints, by name.").optional(),
  base_url: opt.text("Where people reach the admin listener, for the links in approval requests.").optional(),
};

export interface Settings extends Pick<Checked<typeof KEYS>, "workers"> {
  adapter: Omit<StoreConfig, "folder">;
  baseUrl?: string;
}

/** The folder that a flow file or a folder of flows stands for. */
export function folderOf(path: string): string {
  const absolute = resolve(Deno.cwd(), path);
  return isFolder(absolute) ? absolute : dirname(absolute);
}

/** A folder's `sohara.yaml` while it is read. Without such a file it is empty. */
export class SettingsFile {
  readonly loader: Loader;
  readonly scope: FileScope;
  readonly root: Mapping;

  constructor(folder: string, registry: Registry) {
    const loader = this.loader = new Loader(registry, new Environment()), path = settingsPath(folder);
    const read = path ? loader.read(path) : undefined;
    if (read && read.is !== "mapping" && !isNull(read)) {
      const problem = `the settings are a mapping with keys such as "workers", not ${describe(read)}`;
      loader.diagnostics.error(read.at, problem);
    }
    this.scope = { folder, vars: new Map() };
    this.root = read?.is === "mapping" ? read : mappingOf([], undefined);
  }

  throwProblems(): void {
    const { diagnostics: { errors }, env } = this.loader;
    if (errors.length > 0) throw new FlowError(toProblems(errors, env.masker()));
  }
}

/** Reads the folder's `sohara.yaml`, if it has one. `adapter` is a name or a store's URL, and wins over the file's. */
export function readSettings(folder: string, registry: Registry, adapter?: string): Settings {
  const file = new SettingsFile(folder, registry), { loader, scope, root } = file, { diagnostics } = loader;
  // Only what calls functions reads those, and so needs their secrets.
  const general = mappingOf([...root.entries].filter(([key]) => key !== "functions"), root.at);
  const { workers, base_url } = loader.checking(scope, (checker) => checker.fields(KEYS, general));
  const chosen = asMapping(adapter === undefined ? child(root, "adapter") : adapterNode(adapter));
  const { name = "kv" } = chosen
    ? loader.checking(scope, (checker) => checker.fields(ADAPTER, chosen, { path: "adapter" }))
    : {};
  let config: Record<string, unknown> | undefined;
  if (adapterNames.includes(name)) {
    const given = chosen ? loader.mappingAt(chosen, "config") : mappingOf([], undefined);
    config = loader.checking(
      scope,
      (checker) => checker.fields(adapterOptions(name), given, { path: "adapter.config" }),
    );
  } else {
    const message = `there is no adapter "${name}"; the adapters are ${adapterNames.join(", ")}.${
      didYouMean(name, adapterNames)
    }`;
    if (adapter !== undefined) throw new UsageError(message);
    diagnostics.error(child(chosen!, "name")?.at, message);
  }
  file.throwProblems();
  return { workers, adapter: { name, config }, baseUrl: base_url?.replace(/\/+$/, "") };
}

/** The HTTP client is loaded only if the folder's `sohara.yaml` declares functions. */
export async function declaredFunctionsOf(folder: string): Promise<DeclaredFunctions | undefined> {
  const { root } = new SettingsFile(folder, new Registry());
  return child(root, "functions") && (await import("./functions.ts")).readFunctions(folder);
}

/** The adapter that commands use for the flows of a folder, unless it is the data folder's. */
export function remoteAdapterOf(folder: string): Settings["adapter"] | undefined {
  if (!settingsPath(folder)) return undefined;
  const { adapter } = readSettings(folder, new Registry());
  // What `memory` holds is a server's alone, and a run must not lose its dead letters.
  return adapter.name === "kv" || adapter.name === "memory" ? undefined : adapter;
}

function settingsPath(folder: string): string | undefined {
  const names = isFolder(folder) ? Array.from(Deno.readDirSync(folder), ({ name }) => name) : [];
  const [name, other] = names.filter(isSettingsFile).sort();
  if (other) throw new UsageError(`${folder} has settings in both ${name} and ${other}; keep one`);
  return name && join(folder, name);
}

function adapterNode(argument: string): Node {
  return nodeOf(fromPlain(adapterAt(argument) ?? argument), { isLiteral: true });
}

function asMapping(node: Node | undefined): Mapping | undefined {
  return !node || node.is === "mapping" ? node : mappingOf([["name", { keyAt: node.at, node }]], node.at);
}
