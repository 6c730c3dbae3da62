// Copies a stream unread, with an id on each message, and acknowledges what has been confirmed.

import { jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";

const BATCH = 4096;
const [servers, group] = Deno.args;
const manager = await jetstreamManager(await connect({ servers, noAsyncTraces: true })), stream = manager.jetstream();
await manager.consumers.add("in", { durable_name: group, ack_policy: "explicit", max_ack_pending: -1 });
const consumer = await stream.consumers.get("in", group);
const fetchBatch = async (max_messages: number) => await Array.fromAsync(await consumer.fetch({ max_messages }));

for (let next = fetchBatch(BATCH);;) {
  const batch = await next;
  // A request for more than is left would wait until it expires.
  next = fetchBatch(Math.min(BATCH, batch.at(-1)?.info.pending || BATCH));
  await Promise.all(
    batch.map(({ data, seq }) => stream.publish("out.orders", data, { msgID: `${group}-${seq}`, timeout: 30_000 })),
  );
  for (const message of batch) message.ack();
}
