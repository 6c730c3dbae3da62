import type { LogEntry } from "../../contracts/context.ts";
import { toJson } from "../../data/json_write.ts";
import { type Fields, fromPlain, type Value } from "../../data/value.ts";
import { builtInRegistry } from "../../runtime/registry.ts";
import { runPlan } from "../../runtime/run.ts";
import { EXIT, type Input } from "../command.ts";
import type { DESCRIBE } from "../declarations.ts";
import { reportWarnings } from "../report.ts";
import { stdout } from "../terminal.ts";
import { describeInWords } from "./description.ts";
import { load, runAndReport } from "./mod.ts";

/** A run that ends in a `describe` step. What the source logs says how it has read each input. */
export default async function describe(given: Input<typeof DESCRIBE>): Promise<number> {
  const step = [...given.step, "describe", "collect: {}, id: columns"], registry = builtInRegistry();
  const input = { ...given, step, var: new Map(), resume: false, verbose: false, flow: undefined, save: undefined };
  const run = { ...input, to: undefined, output: undefined, data: undefined };
  const { plan, warnings } = await load(run, "describe", registry), inputs: NonNullable<LogEntry["details"]>[] = [];
  if (!given.quiet) reportWarnings(warnings);
  let columns: Fields[] = [], records = 0;
  const status = await runAndReport(plan, run, async ({ log, ...options }) => {
    const noting = (entry: LogEntry) => {
      if (entry.details?.file) inputs.push(entry.details);
      log!(entry);
    };
    const outcome = await runPlan(plan, { ...options, log: noting, registry, threads: given.threads });
    columns = outcome.collected.get("columns") as Fields[] ?? [];
    records = outcome.steps.get(plan.steps.findLast(({ type }) => type === "describe")!.id)?.processed ?? 0;
    return outcome;
  }, false);
  if (status !== EXIT.success) return status;
  if (given.json) {
    stdout.print(
      toJson(new Map<string, Value>([["inputs", fromPlain(inputs)], ["records", records], ["columns", columns]])),
    );
  } else for (const line of describeInWords(inputs, records, columns)) stdout.print(line);
  return status;
}
