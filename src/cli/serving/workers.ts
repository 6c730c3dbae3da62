import { UsageError } from "../../util/errors.ts";
import { toPlain } from "../../data/value.ts";
import { isFolder } from "../../flow/files.ts";
import { dataFolderOf } from "../../runtime/data.ts";
import { readAddress } from "../../server/admin/discovery.ts";
import type { Input } from "../command.ts";
import { formatTable } from "../table.ts";
import { printJson, stderr, stdout } from "../terminal.ts";
import { connect } from "./connect.ts";
import type { WORKER, WORKERS } from "./declarations.ts";

export default async function workers(input: Input<typeof WORKERS>): Promise<void> {
  await using admin = await connect(input.path ?? servedFolder(input.data), input, { isReadOnly: true });
  const items = await admin.list("workers");
  if (input.json) return printJson(items);
  const rows = items.map(({ name, state, types, summary }) => [name, state, types.join(", "), summary]);
  stdout.print(formatTable([["worker", "state", "trigger types", ""], ...rows]).join("\n"));
  admin.noteIfOffline();
}

export async function worker(input: Input<typeof WORKER>): Promise<void> {
  const { action, name, path = servedFolder(input.data) } = input;
  await using admin = await connect(path, input);
  const reply = await admin.call(action === "add" ? "POST" : "DELETE", ["workers", name]);
  if (input.json) return printJson(toPlain(reply));
  stderr.print(`The ${name} worker is ${action === "add" ? "on" : "off, and its triggers are pending"}.`);
  admin.noteIfOffline();
}

/** Of this folder and those in it, the one that a server has now, or else the only one with data. */
function servedFolder(data: string | undefined): string {
  if (data || Deno.env.get("SOHARA_DATA")) return ".";
  const withData = [".", ...Array.from(Deno.readDirSync("."), ({ name }) => name)]
    .filter((folder) => isFolder(dataFolderOf({ folder })));
  const live = withData.filter((folder) => readAddress(dataFolderOf({ folder })));
  const folders = live.length > 0 ? live : withData;
  if (folders.length === 1) return folders[0];
  throw new UsageError("name the flow file or the folder that is served, after the other arguments");
}
