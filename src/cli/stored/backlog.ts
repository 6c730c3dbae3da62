import { wrapperToJson } from "../../data/wrapper.ts";
import type { Input } from "../command.ts";
import { fromNow, preview } from "../listing.ts";
import type { BACKLOG } from "./declarations.ts";
import { withClient } from "./connect.ts";
import { printStored } from "./list.ts";
import { selectionOf, selectTargets } from "./selection.ts";
import { printSummary } from "./summary.ts";

export default function backlog(input: Input<typeof BACKLOG>): Promise<number> {
  if (input.action === "fail") {
    return withClient(input, async (client) => {
      return printSummary(client, await client.failBacklog(await selectTargets(client, "backlog", input)));
    });
  }
  return printStored("backlog", selectionOf(input), {
    columns: {
      id: ({ id }) => id,
      stored: ({ since }) => fromNow(since),
      "down since": ({ down_since }) => fromNow(down_since),
      queued: ({ queued }) => queued ?? "",
      error: ({ error }) => error ?? "",
      record: ({ record }) => input.id.length > 0 ? "" : preview(record),
    },
    details: ({ record }) => wrapperToJson(record),
  }, input);
}
