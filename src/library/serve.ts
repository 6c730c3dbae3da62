import type { LogEntry } from "../contracts/context.ts";
import type { StepType } from "../contracts/step_type.ts";
import type { TriggerType } from "../contracts/trigger.ts";
import { logToStderr } from "../runtime/session.ts";
import type { Launched, LaunchOptions } from "../server/launch.ts";
import { registryWith } from "./flow.ts";

export interface ServeOptions extends Omit<LaunchOptions, "registry" | "vars" | "log"> {
  vars?: Record<string, unknown>;
  /** Types of your own, beside the built-in ones. */
  steps?: StepType[];
  triggers?: TriggerType[];
  /** By default, all but debug entries go to stderr. */
  log?(entry: LogEntry): void;
}

/** Does what `sohara serve` does, and resolves once the triggers are bound. */
export async function serve(paths: string | readonly string[], options: ServeOptions = {}): Promise<Launched> {
  const { steps, triggers, vars = {}, log = logToStderr, ...rest } = options;
  const { launch } = await import("../server/launch.ts");
  return await launch([paths].flat(), {
    ...rest,
    log,
    registry: registryWith(steps, triggers),
    vars: new Map(Object.entries(vars)),
  });
}
