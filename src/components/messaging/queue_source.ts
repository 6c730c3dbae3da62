import { defineStep } from "../../contracts/step_type.ts";
import { ownGroup } from "../../messaging/topic.ts";
import { Topic } from "../../contracts/topic.ts";
import { Backlog } from "./backlog.ts";
import { QUEUE_OPTIONS } from "./queue_trigger.ts";

export default defineStep({
  kind: "source",
  type: "queue",
  main: "topic",
  summary: "Gives the messages of a durable topic.",
  details:
    "Under `serve` it is the `queue` trigger. Under `run` it reads what the topic holds for its group and ends; " +
    "those messages count as taken once the run has succeeded, unless a `limit` or a closed pipe cut it short.",
  example: "{ kind: source, type: queue, topic: orders }",
  options: QUEUE_OPTIONS,
  asTrigger: "served",
  create: ({ topic, group }, context) =>
    new Backlog(Topic.named(topic), group ?? ownGroup(context.plan.name, context.step.id), context),
});
