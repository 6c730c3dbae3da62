import { opt } from "../../contracts/options.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { enqueue } from "../../messaging/topic.ts";
import { sender } from "./sender.ts";

export default defineStep({
  kind: "sink",
  type: "queue",
  main: "topic",
  summary: "Adds each record to a durable topic.",
  details: "Under `serve` a message is added in the commit that covers its record, so exactly once. " +
    "It also works under `run`, with or without a server on the same data folder.",
  example: "{ kind: sink, type: queue, topic: orders }",
  options: { topic: opt.template("The topic.") },
  isStateless: true,
  create: ({ topic }, context) => sender(topic, context, enqueue),
});
