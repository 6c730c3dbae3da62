import { jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { StoreUnavailableError } from "../../src/contracts/store.ts";
import { openStore } from "../../src/store/mod.ts";
import { pause } from "./contract.ts";

export async function open(server, config = {}) {
  const store = await openStore({ name: "nats", config: { servers: server.urls ?? [server.url], ...config } });
  return Object.assign(store, { [Symbol.asyncDispose]: () => store.close() });
}

export async function manage(server) {
  const connection = await connect({ servers: server.urls ?? server.url });
  const { streams } = await jetstreamManager(connection);
  return { streams, connection, [Symbol.asyncDispose]: () => connection.close() };
}

/** Tries until the store is available again. */
export async function eventually(action) {
  for (const deadline = Date.now() + 30_000;; await pause(50)) {
    try {
      return await action();
    } catch (error) {
      if (!(error instanceof StoreUnavailableError) || Date.now() > deadline) throw error;
    }
  }
}
