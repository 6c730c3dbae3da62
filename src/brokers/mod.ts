/** The adapters, each a `BrokerAdapter`. One loads, with its client, only when a flow first connects to such a broker. */
export const BROKERS = {
  kafka: () => import("./kafka/mod.ts"),
};
