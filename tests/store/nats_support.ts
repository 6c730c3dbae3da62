import { jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { openStore } from "../../src/store/mod.ts";

export async function open(server, config = {}) {
  const store = await openStore({ name: "nats", config: { servers: server.urls ?? [server.url], ...config } });
  return Object.assign(store, { [Symbol.asyncDispose]: () => store.close() });
}

export async function manage(server) {
  const connection = await connect({ servers: server.urls ?? server.url });
  const { streams } = await jetstreamManager(connection);
  return { streams, connection, [Symbol.asyncDispose]: () => connection.close() };
}
