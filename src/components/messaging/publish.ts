import { opt } from "../../contracts/options.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { broadcast } from "../../messaging/topic.ts";
import { sender } from "./sender.ts";

export default defineStep({
  kind: "sink",
  type: "publish",
  main: "topic",
  summary: "Broadcasts each record to the `subscribe` triggers that listen now.",
  details:
    "Nothing is kept for one that listens later, and a crash can lose a broadcast. Where that matters, use `queue`.",
  example: "{ type: publish, topic: prices }",
  options: { topic: opt.template("The topic.") },
  isStateless: true,
  create: ({ topic }, context) => sender(topic, context, broadcast),
});
