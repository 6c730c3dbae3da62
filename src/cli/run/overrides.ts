import type { Plan } from "../../contracts/plan.ts";
import { saveOverrides } from "../../service/run_overrides.ts";
import { dataFolderOf, openStoreOf } from "../../runtime/data.ts";
import type { Input } from "../command.ts";
import type { RUN } from "../declarations.ts";

/** Stores what the command line changed about the flow, for when the records that the run stored are redelivered. */
export async function saveCommandLine(plan: Plan, runId: string, input: Input<typeof RUN>): Promise<void> {
  const { set: settings, to, output } = input, vars = [...input.var];
  if (vars.length + settings.length === 0 && to === undefined && output === undefined) return;
  const store = await openStoreOf(plan.folder, dataFolderOf(plan, input.data));
  try {
    await saveOverrides(store, plan.name, runId, { folder: Deno.cwd(), vars, settings, to, output });
  } finally {
    await store.close();
  }
}
