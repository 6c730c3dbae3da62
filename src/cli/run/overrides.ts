import type { Plan } from "../../contracts/plan.ts";
import { withBareAddresses } from "../../flow/web_inputs.ts";
import { saveOverrides } from "../../service/run_overrides.ts";
import { dataFolderOf, openStoreOf } from "../../runtime/data.ts";
import type { Input } from "../command.ts";
import type { RUN } from "../declarations.ts";

/** Stores what the command line changed about the flow, for when the records that the run stored are redelivered. */
export async function saveCommandLine(plan: Plan, runId: string, input: Input<typeof RUN>): Promise<void> {
  // No source is read again for that, unless it is a lookup table.
  const bare = withBareAddresses(plan.steps.filter(({ id }) => !leadsToSide(id, plan)));
  const { to, output } = input, settings = input.set.map(bare);
  const vars = Array.from(input.var, ([name, value]): [string, string] => [name, bare(value)]);
  if (vars.length + settings.length === 0 && to === undefined && output === undefined) return;
  const store = await openStoreOf(plan.folder, dataFolderOf(plan, input.data));
  try {
    await saveOverrides(store, plan.name, runId, { folder: Deno.cwd(), vars, settings, to, output });
  } finally {
    await store.close();
  }
}

function leadsToSide(id: string, { edges }: Plan): boolean {
  const reached = new Set([id]);
  for (const each of reached) for (const { from, to } of edges) if (from === each) reached.add(to);
  return edges.some(({ from, role }) => role === "side" && reached.has(from));
}
