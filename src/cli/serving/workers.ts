import { UsageError } from "../../core/errors.ts";
import { toPlain } from "../../core/value.ts";
import { isFolder } from "../../flow/files.ts";
import { dataFolderOf } from "../../runtime/data.ts";
import type { Input } from "../command.ts";
import { formatTable } from "../table.ts";
import { printJson, stderr, stdout } from "../terminal.ts";
import { Admin } from "./admin.ts";
import type { WORKER, WORKERS } from "./commands.ts";

export default async function workers(input: Input<typeof WORKERS>): Promise<void> {
  await using admin = await Admin.reach(input.path ?? servedFolder(input.data), input);
  const items = await admin.list("workers");
  if (input.json) return printJson(items);
  const rows = items.map(({ name, state, types, summary }) => [name, state, types.join(", "), summary]);
  stdout.print(formatTable([["worker", "state", "trigger types", ""], ...rows]).join("\n"));
  admin.noteIfAbsent();
}

export async function worker(input: Input<typeof WORKER>): Promise<void> {
  const { action, name, path = servedFolder(input.data) } = input;
  await using admin = await Admin.reach(path, input);
  const reply = await admin.call(action === "add" ? "POST" : "DELETE", ["workers", name]);
  if (input.json) return printJson(toPlain(reply));
  stderr.print(`The ${name} worker is ${action === "add" ? "on" : "off, and its triggers are pending"}.`);
  admin.noteIfAbsent();
}

/** This folder or, after `sohara serve flows/`, the one in it that has data. A guess must not leave a new store behind. */
function servedFolder(data: string | undefined): string {
  const hasData = (folder: string) => isFolder(dataFolderOf({ folder }, data));
  if (data !== undefined || hasData(".")) return ".";
  const folders = Array.from(Deno.readDirSync("."), ({ name }) => name).filter(hasData);
  if (folders.length === 1) return folders[0];
  throw new UsageError("name the flow file or the folder that is served, after the other arguments");
}
