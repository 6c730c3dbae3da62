import type { NewDecision } from "../../service/mod.ts";
import { UsageError } from "../../util/errors.ts";
import type { Input } from "../command.ts";
import type { APPROVE } from "./declarations.ts";
import { withClient } from "./connect.ts";
import { selectTargets } from "./selection.ts";
import { printSummary } from "./summary.ts";

export function deciding(verdict: NewDecision["verdict"]): (input: Input<typeof APPROVE>) => Promise<number> {
  return (input) => {
    const by = input.as ?? Deno.env.get("USER") ?? Deno.env.get("USERNAME");
    if (!by) throw new UsageError("say who decides, with --as NAME.");
    return withClient(input, async (client) => {
      const selection = await selectTargets(client, "approvals", input);
      const summary = await client.decide(selection, {
        verdict,
        by,
        version: input.version,
        reason: input.reason,
        edits: input.edit,
      });
      return printSummary(client, summary);
    });
  };
}
