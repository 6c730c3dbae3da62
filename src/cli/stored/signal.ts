import { SoharaError, UsageError } from "../../util/errors.ts";
import { show } from "../../data/json_write.ts";
import { didYouMean } from "../../util/suggest.ts";
import type { Input } from "../command.ts";
import { jsonFlag } from "../json_flag.ts";
import { browse } from "./browse.ts";
import type { SIGNAL } from "./commands.ts";
import type { Counter } from "./counter.ts";
import { fromNow, preview } from "../listing.ts";
import { reportTally } from "./requests.ts";
import { visit } from "./visit.ts";

export default function signal(input: Input<typeof SIGNAL>): Promise<number> {
  const { name, key, all } = input, payload = jsonFlag("--payload", input.payload);
  if (key !== undefined && all) throw new UsageError("give either --key or --all.");
  if (name === undefined && (key !== undefined || all || payload !== undefined)) {
    throw new UsageError("NAME is missing. Name the signal after the flow.");
  }
  if (name === undefined) return list(input);
  return visit(input, async (desk) => {
    const tally = await desk.sendSignal({ name, key, isForAll: all, payload });
    if (Object.keys(tally.counts).length === 0) throw new SoharaError(await whyNobody(desk, name, input));
    return reportTally(desk, tally);
  }, { makesStore: true });
}

function list(input: Input<typeof SIGNAL>): Promise<number> {
  return browse({
    noun: "waiting record",
    page: (desk, paging) => desk.listWaiting(paging),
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

async function whyNobody(desk: Counter, name: string, { key, all }: Input<typeof SIGNAL>): Promise<string> {
  const { signals: names } = desk;
  if (names && !names.includes(name)) {
    return `no step of the flow waits for the signal "${name}".${didYouMean(name, names)}`;
  }
  if (key === undefined && !all && (await desk.listWaiting({ signal: name, limit: 1 })).items.length > 0) {
    return `the records that wait for "${name}" each have a key; give --key or --all`;
  }
  return `no record waits for "${name}"${key === undefined ? "" : ` with the key ${show(key)}`}, and the signal is ` +
    `not kept. To list those that wait: ${desk.command("signal")}`;
}
