import { resolve } from "pathe";
import { messageOf, SoharaError, UsageError } from "../../core/errors.ts";
import { parseJson } from "../../core/json_read.ts";
import { displayPath } from "../../core/paths.ts";
import type { Value } from "../../core/value.ts";
import { isFolder } from "../../flow/files.ts";
import { loadFlow } from "../../flow/mod.ts";
import { dataFolderOf } from "../../runtime/data.ts";
import { builtInRegistry } from "../../runtime/registry.ts";
import { readNotice } from "../../server/admin/notice.ts";
import type { Status } from "../../server/admin/api.ts";
import type { FlowSource } from "../../server/mod.ts";
import { folderOf, readSettings } from "../../server/settings.ts";
import type { Input } from "../command.ts";
import { reportEntry } from "../report.ts";
import type { REACHING } from "./commands.ts";

type Reaching = Input<{ name: ""; summary: ""; flags: typeof REACHING }>;

/** The admin API: that of the running server, or the same handlers on the store in this process. */
export class Admin implements AsyncDisposable {
  private constructor(
    readonly isLive: boolean,
    readonly send: (path: string, init: RequestInit) => Response | Promise<Response>,
    readonly close?: () => Promise<void>,
  ) {}

  /** `path` is a flow file or a folder. Only with `needsFlow`, and only if no server runs, must that flow check. */
  static async reach(path: string, input: Reaching, needsFlow = false): Promise<Admin> {
    const registry = builtInRegistry();
    const load: FlowSource["amended"] = async (declarations, vars) =>
      (await loadFlow(path, { registry, declarations, vars, ignoresUnknownVars: true })).plan;
    const loading = isFolder(path) ? undefined : load([], new Map()), plan = await loading?.catch(() => undefined);
    if (loading && !plan && !exists(path)) await loading;
    const folder = dataFolderOf(plan ?? { folder: folderOf(path) }, input.data), notice = readNotice(folder);
    const token = notice?.token ?? input["admin-token"] ?? Deno.env.get("SOHARA_ADMIN_TOKEN");
    if (notice && token) {
      return new Admin(true, (path, init) => {
        const headers = { ...init.headers, Authorization: `Bearer ${token}` };
        return fetch(notice.url + path, { ...init, headers }).catch((cause) => {
          throw new SoharaError(`the server at ${notice.url} does not answer: ${messageOf(cause)}`, { cause });
        });
      });
    }
    const source: FlowSource | undefined = needsFlow && loading ? { plan: await loading, amended: load } : undefined;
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
    const store = await openStore({ ...adapter, folder });
    const server = await Server.create({ registry, store, folder, workers, log: reportEntry });
    if (source) await server.deploy(source);
    const app = adminApp(server);
    return new Admin(false, (path, init) => app.request(path, init), () => store.close());
  }

  /** Gives the reply's JSON, or throws its error. */
  async call(method: string, parts: readonly string[], { query = {}, ...init }: Call = {}): Promise<Value> {
    const given = Object.entries(query).filter((pair): pair is [string, string] => pair[1] !== undefined);
    const response = await this.send(
      `/admin/${parts.map(encodeURIComponent).join("/")}?${new URLSearchParams(given)}`,
      { method, ...init },
    );
    const text = await response.text();
    if (response.ok) return text ? parseJson(text) : null;
    throw new (response.status === 400 ? UsageError : SoharaError)(JSON.parse(text).error);
  }

  /** The name under which a flow file is served. */
  async nameOf(path: string): Promise<string> {
    const response = await this.send("/admin/status", {}), file = resolve(Deno.cwd(), path);
    const { flows, error }: Partial<Status> & { error?: string } = await response.json();
    if (!flows) throw new SoharaError(error);
    const flow = flows.find((each) => each.file === file);
    if (flow) return flow.name;
    if (isFolder(path)) throw new UsageError(`${path} is a folder; name one flow file in it`);
    const served = flows.map(({ name, file }) => file ? displayPath(file) : name).join(", ");
    throw new UsageError(`the running server does not have ${displayPath(file)}; it serves ${served}`);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close?.();
  }
}

interface Call extends Pick<RequestInit, "body"> {
  headers?: Record<string, string>;
  query?: Record<string, string | undefined>;
}

function exists(path: string): boolean {
  try {
    return Deno.statSync(path).isFile;
  } catch {
    return false;
  }
}
