import type { Option } from "../contracts/options.ts";
import type { Registry } from "../contracts/registry.ts";
import type { Fields } from "../data/value.ts";
import type { Environment } from "./environment.ts";
import { child, describe, type Mapping, mappingOf, type Node } from "./node.ts";
import { OptionChecker } from "./option_checker.ts";
import { Plugins } from "./plugins.ts";
import { Diagnostics, type SourceLocation, type SourceText } from "./problems.ts";
import { parseYaml, readSource } from "./yaml.ts";

/** The folder and vars with which the values of one file are resolved. */
export interface FileScope {
  folder: string;
  vars: Fields;
}

/** The options that only a run or a server gives to the loader. */
export interface ServingOptions {
  /** The flow is loaded to be run and not served, so the standard input replaces its triggers. */
  isRun?: boolean;
  /** A server loads it. Without this or `isRun`, the flow may be meant for either. */
  isServed?: boolean;
  /** Further triggers by id, as a flow would spell them. */
  addedTriggers?: ReadonlyMap<string, object>;
  /** A cache of YAML files by path. Missing ones are read and added, so a later load can see the same flow. */
  texts?: Map<string, SourceText>;
  /** The given vars are meant for several flows, so one that this flow lacks is no error. */
  ignoresUnknownVars?: boolean;
  /** Called for each YAML file that the flow reads. */
  onRead?(path: string): void;
}

/** The state that all parts of one load share. Its methods record problems and carry on. */
export class Loader {
  readonly diagnostics: Diagnostics = new Diagnostics();
  readonly plugins: Plugins;

  constructor(readonly registry: Registry, readonly env: Environment, readonly serving: ServingOptions = {}) {
    this.plugins = new Plugins(registry);
  }

  /** `wantedAt` is where another file names this one. */
  read(path: string, wantedAt?: SourceLocation): Node | undefined {
    this.serving.onRead?.(path);
    const read = () => readSource(path, wantedAt);
    return this.diagnostics.guard(() =>
      parseYaml(this.serving.texts?.getOrInsertComputed(path, read) ?? read(), this.diagnostics)
    );
  }

  /** Runs `work` with an option checker, and records the faults that it finds. */
  checking<T>({ folder, vars }: FileScope, work: (checker: OptionChecker) => T): T {
    const checker = new OptionChecker({ folder, vars, env: this.env });
    const result = work(checker);
    this.diagnostics.add(checker.faults);
    return result;
  }

  check<T>(option: Option<T>, node: Node, name: string, scope: FileScope): T | undefined {
    return this.checking(scope, (checker) => checker.check(option, node, name));
  }

  /** The mapping under the key, or an empty one if it is missing or is no mapping. */
  mappingAt(parent: Mapping, key: string): Mapping {
    const node = child(parent, key);
    if (node?.is === "mapping") return node;
    if (node) this.diagnostics.error(node.at, `"${key}" must be a mapping, as in {name: value}, not ${describe(node)}`);
    return mappingOf([], parent.at);
  }

  mappingsAt(parent: Mapping, key: string): Map<string, Mapping> {
    const all = this.mappingAt(parent, key);
    return new Map(Array.from(all.entries.keys(), (name) => [name, this.mappingAt(all, name)]));
  }
}
