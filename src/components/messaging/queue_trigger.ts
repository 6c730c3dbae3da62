import { opt } from "../../contracts/options.ts";
import { Topic } from "../../contracts/topic.ts";
import { defineTrigger } from "../../contracts/trigger.ts";
import { nameOption } from "./names.ts";

export const QUEUE_OPTIONS = {
  topic: nameOption("The topic."),
  group: nameOption("Readers of one group share the messages. By default each reader is a group.").optional(),
  concurrency: opt.integer("The most messages that a step is given at once.", { min: 1 }).optional(),
  order_by: opt.expression("Messages with the same value wait for each other, also while one is retried.").optional(),
};

export default defineTrigger({
  type: "queue",
  main: "topic",
  worker: { name: "queue", summary: "Reads durable topics." },
  summary: "Fires on each message of a durable topic.",
  details: "Each group gets every message, and a new one starts with the oldest that the topic still holds. " +
    "`durable:subscriber` is another name for it.",
  example: "{ type: queue, topic: orders, order_by: customer_id }",
  options: QUEUE_OPTIONS,
  payload: { description: "The message." },
  spreads: true,
  follows: ({ topic, group, concurrency, order_by }) => ({
    topic: Topic.named(topic),
    group,
    concurrency,
    orderBy: order_by,
  }),
  bind: ({ topic, group }) => ({ describe: () => `topic ${topic}${group ? `, group ${group}` : ""}` }),
});
