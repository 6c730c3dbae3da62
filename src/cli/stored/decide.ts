import type { Decision } from "../../components/waiting/terms.ts";
import { UsageError } from "../../util/errors.ts";
import type { Input } from "../command.ts";
import type { APPROVE } from "./commands.ts";
import { chosen, reportTally } from "./requests.ts";
import { visit } from "./visit.ts";

const APPROVALS = { noun: "waiting approval", listedBy: "approvals", list: "listApprovals" } as const;

export function deciding(verdict: Decision["verdict"]): (input: Input<typeof APPROVE>) => Promise<number> {
  return (input) => {
    const by = input.as ?? Deno.env.get("USER") ?? Deno.env.get("USERNAME");
    if (!by) throw new UsageError("say who decides, with --as NAME.");
    return visit(input, async (desk) => {
      const selection = await chosen(desk, input, APPROVALS);
      const tally = await desk.decide(selection, {
        verdict,
        by,
        version: input.version,
        reason: input.reason,
        edits: input.edit,
      });
      return reportTally(desk, tally);
    });
  };
}
