import { UsageError } from "../../util/errors.ts";
import { toJson } from "../../data/json_write.ts";
import type { Fields } from "../../data/value.ts";
import { wrapperToJson } from "../../data/wrapper.ts";
import type { Input } from "../command.ts";
import { jsonFlag } from "../json_flag.ts";
import { formatTable } from "../table.ts";
import { stderr, stdout } from "../terminal.ts";
import type { AdminClient } from "../admin_client.ts";
import { connect } from "./connect.ts";
import type { STATE } from "./declarations.ts";

export default async function state(input: Input<typeof STATE>): Promise<void> {
  const { flow, scope, key, set, ttl, json } = input;
  if (set !== undefined && input.delete) throw new UsageError("give either --set or --delete");
  if ((set !== undefined || input.delete) && !(scope && key)) {
    throw new UsageError("name the scope and the key, as in: sohara state FLOW devices d1 --delete");
  }
  if (ttl !== undefined && set === undefined) throw new UsageError("--ttl goes with --set");
  jsonFlag("--set", set);

  await using admin = await connect(flow, input, { isReadOnly: set === undefined });
  const path = ["state", scope, key].filter((part) => part !== undefined);
  if (set !== undefined) await admin.call("PUT", path, { body: set, query: { ttl } });
  else if (input.delete) await admin.call("DELETE", path);
  else if (key !== undefined) stdout.print(toJson(await admin.call("GET", path)));
  else await list(admin, path, json);
}

async function list(admin: AdminClient, path: string[], isJson: boolean): Promise<void> {
  let after: string | undefined, count = 0;
  do {
    const page = await admin.call("GET", path, { query: { after } }) as Fields,
      entries = page.get("entries") as Fields[];
    const lines = isJson
      ? entries.map((entry, index) => `${count + index === 0 ? "[" : ","}${wrapperToJson(entry)}`)
      : formatTable(
        entries.map((entry) => {
          const expiry = entry.has("expires_at") ? `until ${entry.get("expires_at")}` : "";
          return [entry.get("scope") as string, entry.get("key") as string, toJson(entry.get("value")!), expiry];
        }),
      );
    if (lines.length > 0) stdout.print(lines.join("\n"));
    count += entries.length;
    after = page.get("next") as string | undefined;
  } while (after !== undefined);
  if (isJson) stdout.print(count === 0 ? "[]" : "]");
  else if (count === 0) {
    stderr.print(path[1] === undefined ? "There is no shared state." : `The scope "${path[1]}" has no keys.`);
  }
}
