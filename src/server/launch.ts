import { HANDLERS } from "../contracts/plan.ts";
import type { Clock } from "../util/clock.ts";
import type { LogEntry } from "../contracts/context.ts";
import { SoharaError, UsageError } from "../util/errors.ts";
import { displayPath } from "../util/paths.ts";
import type { Registry } from "../contracts/registry.ts";
import { dataFolderOf } from "../runtime/data.ts";
import { folderOf, readSettings } from "../runtime/settings.ts";
import { openStore } from "../store/mod.ts";
import { listen, parseAddress, parsePublicUrl } from "./admin/listener.ts";
import { adminApp } from "./admin/mod.ts";
import { ownToken, publishAddress } from "./admin/discovery.ts";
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
  /** Where people reach the admin listener, in place of `base_url` in `sohara.yaml`. */
  publicUrl?: string;
  /** A name or a `nats://` URL, in place of the one in `sohara.yaml`. */
  adapter?: string;
  /** The data folder. */
  data?: string;
  vars?: ReadonlyMap<string, unknown>;
  clock?: Clock;
  log(entry: LogEntry): void;
}

export interface Launched {
  server: Server;
  /** `tokenFile` is where the token is kept, unless it was given. */
  admin?: { url: string; token: string; tokenFile?: string };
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
  const folder = dataFolderOf(sources[0].plan, options.data);
  for (const { plan } of sources.filter(({ plan }) => dataFolderOf(plan, options.data) !== folder)) {
    const message = `its data is in ${displayPath(folder)}; give other commands that with --data`;
    log({ level: "warn", flow: plan.name, message });
  }

  await using opened = new AsyncDisposableStack();
  const store = opened.adopt(await openStore({ ...adapter, folder }), (store) => store.close());
  const server = await Server.create({ registry, store, folder, workers, listen: { host, port }, clock, log });
  for (const source of sources) await server.deploy(source);
  let admin: Launched["admin"];
  if (address) {
    const given = options.adminToken || Deno.env.get("SOHARA_ADMIN_TOKEN"), own = given ? undefined : ownToken(folder);
    const token = given || own!.token;
    server.services.telemetry.secrets.add(token);
    const { url } = opened.adopt(listen(address, adminApp(server, token)), (listener) => listener.close());
    opened.adopt(publishAddress(folder, { url, token: own?.token }), (published) => published.close());
    admin = { url, token, tokenFile: own?.file };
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
  return { server, admin, stop: () => running.disposeAsync() };
}
