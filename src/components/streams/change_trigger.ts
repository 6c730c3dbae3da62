import { opt } from "../../contracts/options.ts";
import { defineTrigger } from "../../contracts/trigger.ts";
import { ITEMS } from "./items.ts";
import { describeFilter, FILTER_OPTIONS, matches, WORKER_TYPE } from "./options.ts";

export default defineTrigger({
  type: "stream",
  worker: WORKER_TYPE,
  summary: "Fires when an item of a stream changes.",
  details: "It gets each change made since it was first served, also while the server was down, and those of one " +
    "item in order. It needs no client, and the stream need not be open to any.",
  example: "{ type: stream, stream: orders, group: berlin }",
  options: { ...FILTER_OPTIONS, item: opt.text("Only this item.").optional() },
  payload: {
    type: "object",
    properties: {
      event: { enum: ["created", "updated", "deleted"] },
      stream: { type: "string" },
      group: { type: "string" },
      item: { type: "string" },
      old: { description: "The item before, or null." },
      new: { description: "The item after, or null." },
      changed: { type: "array", items: { type: "string" }, description: "The top-level fields that differ." },
    },
    required: ["event", "stream", "group", "item", "old", "new", "changed"],
  },
  spreads: true,
  follows: ({ stream, group, item }) => ({
    topic: ITEMS.changes,
    interest: stream,
    startsAtEnd: true,
    orderBy: { source: "[stream, group, item]" },
    select: (batch) => batch.where((row) => matches({ stream, group, item }, (name) => batch.column(name).value(row))),
  }),
  bind: (filter) => ({ describe: () => describeFilter(filter) }),
});
