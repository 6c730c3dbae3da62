import { SoharaError, UsageError } from "../../util/errors.ts";
import { didYouMean } from "../../util/suggest.ts";
import type { Selection } from "../../stored/service/desk.ts";
import type { Status, Tally } from "../../stored/service/requests.ts";
import { EXIT } from "../command.ts";
import { stamp } from "../listing.ts";
import { printJson, stderr } from "../terminal.ts";
import { formatCount } from "../words.ts";
import type { Counter } from "./counter.ts";

interface Selecting {
  id: string[];
  step?: string;
}

export function selectionOf({ id, step }: Selecting): Selection {
  return { ids: id.length > 0 ? id : undefined, step };
}

/** For when nothing was found, as records may outlive their step. */
export function checkStep({ steps }: Counter, step: string | undefined): void {
  if (step === undefined || steps.includes(step)) return;
  throw new UsageError(`the flow has no step "${step}".${didYouMean(step, steps)}`);
}

/** What a command that changes records is to act on. Without `--id` or `--all`, there must be just one. */
export async function chosen(
  desk: Counter,
  input: Selecting & { all: boolean },
  kind: { noun: string; listedBy: string; list: "listApprovals" | "listDeadLetters" | "listBacklog" },
): Promise<Selection> {
  const selection = selectionOf(input), { step } = selection;
  if (selection.ids && input.all) throw new UsageError("give either --id or --all.");
  if (selection.ids) return selection;
  const { items: [first], next } = await desk[kind.list]({ step, limit: 1 });
  if (!first) checkStep(desk, step);
  if (input.all) return selection;
  if (!first) throw new SoharaError(`there is no ${kind.noun}`);
  if (next === undefined) return { ids: [first.id] };
  throw new UsageError(
    `there is more than one ${kind.noun}; give --id or --all. To list them: ${desk.command(kind.listedBy)}`,
  );
}

const WORDS: Partial<Record<Status, string>> = {
  counted: "counted, still short of the quorum",
  dead: "moved to the dead letters",
  missing: "not found",
};

const OBSTACLES = {
  owned: "The process that has the flow will apply it; a run does so when it ends.",
  served: "The server applies it once the flow is no longer paused or held up.",
  unfinished: "It is applied once the stopped run has been finished with `sohara run --resume`.",
  failed: "The next command on this flow tries again.",
};

/** Gives the exit status. Text goes to stderr, as stdout may carry the records that ran on. */
export function reportTally(desk: Counter, tally: Tally): number {
  const { counts, problems, failed, backlog, kept_until } = tally;
  for (const { id, why } of problems) {
    stderr.print(["red", "error: "], `${id}: ${why ?? "not found"}`.replaceAll("\n", "\\n"));
  }
  const parts = Object.entries(counts).map(([status, count]) =>
    `${formatCount(count)} ${WORDS[status as Status] ?? status}`
  );
  if (failed) parts.push(`${formatCount(failed)} failed (${desk.command("dead-letters")})`);
  if (backlog) parts.push(`${formatCount(backlog)} not yet through (${desk.command("backlog")})`);
  if (desk.input.json) printJson(tally);
  else if (kept_until) stderr.print(`No record waits for it yet, so the signal is kept until ${stamp(kept_until)}.`);
  else if (parts.length === 0) stderr.print("There was nothing to do.");
  else if (Object.values(counts).reduce((a, b) => a + b) > problems.length) stderr.print(parts.join("; "));
  if (counts.queued) stderr.print(`The request is stored. ${OBSTACLES[desk.obstacle ?? "failed"]}`);
  return problems.length > 0 ? EXIT.failure : EXIT.success;
}
