import { checkFlow } from "../../../src/flow/mod.ts";
import { builtInRegistry } from "../../../src/runtime/registry.ts";
import { runPlan } from "../../../src/runtime/run.ts";
import { scratch } from "../../support/cli.ts";

/**
 * Runs steps on CSV or JSON Lines, and gives the lines that come out. The targets in `also` are sinks, whose lines are
 * under their own names.
 */
export async function run(steps, input, { to = "jsonl", also = [] } = {}) {
  const from = /^[{[\d]/.test(input) ? "in.jsonl" : "in.csv";
  using folder = scratch({ [from]: input });
  const sinks = steps.at(-1).kind === "control" && steps.at(-1).type !== "foreach" ? also : ["out", ...also];
  const flow = {
    steps: [
      { kind: "source", type: "file", path: from },
      ...steps,
      ...sinks.map((id) => ({ id, kind: "sink", type: "file", path: id, format: to })),
    ],
  };
  const registry = builtInRegistry();
  const { plan } = await checkFlow(flow, { registry, folder: folder.cwd });
  const { error, steps: counts } = await runPlan(plan, { registry, threads: 1, log() {} });
  if (error) throw error;
  const linesOf = (id) => Deno.readTextFileSync(folder.path(id)).split("\n").slice(0, -1);
  return { counts, ...Object.fromEntries(sinks.map((id) => [id, linesOf(id)])) };
}
