import type { Plan } from "../../contracts/plan.ts";
import { rememberOptions } from "../../stored/service/run_options.ts";
import { dataFolderOf, openStoreOf } from "../../runtime/data.ts";
import type { Input } from "../command.ts";
import type { RUN } from "../commands.ts";

/** Stores what the command line changed about the flow, for when the records that the run set aside go on. */
export async function remember(plan: Plan, runId: string, input: Input<typeof RUN>): Promise<void> {
  const { set: settings, to, output } = input, vars = [...input.var];
  if (vars.length + settings.length === 0 && to === undefined && output === undefined) return;
  const store = await openStoreOf(plan.folder, dataFolderOf(plan, input.data));
  try {
    await rememberOptions(store, plan.name, runId, { folder: Deno.cwd(), vars, settings, to, output });
  } finally {
    await store.close();
  }
}
