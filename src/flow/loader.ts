import type { Option } from "../contracts/options.ts";
import type { Registry } from "../contracts/registry.ts";
import type { Fields } from "../data/value.ts";
import type { Environment } from "./environment.ts";
import { child, describe, type Mapping, mappingOf, type Node } from "./node.ts";
import { OptionChecker } from "./option_checker.ts";
import { Plugins } from "./plugins.ts";
import { Findings, type SourceText, type Spot } from "./problems.ts";
import { parseYaml, readSource } from "./yaml.ts";

/** What the values of one file are read against. */
export interface FileScope {
  folder: string;
  vars: Fields;
}

/** What only a run or a server has to say. */
export interface ServingOptions {
  /** The flow is loaded to be run and not served, so the standard input stands in for its triggers. */
  isRun?: boolean;
  /** Further triggers by id, as a flow would spell them. */
  addedTriggers?: ReadonlyMap<string, object>;
  /** The YAML files by path. Those that it lacks are read and added, so a later load can see the same flow. */
  texts?: Map<string, SourceText>;
  /** The vars that are given are meant for several flows. */
  ignoresUnknownVars?: boolean;
  /** Is told of each YAML file that the flow draws on. */
  onRead?(path: string): void;
}

/** What all parts of one load share. Its methods note what is wrong and carry on. */
export class Loader {
  readonly findings: Findings = new Findings();
  readonly plugins: Plugins;

  constructor(readonly registry: Registry, readonly env: Environment, readonly serving: ServingOptions = {}) {
    this.plugins = new Plugins(registry);
  }

  /** `wantedAt` is where another file names this one. */
  read(path: string, wantedAt?: Spot): Node | undefined {
    this.serving.onRead?.(path);
    const read = () => readSource(path, wantedAt);
    return this.findings.guard(() =>
      parseYaml(this.serving.texts?.getOrInsertComputed(path, read) ?? read(), this.findings)
    );
  }

  /** Does some checks, and notes their faults. */
  checking<T>({ folder, vars }: FileScope, work: (checker: OptionChecker) => T): T {
    const checker = new OptionChecker({ folder, vars, env: this.env });
    const result = work(checker);
    this.findings.add(checker.faults);
    return result;
  }

  check<T>(option: Option<T>, node: Node, name: string, scope: FileScope): T | undefined {
    return this.checking(scope, (checker) => checker.check(option, node, name));
  }

  /** An empty mapping stands in for one that is missing or is something else. */
  mappingAt(parent: Mapping, key: string): Mapping {
    const node = child(parent, key);
    if (node?.is === "mapping") return node;
    if (node) this.findings.error(node.at, `"${key}" must be a mapping, as in {name: value}, not ${describe(node)}`);
    return mappingOf([], parent.at);
  }

  mappingsAt(parent: Mapping, key: string): Map<string, Mapping> {
    const all = this.mappingAt(parent, key);
    return new Map(Array.from(all.entries.keys(), (name) => [name, this.mappingAt(all, name)]));
  }
}
