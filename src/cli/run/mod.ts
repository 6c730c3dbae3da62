import type { LogEntry } from "../../contracts/context.ts";
import type { Template } from "../../contracts/options.ts";
import type { Outcome } from "../../contracts/outcome.ts";
import { refuseUrl } from "../../util/paths.ts";
import type { Plan, PlanStep } from "../../contracts/plan.ts";
import { loadFlow } from "../../flow/mod.ts";
import { builtInRegistry } from "../../runtime/registry.ts";
import { type RunOptions, runPlan } from "../../runtime/run.ts";
import { EXIT, type Input } from "../command.ts";
import type { RUN } from "../declarations.ts";
import { isLogged, reportEntry, reportError, reportWarnings } from "../report.ts";
import { interruption } from "../signals.ts";
import { storedRecordHints } from "../hints.ts";
import { stderr, stdout } from "../terminal.ts";
import { ProgressBar } from "./progress.ts";
import { stepTable, summaryLine } from "./summary.ts";

const STATUSES = { succeeded: EXIT.success, failed: EXIT.failure, interrupted: EXIT.interrupted };

export default async function run(input: Input<typeof RUN>): Promise<number> {
  const { flow, files, from, to, output, limit, threads, resume, data } = input;
  if (data) refuseUrl(data);
  const registry = builtInRegistry();
  const { plan, warnings } = await loadFlow(flow, {
    registry,
    isRun: true,
    vars: input.var,
    settings: input.set,
    files,
    from,
    to,
    output,
    limit,
  });
  if (!input.quiet) reportWarnings(warnings);
  return await runAndReport(plan, input, async (options) => {
    const outcome = await runPlan(plan, { ...options, registry, threads, resume, data });
    const hasStored = outcome.parked + outcome.deadLetters > 0;
    if (hasStored) await (await import("./overrides.ts")).saveCommandLine(plan, outcome.runId, input);
    return outcome;
  });
}

/** Gives a run its signals, log and progress bar, reports how it ended, and returns the exit status. */
async function runAndReport(
  plan: Plan,
  { quiet, verbose, debug, data }: Input<typeof RUN>,
  start: (options: Pick<RunOptions, "signal" | "log" | "onProgress">) => Promise<Outcome>,
): Promise<number> {
  const sinks = plan.steps.filter((step) => step.kind === "sink");
  const isTyping = plan.steps.some(readsStdin) && Deno.stdin.isTerminal();
  if (isTyping && !quiet) {
    stderr.print([
      "dim",
      "Reading records from the terminal; Ctrl-D ends them. To read a file, name it after the flow.",
    ]);
  }
  const sharesScreen = isTyping || (sinks.some(writesStdout) && stdout.isTerminal);
  const bar = stderr.isCapable && !quiet && !sharesScreen ? new ProgressBar() : undefined;
  const log = (entry: LogEntry) => {
    if (!isLogged(entry, { quiet, debug })) return;
    bar?.clear();
    reportEntry(entry);
  };

  const outcome = await start({ signal: interruption(), log, onProgress: (progress) => bar?.update(progress) });

  bar?.clear();
  if (outcome.error) reportError(outcome.error, debug);
  if (verbose) stderr.print(await stepTable(outcome.steps));
  const wroteElsewhere = sinks.some((step) => !writesStdout(step) && outcome.steps.get(step.id)?.emitted) ||
    !sinks.some(writesStdout);
  const isNotable = outcome.status !== "succeeded" || outcome.failed + outcome.parked > 0 || wroteElsewhere;
  if (!quiet && (verbose || isNotable || stderr.isTerminal)) {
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
