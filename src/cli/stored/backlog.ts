import { wrapperToJson } from "../../data/wrapper.ts";
import type { Input } from "../command.ts";
import { fromNow, preview } from "../listing.ts";
import { browse } from "./browse.ts";
import type { BACKLOG as COMMAND } from "./commands.ts";
import { chosen, reportTally, selectionOf } from "./requests.ts";
import { visit } from "./visit.ts";

const BACKLOG = { noun: "backlog record", listedBy: "backlog", list: "listBacklog" } as const;

export default function backlog(input: Input<typeof COMMAND>): Promise<number> {
  if (input.action === "fail") {
    return visit(input, async (desk) => reportTally(desk, await desk.failBacklog(await chosen(desk, input, BACKLOG))));
  }
  return browse({
    noun: BACKLOG.noun,
    page: (desk, paging) => desk.listBacklog({ ...selectionOf(input), ...paging }),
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
