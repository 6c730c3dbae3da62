import type { Batch } from "../../data/batch.ts";
import { opt } from "../../contracts/options.ts";
import { checkFields, differsIn, fieldsOption } from "../../messaging/change_filter.ts";
import { CHANGES } from "../../messaging/shared_state.ts";
import { defineTrigger } from "../../contracts/trigger.ts";
import { nameOption } from "./names.ts";

const EVENTS = ["created", "updated", "deleted"] as const;

export default defineTrigger({
  type: "state",
  worker: { name: "state", summary: "Follows the changes of shared state." },
  summary: "Fires when shared state changes.",
  details: "It gets each change made since it was first served, also while the server was down, and those of one key " +
    "in order. A write that changes nothing fires nothing, and expiry fires `deleted`.",
  example: "{ type: state, scope: devices, events: updated, fields: status }",
  options: {
    scope: nameOption("Only this scope.").optional(),
    key: opt.text("Only this key.").optional(),
    events: opt.list(opt.choice(EVENTS), "Only these kinds of change.").default(EVENTS),
    fields: fieldsOption,
  },
  payload: {
    type: "object",
    properties: {
      event: { enum: EVENTS },
      scope: { type: "string" },
      key: { type: "string" },
      old: { description: "The value before, or null." },
      new: { description: "The value after, or null." },
      changed: { type: "array", items: { type: "string" }, description: "The top-level fields that differ." },
    },
    required: ["event", "scope", "key", "old", "new", "changed"],
  },
  spreads: true,
  check: checkFields,
  follows: ({ scope, key, events, fields }) => ({
    topic: CHANGES,
    interest: scope,
    startsAtEnd: true,
    orderBy: { source: "[scope, key]" },
    select: (batch: Batch) =>
      batch.where((row) => {
        const field = (name: string) => batch.column(name).value(row), event = field("event") as typeof EVENTS[number];
        if (
          (scope !== undefined && field("scope") !== scope) || (key !== undefined && field("key") !== key)
        ) return false;
        if (!events.includes(event)) return false;
        return event !== "updated" || !fields || differsIn(fields, field("old"), field("new"));
      }),
  }),
  bind: ({ scope }) => ({ describe: () => scope === undefined ? "every scope" : `scope ${scope}` }),
});
