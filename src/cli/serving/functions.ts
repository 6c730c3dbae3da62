import type { FunctionStatus } from "../../api/mod.ts";
import { formatDuration } from "../../util/duration.ts";
import { SoharaError } from "../../util/errors.ts";
import { didYouMean } from "../../util/suggest.ts";
import type { Input } from "../command.ts";
import { printListing, timestamp } from "../listing.ts";
import { printJson, stderr } from "../terminal.ts";
import { connect } from "./connect.ts";
import type { FUNCTIONS } from "./declarations.ts";
import { servedFolder } from "./served_folder.ts";

export default async function functions(input: Input<typeof FUNCTIONS>): Promise<void> {
  await using admin = await connect(input.path ?? servedFolder(input.data, "."), input, {
    isReadOnly: true,
    needsFunctions: true,
    needsNeighbours: true,
  });
  const all = await admin.list("functions"), { name: wanted } = input;
  const items = all.filter(({ name }) => name === (wanted ?? name));
  if (wanted !== undefined && items.length === 0) {
    throw new SoharaError(`there is no function "${wanted}".${didYouMean(wanted, all.map(({ name }) => name))}`);
  }
  if (input.json) return printJson(items);
  await printListing<FunctionStatus>({
    noun: "function",
    page: () => Promise.resolve({ items }),
    columns: {
      function: ({ name }) => name,
      state: ({ state }) => state,
      "offered by": ({ kind, workers }) => kind === "http" ? "sohara.yaml" : workers.join(", "),
      flows: ({ flows }) => flows.join(", "),
      records: ({ records }) => records,
      "a second": ({ rate }) => Math.round(rate),
      errors: ({ errors }) => errors,
      "a call": ({ calls, seconds }) => calls > 0 ? formatDuration(Math.ceil(1000 * seconds / calls)) : "",
      "last error": ({ lastError }) => lastError?.message ?? "",
    },
    details,
  }, { json: false, id: wanted === undefined ? undefined : [wanted] });
  if (!admin.isLive) stderr.print(["dim", "No server answers here, so no worker is connected."]);
}

function details({ description, input, output, lastError }: FunctionStatus): string {
  const schema = (name: string, value: unknown) =>
    `${name}: ${value === undefined ? "any" : JSON.stringify(value, null, 2)}`;
  const lines = [description, schema("input", input), schema("output", output)];
  return [...lines, lastError && `last error: ${timestamp(lastError.at)}`].filter(Boolean).join("\n");
}
