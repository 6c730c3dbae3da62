import { basename, resolve } from "pathe";
import type { FlowGraph, Routes } from "../api/mod.ts";
import type { Value } from "../data/value.ts";
import { parseWrapper } from "../data/wrapper.ts";
import { isFolder } from "../flow/files.ts";
import { loadFlow } from "../flow/mod.ts";
import { dataFolderOf } from "../runtime/data.ts";
import { builtInRegistry } from "../runtime/registry.ts";
import { folderOf } from "../runtime/settings.ts";
import { readAddress } from "../server/admin/discovery.ts";
import { messageOf, SoharaError, UsageError } from "../util/errors.ts";
import { displayPath, isFile } from "../util/paths.ts";
import { flowFile } from "./flow_argument.ts";
import { stderr } from "./terminal.ts";

/** Calls the admin API: that of a running server over HTTP, or the same routes in this process. */
export class AdminClient implements AsyncDisposable {
  constructor(
    readonly isLive: boolean,
    readonly send: (path: string, init: RequestInit) => Response | Promise<Response>,
    readonly close?: () => Promise<void>,
  ) {}

  /** For the server that has the data folder of `path`, a flow file or a folder, if one runs. The flow may be invalid. */
  static async ofServer(
    path: string,
    input: { data?: string; "admin-token"?: string },
  ): Promise<AdminClient | undefined> {
    const address = readAddress(await dataFolderFor(path, input.data));
    const token = address?.token ?? input["admin-token"] ?? Deno.env.get("SOHARA_ADMIN_TOKEN");
    if (!address || !token) {
      if (!isWorkerFlow(path)) return undefined;
      throw new UsageError(`${basename(path)} is a worker's flow, which only a running server has; none answers here`);
    }
    return new AdminClient(true, (path, init) => {
      const headers = { ...init.headers, Authorization: `Bearer ${token}` };
      return fetch(address.url + path, { ...init, headers }).catch((cause) => {
        throw new SoharaError(`the server at ${address.url} does not answer: ${messageOf(cause)}`, { cause });
      });
    });
  }

  /** Throws if the reply is an error. */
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

  async list<Name extends "flows" | "functions" | "triggers" | "workers">(
    name: Name,
    query?: Call["query"],
  ): Promise<Routes[`GET /admin/${Name}`]["reply"]["items"]> {
    return (await (await this.request("GET", [name], { query })).json()).items;
  }

  noteIfOffline(): void {
    if (!this.isLive) stderr.print(["dim", "No server answers here; this is how the next one starts."]);
  }

  /** The served flow that a path stands for. */
  async flowAt(path: string): Promise<FlowGraph | undefined> {
    const file = resolve(Deno.cwd(), flowFile(path)), name = isWorkerFlow(path) && basename(path);
    return (await this.list("flows")).find((each) => each.file === file || each.name === name);
  }

  /** The name under which a flow file is served. */
  async nameOf(path: string): Promise<string> {
    const flow = await this.flowAt(path);
    if (flow) return flow.name;
    const served = (await this.list("flows")).map(({ name, file }) => file ? displayPath(file) : name).join(", ");
    const file = displayPath(resolve(Deno.cwd(), path));
    throw new UsageError(`the running server does not have ${file}; it serves ${served || "no flow"}`);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close?.();
  }
}

interface Call extends Pick<RequestInit, "body" | "signal"> {
  headers?: Record<string, string>;
  query?: Record<string, string | number | readonly string[] | undefined>;
}

/** An invalid flow is taken to use the default folder. */
export async function dataFolderFor(path: string, data: string | undefined): Promise<string> {
  const flow = isFolder(path) || isWorkerFlow(path)
    ? undefined
    : await loadFlow(path, { registry: builtInRegistry() }).catch((error) => {
      if (!isFile(path)) throw error;
    });
  return dataFolderOf(flow?.plan ?? { folder: folderOf(path) }, data);
}

/** The flow of a worker's trigger has no file, so commands take its name as if it were one in the server's folder. */
export function isWorkerFlow(path: string): boolean {
  return /^worker\..+\.(?!(ya?ml|json)$)[^.]+$/.test(basename(path)) && !isFile(path) && !isFolder(path);
}
