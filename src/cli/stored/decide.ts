import type { Decision } from "../../components/waiting/terms.ts";
import { UsageError } from "../../core/errors.ts";
import { decide, listApprovals, listDecisions } from "../../desk/approvals.ts";
import type { Desk } from "../../desk/desk.ts";
import type { Input } from "../command.ts";
import type { APPROVE } from "./commands.ts";
import { stamp } from "./listing.ts";
import { chosen, reportTally } from "./requests.ts";
import { visit } from "./visit.ts";

const APPROVALS = { noun: "waiting approval", listedBy: "approvals", list: listApprovals };

export function deciding(verdict: Decision["verdict"]): (input: Input<typeof APPROVE>) => Promise<number> {
  return (input) => {
    const by = input.as ?? Deno.env.get("USER") ?? Deno.env.get("USERNAME");
    if (!by) throw new UsageError("say who decides, with --as NAME.");
    return visit(input, async (desk) => {
      const selection = await chosen(desk, input, APPROVALS);
      const tally = await decide(desk, selection, { verdict, by, reason: input.reason, edits: input.edit });
      for (const problem of tally.problems) problem.why ??= await fateOf(desk, problem.id);
      return reportTally(desk, tally);
    });
  };
}

async function fateOf(desk: Desk, id: string): Promise<string> {
  const last = (await listDecisions(desk, { ids: [id], limit: Infinity })).items.at(-1);
  if (!last || last.status === "counted") return "no such approval waits";
  return `it was already ${last.status} by ${last.by ?? "its timeout"} at ${stamp(last.at)}`;
}
