import { wrapperToJson } from "../../data/wrapper.ts";
import { EXIT, type Input } from "../command.ts";
import { fromNow, preview } from "../listing.ts";
import type { DEAD_LETTERS } from "./declarations.ts";
import { withClient } from "./connect.ts";
import { printStored } from "./list.ts";
import { selectionOf, selectTargets } from "./selection.ts";
import { printSummary } from "./summary.ts";

export default function deadLetters(input: Input<typeof DEAD_LETTERS>): Promise<number> {
  const { action = "list" } = input;
  if (action === "list") return list(input);
  return withClient(input, async (client) => {
    const summary = await client.resolveDeadLetters(await selectTargets(client, "dead-letters", input), action);
    return printSummary(client, summary) || (summary.failed || summary.backlog ? EXIT.failure : EXIT.success);
  });
}

function list(input: Input<typeof DEAD_LETTERS>): Promise<number> {
  return printStored("dead-letters", selectionOf(input), {
    columns: {
      id: ({ id }) => id,
      failed: ({ since }) => fromNow(since),
      tries: ({ attempts }) => attempts,
      place: ({ place }) => place ?? "",
      queued: ({ queued }) => queued ?? "",
      error: ({ error }) => error,
      record: ({ record, raw }) => input.id.length > 0 ? "" : preview(raw ?? record),
    },
    details: ({ record, raw, meta }) =>
      [...meta ? [meta] : [], raw ?? record].map((each) => wrapperToJson(each)).join("\n"),
  }, input);
}
