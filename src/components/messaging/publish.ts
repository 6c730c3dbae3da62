import { opt } from "../../core/options.ts";
import { defineStep, type Operator } from "../../core/step.ts";
import { broadcast } from "../../core/topic.ts";
import { naming } from "../../expr/naming.ts";
import { compileTemplate } from "../../expr/template.ts";
import { messagesOf } from "../../formats/events.ts";

export default defineStep({
  kind: "sink",
  type: "publish",
  summary: "Broadcasts each record to the `subscribe` triggers that listen now.",
  details:
    "Nothing is kept for one that listens later, and a crash can lose a broadcast. Where that matters, use `queue`.",
  example: "{ type: publish, topic: prices }",
  options: { topic: opt.template("The topic.") },
  isStateless: true,
  create({ topic }, { scope, host, store }): Operator {
    const template = compileTemplate(topic, scope);
    return {
      isOrderly: true,
      async process(batch, out) {
        const messages = messagesOf(batch, naming(template, "topic", batch, out), host, out);
        for (const [name, entries] of messages) await broadcast(store, name, entries);
      },
    };
  },
});
