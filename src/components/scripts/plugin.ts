import { RecordError } from "../../util/errors.ts";
import { opt } from "../../contracts/options.ts";
import type { StepKind } from "../../contracts/plan.ts";
import { defineStep, type StepType } from "../../contracts/step_type.ts";
import type { Fields, Value } from "../../data/value.ts";
import { ScriptFolder } from "./folder.ts";
import { ScriptGenerator } from "./generator.ts";
import { ScriptRunner } from "./runner.ts";
import { DEFAULT_LIMITS, readScript, SANDBOX_OPTIONS, type Script, ungranted } from "./script.ts";
import { loadingServices } from "./services.ts";
import { ScriptThread } from "./thread.ts";

/** Runs a plugin's top level, with no grants, to learn which types it registers. */
export async function loadPlugin(file: string, folder: string): Promise<StepType[]> {
  const plugin = ungranted(readScript(file));
  let registered: Fields[] = [];
  const thread = new ScriptThread(
    {
      ...loadingServices(plugin, new ScriptFolder(folder), () => ({})),
      log() {},
      registered: (values) => void (registered = values as Fields[]),
    },
    () => {},
    new AbortController().signal,
  );
  try {
    await thread.open(DEFAULT_LIMITS);
    await thread.send({ is: "list" });
  } finally {
    thread.close();
  }
  return registered.map((registration) => typeOf(registration, plugin));
}

/** In a plan the type becomes a script step, so the plan can run without the plugin being registered. */
function typeOf(registration: Fields, plugin: Script): StepType {
  const kind = registration.get("kind") as StepKind, type = registration.get("type") as string;
  const defaults = registration.get("options");
  if (!(defaults instanceof Map)) throw new RecordError(`the options of "${type}" must be an object of defaults`);
  const own = Array.from(defaults, ([name, fallback]) => [name, opt.value().default(fallback)]);
  const scriptOf = (options: Record<string, unknown>) => ({
    ...plugin,
    ...Object.fromEntries(Object.keys(SANDBOX_OPTIONS).map((name) => [name, options[name]])),
    entry: type,
    pluginOptions: new Map(Array.from(defaults.keys(), (name) => [name, options[name] as Value])),
  });
  return defineStep({
    kind,
    type,
    summary: "A step from a plugin.",
    example: `{ type: ${type} }`,
    options: { ...Object.fromEntries(own), ...SANDBOX_OPTIONS },
    standsFor: (options) => ({ type: "script", options: scriptOf(options) }),
    create: (options, context) => new (kind === "source" ? ScriptGenerator : ScriptRunner)(scriptOf(options), context),
  });
}
