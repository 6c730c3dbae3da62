import type { LogEntry } from "../../contracts/context.ts";
import type { Template } from "../../contracts/options.ts";
import type { Outcome } from "../../contracts/outcome.ts";
import { refuseUrl, withoutSecrets } from "../../util/paths.ts";
import type { Plan, PlanStep } from "../../contracts/plan.ts";
import type { Registry } from "../../contracts/registry.ts";
import { UsageError } from "../../util/errors.ts";
import { STDIN } from "../../flow/edges.ts";
import { type CheckedFlow, checkStepArguments, loadFlow } from "../../flow/mod.ts";
import { describeName } from "../../formats/mod.ts";
import { builtInRegistry } from "../../runtime/registry.ts";
import { type RunOptions, runPlan } from "../../runtime/run.ts";
import { EXIT, type Input } from "../command.ts";
import type { RUN } from "../declarations.ts";
import { flowFile } from "../flow_argument.ts";
import { isLogged, reportEntry, reportError, reportWarnings } from "../report.ts";
import { interruption } from "../signals.ts";
import { storedRecordHints } from "../hints.ts";
import { stderr, stdout } from "../terminal.ts";
import { shellWord } from "../text.ts";
import { ProgressBar } from "./progress.ts";
import { stepTable, summaryLine } from "./summary.ts";

const STATUSES = { succeeded: EXIT.success, failed: EXIT.failure, interrupted: EXIT.interrupted };

/** `name` is what steps from the command line are called in messages and in the store. */
export default async function run(given: Input<typeof RUN>, name = "run"): Promise<number> {
  if (given.data) refuseUrl(given.data);
  return await (given.save === undefined ? runFlow(given, name) : saveAndRun(given, given.save));
}

async function runFlow(input: Input<typeof RUN>, name: string): Promise<number> {
  const { threads, resume, data } = input, registry = builtInRegistry();
  const { plan, warnings } = await load(input, name, registry);
  if (!input.quiet) reportWarnings(warnings);
  return await runAndReport(plan, input, async (options) => {
    const workers = async () => (await import("../served_functions.ts")).servedFunctions(plan, data);
    const outcome = await runPlan(plan, { ...options, registry, threads, resume, data, workers });
    const hasStored = outcome.parked + outcome.deadLetters > 0;
    if (hasStored) await (await import("./overrides.ts")).saveCommandLine(plan, outcome.runId, input);
    return outcome;
  });
}

export function load(input: Input<typeof RUN>, name: string, registry: Registry): Promise<CheckedFlow> {
  const { flow, step, files, from, to, output, limit } = input;
  const ends = { files, from, to, output, outputFormat: output && describeName(output).format, limit };
  const options = { registry, isRun: true, vars: input.var, settings: input.set, ...ends };
  if (flow !== undefined && /^\w+: /.test(flow) && !/\.(?:ya?ml|json)$/i.test(flow)) {
    throw new UsageError(`a step on the command line needs -e before it, as in: -e ${shellWord(flow)}`);
  }
  if (flow !== undefined) return loadFlow(flow, options);
  const misplaced = files.find((file) => /\.ya?ml$/i.test(file));
  if (misplaced && from === undefined) {
    throw new UsageError(`-e takes the place of a flow, so leave out either it or ${misplaced}`);
  }
  return checkStepArguments(name, step, options);
}

/** With nothing to read there is no run. A new file whose run fails is removed, so that the mended steps can be saved. */
async function saveAndRun(input: Input<typeof RUN>, flow: string): Promise<number> {
  if (input.flow !== undefined) throw new UsageError("--save is for steps that are given with -e");
  const checked = await load(input, "run", builtInRegistry()), { files, output } = input;
  const isNew = await (await import("./save.ts")).saveFlow(checked, flowFile(flow));
  const words = ["sohara", "run", flow, ...files.map(withoutSecrets), ...output === undefined ? [] : ["-o", output]];
  if (!input.quiet) stderr.print(["dim", `Saved ${flow}. To run it again: ${words.map(shellWord).join(" ")}`]);
  if (checked.plan.steps.some(readsStdin) && Deno.stdin.isTerminal()) return EXIT.success;
  const status = await runFlow({ ...input, flow, set: [], from: undefined, to: undefined }, "run");
  // Dead letters of a step that goes on after errors need their flow.
  if (status !== EXIT.failure || !isNew || checked.plan.steps.some(({ onError }) => onError !== "fail")) return status;
  Deno.removeSync(flowFile(flow));
  if (!input.quiet) stderr.print(["dim", `Removed ${flow} again, as its run failed.`]);
  return status;
}

/** Gives a run its signals, log and progress bar, reports how it ended, and returns the exit status. */
export async function runAndReport(
  plan: Plan,
  { quiet, verbose, debug, data }: Input<typeof RUN>,
  start: (options: Pick<RunOptions, "signal" | "log" | "onProgress">) => Promise<Outcome>,
  sumsUpSuccess = true,
): Promise<number> {
  const sinks = plan.steps.filter((step) => step.kind === "sink");
  const isTyping = plan.steps.some(readsStdin) && Deno.stdin.isTerminal();
  if (isTyping && !quiet) {
    stderr.print([
      "dim",
      "Reading records from the terminal; Ctrl-D ends them. To read a file, name it on the command line.",
    ]);
  }
  const sharesScreen = isTyping || (sinks.some(writesStdout) && stdout.isTerminal);
  const bar = stderr.isCapable && !quiet && !sharesScreen ? new ProgressBar() : undefined;
  const log = (entry: LogEntry) => {
    if (!isLogged(entry, { quiet, debug })) return;
    bar?.clear();
    // The user wrote no such step, and it may stand for files, which its notes name.
    reportEntry(entry.step === STDIN ? { ...entry, step: undefined } : entry);
  };

  const outcome = await start({ signal: interruption(), log, onProgress: (progress) => bar?.update(progress) });

  bar?.clear();
  if (outcome.error) reportError(outcome.error, debug);
  if (verbose) stderr.print(await stepTable(outcome.steps));
  const wroteElsewhere = sinks.some((step) => !writesStdout(step) && outcome.steps.get(step.id)?.emitted) ||
    !sinks.some(writesStdout);
  const isNotable = outcome.status !== "succeeded" || outcome.failed + outcome.parked > 0 || wroteElsewhere;
  if (
    !quiet && (verbose || isNotable || stderr.isTerminal) &&
    (sumsUpSuccess || outcome.status !== "succeeded" || outcome.failed > 0)
  ) {
    stderr.print(...summaryLine(plan.name, outcome), ...storedRecordHints(plan, outcome, data));
  }
  return STATUSES[outcome.status];
}

function readsStdin({ kind, options }: PlanStep): boolean {
  return kind === "source" && [options.path].flat().includes("-");
}

function writesStdout({ options }: PlanStep): boolean {
  return (options.path as Template | undefined)?.parts?.join() === "-";
}
