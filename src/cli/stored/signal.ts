import { SoharaError, UsageError } from "../../util/errors.ts";
import { show } from "../../data/json_write.ts";
import { didYouMean } from "../../util/suggest.ts";
import type { Input } from "../command.ts";
import { jsonFlag } from "../json_flag.ts";
import { fromNow, preview } from "../listing.ts";
import type { StoredClient } from "./client.ts";
import type { SIGNAL } from "./declarations.ts";
import { withClient } from "./connect.ts";
import { printStored } from "./list.ts";
import { printSummary } from "./summary.ts";

export default function signal(input: Input<typeof SIGNAL>): Promise<number> {
  const { name, key, all } = input, payload = jsonFlag("--payload", input.payload);
  if (key !== undefined && all) throw new UsageError("give either --key or --all.");
  if (name === undefined && (key !== undefined || all || payload !== undefined)) {
    throw new UsageError("NAME is missing. Name the signal after the flow.");
  }
  if (name === undefined) return list(input);
  return withClient(input, async (client) => {
    const summary = await client.sendSignal({ name, key, isForAll: all, payload });
    if (Object.keys(summary.counts).length === 0) throw new SoharaError(await whyNoneWaits(client, name, input));
    return printSummary(client, summary);
  }, { createsStore: true });
}

function list(input: Input<typeof SIGNAL>): Promise<number> {
  return printStored("waiting", {}, {
    columns: {
      id: ({ id }) => id,
      signal: ({ signal }) => signal ?? "",
      key: ({ key }) => key ?? "",
      ends: ({ due, incomplete }) => incomplete ? "when its event is complete" : fromNow(due),
      queued: ({ queued }) => queued ?? "",
      record: ({ record }) => preview(record),
    },
  }, input);
}

async function whyNoneWaits(client: StoredClient, name: string, { key, all }: Input<typeof SIGNAL>): Promise<string> {
  const { signals: names } = client.flow;
  if (names && !names.includes(name)) {
    return `no step of the flow waits for the signal "${name}".${didYouMean(name, names)}`;
  }
  if (key === undefined && !all && (await client.list("waiting", { signal: name, limit: 1 })).items.length > 0) {
    return `the records that wait for "${name}" each have a key; give --key or --all`;
  }
  return `no record waits for "${name}"${key === undefined ? "" : ` with the key ${show(key)}`}, and the signal is ` +
    `not kept. To list those that wait: ${client.command("signal")}`;
}
