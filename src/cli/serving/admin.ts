import { resolve } from "pathe";
import { messageOf, SoharaError, UsageError } from "../../util/errors.ts";
import { displayPath } from "../../util/paths.ts";
import type { Value } from "../../data/value.ts";
import { parseWrapper } from "../../data/wrapper.ts";
import { isFolder } from "../../flow/files.ts";
import { loadFlow } from "../../flow/mod.ts";
import { dataFolderOf } from "../../runtime/data.ts";
import { builtInRegistry } from "../../runtime/registry.ts";
import { folderOf, readSettings } from "../../runtime/settings.ts";
import { readNotice } from "../../server/admin/notice.ts";
import type { Routes } from "../../server/admin/api.ts";
import { FlowWatch } from "../../server/flow_watch.ts";
import type { Input } from "../command.ts";
import { hasData } from "../data_folder.ts";
import { flowFile } from "../flow_argument.ts";
import { reportEntry } from "../report.ts";
import { stderr } from "../terminal.ts";
import type { REACHING } from "./commands.ts";

type Reaching = Input<{ name: ""; summary: ""; flags: typeof REACHING }>;

/** What a command asks of the store, where no server runs. */
interface Needs {
  /** The flows must check. */
  needsFlows?: boolean;
  /** The other flows of the folder matter too, as they may have a path that a new trigger wants. */
  needsNeighbours?: boolean;
  onlyLooks?: boolean;
}

/** The admin API: that of the running server, or the same handlers on the store in this process. */
export class Admin implements AsyncDisposable {
  private constructor(
    readonly isLive: boolean,
    readonly send: (path: string, init: RequestInit) => Response | Promise<Response>,
    readonly close?: () => Promise<void>,
  ) {}

  /** That of the server which has the data folder of `path`, a flow file or a folder. The flow need not check. */
  static async ofServer(path: string, input: Omit<Reaching, "adapter">): Promise<Admin | undefined> {
    const notice = readNotice(await dataFolderFor(path, input.data));
    const token = notice?.token ?? input["admin-token"] ?? Deno.env.get("SOHARA_ADMIN_TOKEN");
    if (!notice || !token) return undefined;
    return new Admin(true, (path, init) => {
      const headers = { ...init.headers, Authorization: `Bearer ${token}` };
      return fetch(notice.url + path, { ...init, headers }).catch((cause) => {
        throw new SoharaError(`the server at ${notice.url} does not answer: ${messageOf(cause)}`, { cause });
      });
    });
  }

  static async reach(path: string, input: Reaching, needs: Needs = {}): Promise<Admin> {
    const { needsFlows, needsNeighbours, onlyLooks } = needs;
    const live = await Admin.ofServer(path, input);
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
    const isUnused = onlyLooks && adapter.name === "kv" && !hasData(folder, input.data);
    const store = await openStore(isUnused ? { name: "memory" } : { ...adapter, folder });
    const server = await Server.create({ registry, store, folder, workers, log: reportEntry });
    for (const source of sources) await server.deploy(source);
    // A neighbour that does not check, or that can't be served beside this flow, is no reason to refuse the command.
    const neighbours = needsNeighbours ? await load(folderOf(path)).catch(() => []) : [];
    for (const source of neighbours) await server.deploy(source).catch(() => {});
    const app = adminApp(server);
    return new Admin(false, (path, init) => app.request(path, init), () => store.close());
  }

  /** Throws the error of a reply that has one. */
  async request(method: string, parts: readonly string[], { query = {}, ...init }: Call = {}): Promise<Response> {
    const pairs = Object.entries(query).flatMap(([name, value = []]) =>
      [value].flat().map((each) => [name, String(each)])
    );
    const path = `/admin/${parts.map(encodeURIComponent).join("/")}?${new URLSearchParams(pairs)}`;
    const response = await this.send(path, { method, ...init });
    if (response.ok) return response;
    throw new (response.status === 400 ? UsageError : SoharaError)((await response.json()).error);
  }

  /** Gives the reply's JSON. */
  async call(method: string, parts: readonly string[], call?: Call): Promise<Value> {
    const text = await (await this.request(method, parts, call)).text();
    return text ? parseWrapper(text) : null;
  }

  async list<Name extends "flows" | "triggers" | "workers">(
    name: Name,
    query?: Call["query"],
  ): Promise<Routes[`GET /admin/${Name}`]["reply"]["items"]> {
    return (await (await this.request("GET", [name], { query })).json()).items;
  }

  noteIfAbsent(): void {
    if (!this.isLive) stderr.print(["dim", "No server answers here; this is how the next one starts."]);
  }

  /** The name under which a flow file is served. */
  async nameOf(path: string): Promise<string> {
    const flows = await this.list("flows"), file = resolve(Deno.cwd(), flowFile(path));
    const flow = flows.find((each) => each.file === file);
    if (flow) return flow.name;
    const served = flows.map(({ name, file }) => file ? displayPath(file) : name).join(", ");
    throw new UsageError(`the running server does not have ${displayPath(file)}; it serves ${served}`);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close?.();
  }
}

interface Call extends Pick<RequestInit, "body" | "signal"> {
  headers?: Record<string, string>;
  query?: Record<string, string | number | readonly string[] | undefined>;
}

/** Only a flow that checks can name a folder of its own. */
async function dataFolderFor(path: string, data: string | undefined): Promise<string> {
  const flow = isFolder(path) ? undefined : await loadFlow(path, { registry: builtInRegistry() }).catch((error) => {
    if (!isFile(path)) throw error;
  });
  return dataFolderOf(flow?.plan ?? { folder: folderOf(path) }, data);
}

function isFile(path: string): boolean {
  try {
    return Deno.statSync(path).isFile;
  } catch {
    return false;
  }
}
