import { HANDLERS } from "../contracts/plan.ts";
import type { Clock } from "../util/clock.ts";
import type { LogEntry } from "../contracts/context.ts";
import { SoharaError, UsageError } from "../util/errors.ts";
import { displayPath } from "../util/paths.ts";
import type { Registry } from "../contracts/registry.ts";
import { WORKER_PATH } from "../protocol/mod.ts";
import { dataFolderOf } from "../runtime/data.ts";
import { declaredFunctionsOf, folderOf, readSettings } from "../runtime/settings.ts";
import { openStore } from "../store/mod.ts";
import { listen, parseAddress, parsePublicUrl } from "./admin/listener.ts";
import { adminApp } from "./admin/mod.ts";
import { hasServed, ownToken, publishAddress, type TokenFile } from "./admin/discovery.ts";
import { FlowWatch } from "./flow_watch.ts";
import { Server } from "./mod.ts";

export interface LaunchOptions {
  registry: Registry;
  /** Where `http` triggers listen unless they say. */
  host?: string;
  port?: number;
  /** An address, or `off`. */
  admin?: string;
  adminToken?: string;
  /** What workers connect with. */
  workerToken?: string;
  /** Where people reach the admin listener, in place of `base_url` in `sohara.yaml`. */
  publicUrl?: string;
  /** A name or a store's URL, in place of the one in `sohara.yaml`. */
  adapter?: string;
  /** The data folder. */
  data?: string;
  vars?: ReadonlyMap<string, unknown>;
  clock?: Clock;
  log(entry: LogEntry): void;
}

interface Access {
  url: string;
  token: string;
  /** Where the token is kept, unless it was given. */
  tokenFile?: string;
}

export interface Launched {
  server: Server;
  admin?: Access;
  /** Where workers connect, which is on the admin listener. */
  worker?: Access;
  /** Shuts down gracefully. */
  stop(): Promise<void>;
}

/** Serves the flows in some files and folders. The first path decides where the settings and the data are. */
export async function launch(paths: readonly string[], options: LaunchOptions): Promise<Launched> {
  const { registry, host, port, vars, clock, log } = options;
  if (port !== undefined && port > 65535) throw new UsageError(`--port must be at most 65535, not ${port}`);
  const address = options.admin === "off" ? undefined : parseAddress(options.admin);
  const publicUrl = options.publicUrl === undefined ? undefined : parsePublicUrl(options.publicUrl);
  const watch = new FlowWatch(paths, { registry, vars }, log), sources = await watch.loadAll();
  const { adapter, workers, baseUrl } = readSettings(folderOf(paths[0]), registry, options.adapter);
  const functions = await declaredFunctionsOf(folderOf(paths[0]));
  const folder = dataFolderOf(sources[0]?.plan ?? { folder: folderOf(paths[0]) }, options.data);
  const workerToken = options.workerToken || Deno.env.get("SOHARA_WORKER_TOKEN");
  if (sources.length === 0) {
    // Workers need no flow. But to serve only flows that are meant for `run`, and for the first time, is a slip.
    if (!address || (watch.hasSkippedFlow && !workerToken && !hasServed(folder))) {
      throw new UsageError("there is nothing to serve, as no flow has `triggers`; add one, or use `sohara run`");
    }
    log({ level: "info", flow: "", message: "no flow has `triggers`, so the server waits for one, or for a worker" });
  }
  for (const { plan } of sources.filter(({ plan }) => dataFolderOf(plan, options.data) !== folder)) {
    const message = `its data is in ${displayPath(folder)}; give other commands that with --data`;
    log({ level: "warn", flow: plan.name, message });
  }

  await using opened = new AsyncDisposableStack();
  const store = opened.adopt(await openStore({ ...adapter, folder }), (store) => store.close());
  const server = await Server.create({
    registry,
    store,
    folder,
    workers,
    functions,
    listen: { host, port },
    clock,
    log,
  });
  for (const source of sources) await server.deploy(source);
  let admin: Access | undefined, worker: Access | undefined;
  if (address) {
    const forAdmin = tokenOf(options.adminToken || Deno.env.get("SOHARA_ADMIN_TOKEN"), folder, "token");
    const forWorkers = tokenOf(workerToken, folder, "worker-token");
    if (forAdmin.token === forWorkers.token) {
      throw new UsageError("the worker token is the admin token, which would give workers its rights; choose another");
    }
    server.services.telemetry.secrets.add(forAdmin.token, forWorkers.token);
    const app = adminApp(server, forAdmin.token, forWorkers.token);
    const { url } = opened.adopt(listen(address, app), (listener) => listener.close());
    const token = forAdmin.tokenFile && forAdmin.token;
    opened.adopt(publishAddress(folder, { url, token }), (published) => published.close());
    admin = { url, ...forAdmin };
    worker = { url: url.replace(/^http/, "ws") + WORKER_PATH, ...forWorkers };
  }
  server.services.baseUrl = publicUrl ?? baseUrl ?? admin?.url;
  opened.defer(() => server.stop());
  await server.start();
  const triggers = server.services.triggers.list().filter(({ id }) => !HANDLERS.some((name) => name === id));
  if (
    triggers.length > 0 && triggers.every((each) => each.state === "failed" && !server.services.triggers.isBound(each))
  ) {
    throw new SoharaError("no trigger could be bound, so there is nothing to serve");
  }
  const stopper = new AbortController(), following = watch.follow(server, stopper.signal);
  // The server's stop also cuts short a reload that is waiting for a call.
  opened.defer(() => Promise.all([stopper.abort(), following, server.stop()]).then(() => {}));

  const running = opened.move();
  return { server, admin, worker, stop: () => running.disposeAsync() };
}

function tokenOf(given: string | undefined, folder: string, name: TokenFile): Omit<Access, "url"> {
  const own = given ? undefined : ownToken(folder, name);
  return { token: given || own!.token, tokenFile: own?.file };
}
