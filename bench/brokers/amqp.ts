import { connect } from "amqplib";
import adapter from "../../src/brokers/amqp/mod.ts";
import { startRabbitMq } from "../../tests/support/rabbitmq.ts";
import { denoCommand, fill, type Rig } from "./rig.ts";

/** Durable classic queues, persistent messages and publisher confirms. */
export async function amqpRig(): Promise<Rig> {
  const server = await startRabbitMq({ isLight: false }), { url } = server;
  const connection = await connect(url), channel = await connection.createChannel();
  return {
    size: 40_000,
    async trial(orders) {
      for (const queue of ["in", "out"]) await channel.assertQueue(queue, { durable: true });
      await fill(adapter, { url: [url] }, "in", orders());
      return {
        trigger: { type: "amqp", url, queue: "in" },
        sink: { type: "amqp", url, queue: "out" },
        peers: [{ name: "The bare client, `amqplib`", command: denoCommand("amqp_bare.ts", url), isBare: true }],
        written: async () => (await channel.checkQueue("out")).messageCount,
        async close() {
          for (const queue of ["in", "out"]) await channel.deleteQueue(queue);
        },
      };
    },
    async [Symbol.asyncDispose]() {
      await connection.close();
      await server[Symbol.asyncDispose]();
    },
  };
}
