import { opt } from "../../contracts/options.ts";
import { defineTrigger } from "../../contracts/trigger.ts";
import { VAR_CHANGES } from "../../messaging/var_changes.ts";

const EVENTS = ["updated", "deleted"] as const;

export default defineTrigger({
  type: "configuration",
  worker: { name: "configuration", summary: "Follows the vars that are changed while serving.", isEssential: true },
  summary: "Fires when a var is changed on the running server.",
  details: "The change and its event are stored together. `meta()` reads its `flow` and `event`. Secrets are masked.",
  example: "{ type: configuration, key: threshold }",
  options: {
    flow: opt.text("Only the vars of this flow.").optional(),
    key: opt.text("Only this var.").optional(),
    events: opt.list(opt.choice(EVENTS), "Only these kinds of change. `deleted`: it went back to its first value.")
      .default(EVENTS),
  },
  payload: {
    type: "object",
    properties: { key: { type: "string" }, old: {}, new: {} },
    required: ["key", "old", "new"],
  },
  follows: ({ flow, key, events }) => ({
    topic: VAR_CHANGES,
    startsAtEnd: true,
    select: (batch) =>
      batch.where((row) => {
        const about = batch.lineage(row).metadata!;
        return (flow === undefined || about.get("flow") === flow) &&
          (key === undefined || batch.column("key").value(row) === key) &&
          events.some((event) => event === about.get("event"));
      }),
  }),
  bind: ({ flow, key }) => ({ describe: () => `${key ?? "every var"} of ${flow ?? "every flow"}` }),
});
