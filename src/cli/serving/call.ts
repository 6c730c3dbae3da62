import { toJson, toText } from "../../data/json_write.ts";
import type { Fields } from "../../data/value.ts";
import { SoharaError, UsageError } from "../../util/errors.ts";
import type { Input } from "../command.ts";
import { stdout } from "../terminal.ts";
import { connect } from "./connect.ts";
import type { CALL } from "./declarations.ts";
import { servedFolder } from "./served_folder.ts";

export default async function call(input: Input<typeof CALL>): Promise<void> {
  const { name, record, timeout } = input;
  await using admin = await connect(input.path ?? servedFolder(input.data, "."), input, {
    isReadOnly: true,
    needsFunctions: true,
  });
  const isPiped = record === "-" || (record === undefined && !Deno.stdin.isTerminal());
  const body = isPiped ? await new Response(Deno.stdin.readable).bytes() : record;
  const reply = await admin.call("POST", ["functions", name, "call"], { body, query: { timeout } }).catch((error) => {
    if (admin.isLive || error instanceof UsageError || !(error instanceof SoharaError)) throw error;
    throw new SoharaError(`no server answers here, so no worker offers "${name}"; start one with \`sohara serve\``);
  }) as Fields;
  if (reply.has("error")) throw new SoharaError(toText(reply.get("error")!));
  stdout.print(toJson(reply.get("result") ?? null));
}
