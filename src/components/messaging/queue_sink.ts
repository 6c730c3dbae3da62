import { opt } from "../../core/options.ts";
import { defineStep, type Operator } from "../../core/step.ts";
import { enqueue } from "../../core/topic.ts";
import { naming } from "../../expr/naming.ts";
import { compileTemplate } from "../../expr/template.ts";
import { messagesOf } from "../../formats/events.ts";

export default defineStep({
  kind: "sink",
  type: "queue",
  summary: "Adds each record to a durable topic.",
  details: "Under `serve` a message is added in the commit that covers its record, so exactly once. " +
    "It also works under `run`, with or without a server on the same data folder.",
  example: "{ kind: sink, type: queue, topic: orders }",
  options: { topic: opt.template("The topic.") },
  isStateless: true,
  create({ topic }, { scope, host, store }): Operator {
    const template = compileTemplate(topic, scope);
    return {
      isOrderly: true,
      process(batch, out) {
        const messages = messagesOf(batch, naming(template, "topic", batch, out), host, out);
        for (const [name, entries] of messages) enqueue(store, name, entries);
      },
    };
  },
});
