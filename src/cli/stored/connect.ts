import { Hono } from "hono";
import { resolve } from "pathe";
import type { Store } from "../../contracts/store.ts";
import { dataFolderOf, openStoreOf } from "../../runtime/data.ts";
import { builtInRegistry } from "../../runtime/registry.ts";
import { secretsAround } from "../../runtime/secrets.ts";
import { remoteAdapterOf } from "../../runtime/settings.ts";
import { historyRoutes } from "../../server/admin/history.ts";
import { storedRoutes } from "../../server/admin/stored.ts";
import { StoredRecordService } from "../../service/mod.ts";
import { nextOverrides, pruneOverrides } from "../../service/run_overrides.ts";
import { openStore } from "../../store/mod.ts";
import { systemClock } from "../../util/clock.ts";
import { AdminClient, isWorkerFlow } from "../admin_client.ts";
import { EXIT } from "../command.ts";
import { hasData } from "../data_folder.ts";
import { flowFile } from "../flow_argument.ts";
import { StoredClient } from "./client.ts";
import type { StoredInput } from "./declarations.ts";
import { loadPlan, LocalOwner } from "./local_owner.ts";

type Work = (client: StoredClient) => Promise<number | void>;

/**
 * Does a command's work through the server that has the flow, or else on the store in this process. Only a command that
 * `createsStore` leaves one behind where there was none. Gives the exit status.
 */
export async function withClient(input: StoredInput, work: Work, { createsStore = false } = {}): Promise<number> {
  const client = await serverClient(input);
  if (client) return await work(client) ?? EXIT.success;
  const plan = await loadPlan(input), folder = dataFolderOf(plan, input.data);
  const store = await (createsStore ? openStoreOf(plan.folder, folder) : openIfExists(plan.folder, folder, input.data));
  try {
    const owner = new LocalOwner(plan, store, folder, input);
    // What is due takes effect first, as it would have in a server.
    await owner.redeliver(await nextOverrides(store, plan.name));
    const status = await work(await localClient(owner));
    await pruneOverrides(store, plan.name);
    return owner.exitStatus || status || EXIT.success;
  } finally {
    await store.close();
  }
}

/** An empty store stands in for one that does not exist. */
export function openIfExists(flows: string, folder: string, dataFlag: string | undefined): Promise<Store> {
  const remote = remoteAdapterOf(flows);
  return openStore(remote || hasData(folder, dataFlag) ? { ...remote, folder } : { name: "memory" });
}

async function serverClient(input: StoredInput): Promise<StoredClient | undefined> {
  const admin = await AdminClient.ofServer(flowFile(input.flow), input), file = resolve(Deno.cwd(), input.flow);
  const graph = await admin?.flowAt(input.flow);
  if (!graph && isWorkerFlow(input.flow)) await admin!.nameOf(input.flow);
  if (!admin || !graph) return undefined;
  const whenApplied = () => "The server applies it once the flow is no longer paused or held up.";
  return new StoredClient(
    admin,
    { name: graph.name, file, steps: graph.steps.map(({ id }) => id), whenApplied },
    input,
  );
}

/** Mounts the server's own routes on a service for this one flow. */
async function localClient(owner: LocalOwner): Promise<StoredClient> {
  const { plan, store, folder, input } = owner;
  const service = new StoredRecordService({
    store,
    flow: plan.name,
    clock: systemClock,
    plan: () => plan,
    mask: (await secretsAround(plan, builtInRegistry())).mask,
    ensureOwner: (overrides) => owner.applyRequests(overrides),
    isDrainingBacklogs: () => false,
  });
  const app = new Hono().basePath("/admin")
    .route("/", storedRoutes({ flowNames: () => [plan.name], serviceOf: () => service }))
    .route("/", historyRoutes(store, folder))
    // The command reports the error itself, with its class and its stack.
    .onError((error) => Promise.reject(error));
  return new StoredClient(new AdminClient(false, (path, init) => app.request(path, init)), {
    name: plan.name,
    file: plan.file!,
    steps: plan.steps.map(({ id }) => id),
    signals: plan.steps.flatMap(({ type, options }) => type === "wait" && options.signal as string || []),
    whenApplied: () => owner.whenApplied(),
  }, input);
}
