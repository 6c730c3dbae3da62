import { UsageError } from "../../util/errors.ts";
import { toJson } from "../../data/json_write.ts";
import { toPlain } from "../../data/value.ts";
import { isFolder } from "../../flow/files.ts";
import { valueOf } from "../../flow/node.ts";
import { Diagnostics } from "../../flow/problems.ts";
import { parseYaml } from "../../flow/yaml.ts";
import type { Trigger } from "../../api/mod.ts";
import type { Input } from "../command.ts";
import { printListing } from "../listing.ts";
import { printJson, stderr } from "../terminal.ts";
import { connect } from "./connect.ts";
import type { TRIGGERS } from "./declarations.ts";

export default async function triggers(input: Input<typeof TRIGGERS>): Promise<void> {
  const { flow: path, action = "list", trigger, json } = input;
  if (action === "list" && trigger !== undefined) throw new UsageError("list takes no trigger");
  if (action !== "list" && trigger === undefined) throw new UsageError(`name the trigger to ${action}`);
  const needs = { needsFlows: true, needsNeighbours: action === "add", isReadOnly: action === "list" };
  await using admin = await connect(path, input, needs);
  if (trigger === undefined) {
    const flow = isFolder(path) ? undefined : await admin.nameOf(path), items = await admin.list("triggers", { flow });
    if (json) printJson(items);
    else await printTriggers(items);
    for (const each of await admin.list("triggers", { flow, removed: "true" })) {
      stderr.print(["dim", `The trigger "${each.id}" of "${each.flow}" is removed; \`enable\` restores it.`]);
    }
  } else {
    const flow = await admin.nameOf(path);
    const reply = action === "add"
      ? await admin.call("POST", ["triggers"], { body: toJson(declarationIn(trigger).set("flow", flow)) })
      : action === "remove"
      ? await admin.call("DELETE", ["triggers", flow, trigger])
      : await admin.call("POST", ["triggers", flow, trigger, action]);
    if (reply === null) stderr.print(`The trigger "${trigger}" is removed.`);
    else if (json) printJson(toPlain(reply));
    else await printTriggers([toPlain(reply) as Trigger]);
  }
  admin.noteIfOffline();
}

function declarationIn(text: string) {
  const diagnostics = new Diagnostics(), node = parseYaml({ text }, diagnostics), declaration = node && valueOf(node);
  if (declaration instanceof Map && diagnostics.errors.length === 0) return declaration;
  throw new UsageError("write the trigger as in a flow, such as '{id: tick, type: cron, every: 5m, to: send}'");
}

function printTriggers(items: Trigger[]): Promise<void> {
  return printListing({
    noun: "trigger",
    page: () => Promise.resolve({ items }),
    columns: {
      flow: ({ flow }) => flow,
      trigger: ({ id }) => id,
      type: ({ type }) => type,
      state: ({ state }) => state,
      detail: ({ detail = "" }) => detail,
    },
  }, { json: false, id: items.map(({ id }) => id) });
}
