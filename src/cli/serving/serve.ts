import { loadFlow } from "../../flow/mod.ts";
import { dataFolderOf } from "../../runtime/data.ts";
import { builtInRegistry } from "../../runtime/registry.ts";
import { Server } from "../../server/mod.ts";
import { openStore } from "../../store/mod.ts";
import type { Input } from "../command.ts";
import { flowFiles } from "../flow_files.ts";
import { reportEntry } from "../report.ts";
import { interruption } from "../signals.ts";
import { stderr } from "../terminal.ts";
import type { SERVE } from "./commands.ts";

export default async function serve({ flows, host, port, data, var: vars }: Input<typeof SERVE>): Promise<void> {
  const registry = builtInRegistry(), signal = interruption();
  const stopped = new Promise((resolve) => signal.addEventListener("abort", resolve));
  const sources = await Promise.all(
    flowFiles(flows).map(async (file) => {
      const withTriggers = async (triggers: readonly object[]) =>
        (await loadFlow(file, { registry, vars, triggers })).plan;
      return { plan: await withTriggers([]), withTriggers };
    }),
  );
  const folder = dataFolderOf(sources[0].plan, data), store = await openStore({ folder });
  const server = await Server.create({ registry, store, folder, listen: { host, port }, log: reportEntry });
  for (const source of sources) await server.deploy(source);
  await server.start();
  for (const { flow, id, state, detail } of (await server.status()).triggers) {
    stderr.print(`${flow}/${id}  ${state}  ${detail ?? ""}`);
  }
  stderr.print("ready");
  await stopped;
  await server.stop();
  await store.close();
}
