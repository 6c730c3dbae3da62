import type { RequestSummary } from "../../api/mod.ts";
import { EXIT } from "../command.ts";
import { timestamp } from "../listing.ts";
import { printJson, stderr } from "../terminal.ts";
import { formatCount } from "../text.ts";
import type { StoredClient } from "./client.ts";

const STATUS_WORDS: Record<string, string | undefined> = {
  counted: "counted, still short of the quorum",
  dead: "moved to the dead letters",
  missing: "not found",
};

/** Gives the exit status. Text goes to stderr, as stdout may carry the redelivered records. */
export function printSummary(client: StoredClient, summary: RequestSummary): number {
  const { counts, problems, failed, backlog, kept_until } = summary;
  for (const { id, why } of problems) {
    stderr.print(["red", "error: "], `${id}: ${why ?? "not found"}`.replaceAll("\n", "\\n"));
  }
  const parts = Object.entries(counts).map(([status, count]) =>
    `${formatCount(count)} ${STATUS_WORDS[status] ?? status}`
  );
  if (failed) parts.push(`${formatCount(failed)} failed (${client.command("dead-letters")})`);
  if (backlog) parts.push(`${formatCount(backlog)} not yet through (${client.command("backlog")})`);
  if (client.input.json) printJson(summary);
  else if (kept_until) {
    stderr.print(`No record waits for it yet, so the signal is kept until ${timestamp(kept_until)}.`);
  } else if (parts.length === 0) stderr.print("There was nothing to do.");
  else if (Object.values(counts).reduce((a, b) => a + b) > problems.length) stderr.print(parts.join("; "));
  if (counts.queued) stderr.print(`The request is stored. ${client.flow.whenApplied()}`);
  return problems.length > 0 ? EXIT.failure : EXIT.success;
}
