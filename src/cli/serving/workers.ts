import { toPlain } from "../../data/value.ts";
import type { Input } from "../command.ts";
import { timestamp } from "../listing.ts";
import { formatTable } from "../table.ts";
import { printJson, stderr, stdout } from "../terminal.ts";
import { connect } from "./connect.ts";
import type { WORKER, WORKERS } from "./declarations.ts";
import { servedFolder } from "./served_folder.ts";

export default async function workers(input: Input<typeof WORKERS>): Promise<void> {
  await using admin = await connect(input.path ?? servedFolder(input.data), input, { isReadOnly: true });
  const items = await admin.list("workers");
  if (input.json) return printJson(items);
  const builtIn = items.filter(({ connections }) => !connections);
  const rows = builtIn.map(({ name, state, types, summary }) => [name, state, types.join(", "), summary]);
  stdout.print(formatTable([["worker", "state", "trigger types", ""], ...rows]).join("\n"));
  const connected = items.flatMap(({ connections = [], functions = [], types }) =>
    connections.map(({ id, state, since }) => [id, state, timestamp(since), functions.join(", "), types.join(", ")])
  );
  if (connected.length > 0) {
    stdout.print(
      ["", ...formatTable([["connection", "state", "since", "functions", "trigger types"], ...connected])].join("\n"),
    );
  }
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
