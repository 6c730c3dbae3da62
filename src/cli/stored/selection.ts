import type { Selection } from "../../service/mod.ts";
import { SoharaError, UsageError } from "../../util/errors.ts";
import { didYouMean } from "../../util/suggest.ts";
import type { StoredClient } from "./client.ts";

/** What messages call an item of each list. */
export const NOUNS = {
  approvals: "waiting approval",
  decisions: "decision",
  waiting: "waiting record",
  "dead-letters": "dead letter",
  backlog: "backlog record",
};

interface SelectionFlags {
  id: string[];
  step?: string;
}

export function selectionOf({ id, step }: SelectionFlags): Selection {
  return { ids: id.length > 0 ? id : undefined, step };
}

/** Call it only if nothing was found, since records may outlive their step. */
export function checkStep({ flow: { steps } }: StoredClient, step: string | undefined): void {
  if (step === undefined || steps.includes(step)) return;
  throw new UsageError(`the flow has no step "${step}".${didYouMean(step, steps)}`);
}

/** The records that a command is to change. Without `--id` or `--all`, the list must have exactly one. */
export async function selectTargets(
  client: StoredClient,
  list: "approvals" | "dead-letters" | "backlog",
  input: SelectionFlags & { all: boolean; limit?: number; after?: string },
): Promise<Selection> {
  const selection = selectionOf(input), { step } = selection, noun = NOUNS[list];
  if (input.limit !== undefined || input.after !== undefined) {
    throw new UsageError("--limit and --after are only for listing; choose the records with --id, --step or --all.");
  }
  if (selection.ids && input.all) throw new UsageError("give either --id or --all.");
  if (selection.ids) return selection;
  const { items: [first], next } = await client.list(list, { step, limit: 1 });
  if (!first) checkStep(client, step);
  if (input.all) return selection;
  if (!first) throw new SoharaError(`there is no ${noun}`);
  if (next === undefined) return { ids: [first.id] };
  throw new UsageError(`there is more than one ${noun}; give --id or --all. To list them: ${client.command(list)}`);
}
