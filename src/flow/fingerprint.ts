import { toJson } from "../data/json_write.ts";
import type { Plan } from "../contracts/plan.ts";
import { fromPlain } from "../data/value.ts";
import { RESERVED_KEYS } from "./keys.ts";
import { itemsOf, valueOf } from "./node.ts";
import type { Reading } from "./reading.ts";
import { withBareAddresses } from "./web_inputs.ts";

const LEFT_OUT = [...RESERVED_KEYS, "name", "description"];

/**
 * A hash of the flow, apart from layout, comments and labels. It covers what was written and not the checked options,
 * so that a release which adds an option can still resume the runs of an earlier one.
 */
export async function fingerprintOf(
  { folder, steps, edges, env }: Pick<Plan, "folder" | "steps" | "edges" | "env">,
  readings: ReadonlyMap<string, Reading>,
): Promise<string> {
  const said = steps.map(({ id, kind, type, vars }) => {
    const reading = readings.get(id);
    if (!reading) return [id];
    const common = reading.writtenCommon.entries.entries().filter(([key]) => !LEFT_OUT.includes(key));
    const values = common.map(([key, { node }]) => [key, valueOf(node)]).toArray();
    // What is given on the command line may be a path, which starts from the working folder.
    const hasArgument = reading.written.entries.values()
      .some(({ node }) => itemsOf(node).some((item) => item.is === "scalar" && item.isArgument && item.value !== "-"));
    return [id, kind, type, values, valueOf(reading.written), vars, hasArgument ? Deno.cwd() : null];
  });
  const text = toJson(fromPlain([folder, said, edges.map(({ from, to, when }) => [from, to, when?.source ?? null])]));
  const filledIn = [...env].filter(([name]) => text.includes(`env:${name}`));
  // A run may be resumed with an address that has been signed anew. The input's stamp says if it is the same file.
  const bytes = new TextEncoder().encode(withBareAddresses(steps)(text + JSON.stringify(filledIn)));
  return new Uint8Array(await crypto.subtle.digest("SHA-256", bytes)).toHex();
}
