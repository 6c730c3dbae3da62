import { builtInRegistry } from "../../runtime/registry.ts";
import { declaredFunctionsOf, folderOf, readSettings } from "../../runtime/settings.ts";
import { FlowWatch } from "../../server/flow_watch.ts";
import { UsageError } from "../../util/errors.ts";
import { AdminClient, dataFolderFor } from "../admin_client.ts";
import type { Input } from "../command.ts";
import { hasData } from "../data_folder.ts";
import { reportEntry } from "../report.ts";
import type { CONNECTION_FLAGS } from "./declarations.ts";

type ConnectionFlags = Input<{ name: ""; summary: ""; flags: typeof CONNECTION_FLAGS }>;

/** What a command needs if no server runs. */
interface Needs {
  /** The flows must be valid. */
  needsFlows?: boolean;
  /** The other flows of the folder matter too, as they may have a path that a new trigger wants. */
  needsNeighbours?: boolean;
  /** The HTTP functions of `sohara.yaml` must be valid, with the variables that they name. */
  needsFunctions?: boolean;
  /** No store is created where there is none. */
  isReadOnly?: boolean;
}

/** Connects to the running server, or else to one that is created in this process and never started. */
export async function connect(path: string, input: ConnectionFlags, needs: Needs = {}): Promise<AdminClient> {
  const { needsFlows, needsNeighbours, isReadOnly } = needs;
  const live = await AdminClient.ofServer(path, input);
  if (live) return live;
  const registry = builtInRegistry(), folder = await dataFolderFor(path, input.data);
  const load = (path: string) => new FlowWatch([path], { registry }, () => {}).loadAll();
  const sources = needsFlows ? await load(path) : [];
  const { adapter, workers } = readSettings(folderOf(path), registry, input.adapter);
  if (adapter.name === "memory") {
    throw new UsageError(
      "the memory adapter keeps its data inside a server, and none can be reached; start one with its admin API on",
    );
  }
  const [{ Server }, { adminApp }, { openStore }] = await Promise.all([
    import("../../server/mod.ts"),
    import("../../server/admin/mod.ts"),
    import("../../store/mod.ts"),
  ]);
  const isUnused = isReadOnly && adapter.name === "kv" && !hasData(folder, input.data);
  const store = await openStore(isUnused ? { name: "memory" } : { ...adapter, folder });
  const functions = needs.needsFunctions ? await declaredFunctionsOf(folderOf(path)) : undefined;
  const server = await Server.create({ registry, store, folder, workers, functions, log: reportEntry });
  for (const source of sources) await server.deploy(source);
  // A neighbour that is invalid, or that can't be served beside this flow, is no reason to refuse the command.
  const neighbours = needsNeighbours ? await load(folderOf(path)).catch(() => []) : [];
  for (const source of neighbours) await server.deploy(source).catch(() => {});
  const app = adminApp(server);
  return new AdminClient(false, (path, init) => app.request(path, init), () => store.close());
}
