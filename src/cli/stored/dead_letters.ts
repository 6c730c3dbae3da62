import { wrapperToJson } from "../../data/wrapper.ts";
import { EXIT, type Input } from "../command.ts";
import { browse } from "./browse.ts";
import type { DEAD_LETTERS as COMMAND } from "./commands.ts";
import { fromNow, preview } from "../listing.ts";
import { chosen, reportTally, selectionOf } from "./requests.ts";
import { visit } from "./visit.ts";

const DEAD_LETTERS = { noun: "dead letter", listedBy: "dead-letters", list: "listDeadLetters" } as const;

export default function deadLetters(input: Input<typeof COMMAND>): Promise<number> {
  const { action = "list" } = input;
  if (action === "list") return list(input);
  return visit(input, async (desk) => {
    const tally = await desk.resolveDeadLetters(await chosen(desk, input, DEAD_LETTERS), action);
    return reportTally(desk, tally) || (tally.failed || tally.backlog ? EXIT.failure : EXIT.success);
  });
}

function list(input: Input<typeof COMMAND>): Promise<number> {
  return browse({
    noun: DEAD_LETTERS.noun,
    page: (desk, paging) => desk.listDeadLetters({ ...selectionOf(input), ...paging }),
    columns: {
      id: ({ id }) => id,
      failed: ({ since }) => fromNow(since),
      tries: ({ attempts }) => attempts,
      place: ({ place }) => place ?? "",
      queued: ({ queued }) => queued ?? "",
      error: ({ error }) => error,
      record: ({ record, raw }) => input.id.length > 0 ? "" : preview(raw ?? record),
    },
    details: ({ record, raw }) => wrapperToJson(raw ?? record),
  }, input);
}
