/** The adapters, each a `BrokerAdapter`. One loads, with its client, only when a flow first connects to such a broker. */
export const BROKERS = {
  amqp: () => import("./amqp/mod.ts"),
  nats: () => import("./nats/mod.ts"),

  kafka: () => import("./kafka/mod.ts"),
};
