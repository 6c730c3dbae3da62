import { jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { startNats } from "../../support/nats.ts";

/** A server for `await using`, with a bare client, and streams that have subjects under their names. */
export async function natsWithClient(options) {
  const server = await startNats(options);
  const client = await connect({
    servers: server.url,
    maxReconnectAttempts: -1,
    reconnectTimeWait: 50,
    ...options?.login,
  });
  const manager = await jetstreamManager(client, { checkAPI: false });
  return {
    ...{ server, client, manager, servers: [server.url] },
    addStream: (name, config) => manager.streams.add({ name, subjects: [`${name}.>`], ...config }),
    async publish(subject, bodies) {
      await Promise.all(bodies.map((body) => manager.jetstream().publish(subject, String(body))));
    },
    async messagesOf(stream) {
      const { state } = await manager.streams.info(stream), messages = [];
      if (state.messages === 0) return messages;
      const consumer = await manager.jetstream().consumers.get(stream);
      for await (const message of await consumer.fetch({ max_messages: state.messages })) messages.push(message);
      return messages;
    },
    async [Symbol.asyncDispose]() {
      await client.close();
      await server[Symbol.asyncDispose]();
    },
  };
}
