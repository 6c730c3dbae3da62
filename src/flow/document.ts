import { SoharaError } from "../util/errors.ts";
import { type Checked, opt } from "../contracts/options.ts";
import { HANDLERS } from "../contracts/plan.ts";
import { readTemplates } from "./imports.ts";
import { FLOW_KEYS } from "./keys.ts";
import type { FileScope, Loader } from "./loader.ts";
import { child, describe, isNull, itemsOf, type Mapping, type Node } from "./node.ts";
import { unsetMessage } from "./placeholders.ts";
import { type Overrides, readVars } from "./vars.ts";

/** The keys that hold steps or what steps need. Other modules read them. */
const DEFERRED_KEYS = [
  "vars",
  "imports",
  "templates",
  "config",
  "triggers",
  "steps",
  "edges",
  ...HANDLERS,
  "tests",
] as const;

/** The top level of a flow or subflow. */
export interface FlowDocument extends FileScope {
  root: Mapping;
  header: Partial<Omit<Checked<typeof FLOW_KEYS>, typeof DEFERRED_KEYS[number]>>;
  templates: Map<string, Mapping>;
  /** By step type. */
  defaults: Map<string, Mapping>;
}

export async function readDocument(
  root: Node,
  folder: string,
  overrides: Overrides,
  loader: Loader,
): Promise<FlowDocument | undefined> {
  const { diagnostics, env } = loader;
  if (root.is !== "mapping") {
    const cause = isNull(root) ? "the flow is empty" : `a flow is a mapping, not ${describe(root)}`;
    return void diagnostics.error(root.at, `${cause}. Start with "steps:" and list the steps below it`);
  }
  const scope = { folder, vars: readVars(root, folder, overrides, loader) };
  const config = loader.mappingAt(root, "config");
  const setsEnv = child(root, "env")?.is === "mapping";
  if (setsEnv) {
    diagnostics.error(child(root, "env")!.at, '"env" lists names that must be set. Give values under "vars"');
  }
  const header = loader.checking(scope, (checker) => {
    checker.fields({ defaults: opt.value().optional() }, config, { path: "config", deferred: ["defaults"] });
    return checker.fields(FLOW_KEYS, root, { deferred: setsEnv ? [...DEFERRED_KEYS, "env"] : DEFERRED_KEYS });
  });
  header.env?.forEach((name, i) => {
    if (env.read(name) === undefined) diagnostics.error(itemsOf(child(root, "env"))[i]?.at, unsetMessage(name, false));
  });
  for (const [i, file] of header.plugins?.entries() ?? []) {
    await loader.plugins.add(file, folder).catch((error) => {
      if (!(error instanceof SoharaError)) throw error;
      diagnostics.error(itemsOf(child(root, "plugins"))[i]?.at, error.message);
    });
  }
  const templates = await readTemplates(root, scope, loader);
  return { ...scope, root, header, templates, defaults: loader.mappingsAt(config, "defaults") };
}
