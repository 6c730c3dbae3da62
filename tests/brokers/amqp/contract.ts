import adapter from "../../../src/brokers/amqp/mod.ts";
import { rabbitMqTest } from "../../support/rabbitmq.ts";
import { brokerContract } from "../contract.ts";
import { MAX_MESSAGE_SIZE, newQueue } from "./support.ts";

async function place(type, shared) {
  const made = await newQueue({ "x-queue-type": type }), { url, queue, server } = made;
  return {
    ...{ reading: { url, queue, shared }, writing: { url }, topic: queue, tooLarge: MAX_MESSAGE_SIZE + 1 },
    stop: () => server.control("stop_app"),
    start: () => server.control("start_app"),
    close: () => made[Symbol.asyncDispose](),
  };
}

const common = { test: rabbitMqTest, adapter, keeps: "queue" };

brokerContract({ ...common, name: "classic queue", sharing: "none", can: ["outage"], place: () => place("classic") });
brokerContract({ ...common, name: "shared quorum queue", sharing: "messages", place: () => place("quorum", true) });
