import { loadFlow } from "../flow/mod.ts";
import { builtInRegistry } from "../runtime/registry.ts";
import { EXIT, type Input } from "./command.ts";
import type { CHECK } from "./declarations.ts";
import { flowFiles } from "../flow/files.ts";
import { reportError, reportWarnings } from "./report.ts";
import { stdout } from "./terminal.ts";
import { plural } from "./text.ts";

export default async function check(input: Input<typeof CHECK>): Promise<number> {
  const options = { registry: builtInRegistry(), vars: input.var, settings: input.set };
  let status: number = EXIT.success;
  for (const file of flowFiles(input.flows)) {
    try {
      const { warnings } = await loadFlow(file, options);
      reportWarnings(warnings);
      stdout.print(`${file}: `, ["green", "ok"], warnings.length ? `, with ${plural(warnings.length, "warning")}` : "");
    } catch (error) {
      status = Math.max(status, reportError(error, input.debug));
    }
  }
  return status;
}
