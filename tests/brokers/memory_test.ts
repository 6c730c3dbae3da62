import { brokerContract } from "./contract.ts";
import { MemoryBroker } from "./memory_broker.ts";
import { queueAdapter } from "./memory_queue.ts";

const broker = new MemoryBroker();

function place({ partitions }) {
  const topic = broker.createTopic(crypto.randomUUID(), partitions);
  return {
    ...{ reading: { topic }, writing: {}, topic, tooLarge: broker.maxBytes + 1 },
    removeFirst: (count) => broker.removeBefore(topic, 0, count),
    addPartition: () => broker.createTopic(topic, partitions + 1),
    stop: () => broker.setDown(true),
    start: () => broker.setDown(false),
  };
}

brokerContract({
  name: "a topic in memory",
  adapter: broker.adapter,
  keeps: "log",
  sharing: "partitions",
  hasKeys: true,
  can: ["removeFirst", "addPartition", "outage"],
  place,
});

brokerContract({
  name: "a queue in memory",
  adapter: queueAdapter(broker),
  keeps: "queue",
  sharing: "messages",
  can: ["outage"],
  place: () => place({ partitions: 1 }),
});
