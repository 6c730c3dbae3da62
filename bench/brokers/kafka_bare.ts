// Copies a topic unread, with `acks=all` and an idempotent producer, and commits after each batch is confirmed.

import { Consumer, Producer } from "@platformatic/kafka";
import adapter from "../../src/brokers/kafka/mod.ts";
import { contextOf, Member } from "../../tests/brokers/member.ts";

const BATCH = 5000;
const [broker, input, topic, group, way] = Deno.args;

async function byClient(): Promise<void> {
  const options = { clientId: "bare", bootstrapBrokers: [broker] };
  const consumer = new Consumer({ ...options, groupId: group }),
    producer = new Producer({ ...options, idempotent: true });
  const stream = await consumer.consume({ topics: [input], mode: "earliest", autocommit: false, maxWaitTime: 100 });
  for await (const first of stream) {
    const batch = [first];
    for (let next; batch.length < BATCH && (next = stream.read());) batch.push(next);
    const messages = batch.map(({ key, value, partition }) => ({ topic, key, value, partition }));
    await producer.send({ messages, acks: -1 });
    for (const last of new Map(batch.map((message) => [message.partition, message])).values()) last.commit();
  }
}

async function byAdapter(): Promise<void> {
  const context = contextOf(), brokers = [broker], producer = adapter.produce({ brokers }, context);
  const { consumer } = await Member.join(adapter, { brokers, topic: input }, { group }), decoder = new TextDecoder();
  while (await consumer.wait(context.signal)) {
    const batches = consumer.take(2 * BATCH), messages = [];
    for (const batch of batches) {
      for (let at = 0; at < batch.size; at++) {
        messages.push({ topic, body: batch.bodyOf(at), key: decoder.decode(batch.keyOf(at)), id: batch.idOf(at) });
      }
    }
    await producer.send(messages, context.signal);
    consumer.acknowledge(batches);
  }
}

await (way === "client" ? byClient() : byAdapter());
