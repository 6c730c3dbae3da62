import { checkName, checkUrl, serversOf, vhostOf } from "../../brokers/amqp/options.ts";
import { BROKERS } from "../../brokers/mod.ts";
import { opt } from "../../contracts/options.ts";
import { SoharaError } from "../../util/errors.ts";
import { defineBroker } from "./definition.ts";
import { atLeastOne, prefetch } from "./queue_options.ts";

const details = "See [RabbitMQ](rabbitmq.md).";
const name = (description: string) => opt.text(description).refine(checkName);
const declare = opt.choice(["classic", "quorum"], "Makes the queue, as a durable one of this type, if it is not there.")
  .optional();

const property = opt.template().optional();
const properties = opt.object(
  {
    ...{ content_type: property, content_encoding: property, correlation_id: property, reply_to: property },
    ...{ priority: property, expiration: property, type: property, app_id: property },
  },
  "Templates for the message's properties. `expiration` is in milliseconds, and a `null` is left out.",
).optional();

/** An environment variable may hold several addresses. A comma may also be part of a password. */
function addressesIn(text: string): string[] {
  return text.split(/\s*,\s*(?=amqps?:\/\/)/).map(checkUrl);
}

export default defineBroker({
  type: "amqp",
  place: "a RabbitMQ queue",
  load: BROKERS.amqp,
  hasTypedHeaders: true,
  connection: {
    url: opt.list(
      opt.text().refine(addressesIn),
      "As `amqp://user:password@host:5672/vhost`. Several are tried in turn.",
    )
      .refine((lists) => atLeastOne(lists.flat())),
  },
  reading: {
    options: {
      queue: name("The queue to read."),
      declare,
      bind: opt.mapping(
        opt.list(opt.text()),
        "Routing keys by exchange, such as `{shop: [order.#]}`, to bind the queue to.",
      )
        .optional(),
      prefetch,
      shared: opt.flag("Served: all nodes read the queue at once, and no longer in order.").default(false),
      drain: opt.flag("A run that succeeds takes its messages from the queue. By default they stay.").default(false),
    },
    example: 'url: "${env.AMQP_URL}", queue: orders',
    details,
    description: (options) => `queue ${options.queue} of ${serversOf(options)}`,
    identity: ({ url, queue }) => JSON.stringify([vhostOf(url[0]), queue]),
    drains: ({ drain }) => drain,
    sharing: ({ shared }) => shared ? "messages" : "none",
  },
  writing: {
    options: {
      queue: name("The queue to send to, in place of an `exchange`.").optional(),
      declare,
      exchange: name("The exchange to send to.").optional(),
      routing_key: opt.template("Without an `exchange`, it names each message's queue.").optional(),
      properties,
    },
    example: 'url: "${env.AMQP_URL}", queue: orders',
    details,
    topic: ({ queue, routing_key }) => ["routing_key", routing_key ?? { parts: [queue ?? ""] }],
    check({ queue, declare, exchange, routing_key }) {
      if (!queue === !(exchange || routing_key)) {
        throw new SoharaError('it takes either "queue", or "exchange" with a "routing_key"');
      }
      if (declare && !queue) throw new SoharaError('"declare" makes a queue, so it goes with "queue"');
    },
  },
});
