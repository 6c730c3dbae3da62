// Queues on the broker in memory, whose consumers compete for messages. What one of them leaves unacknowledged is delivered
// again, and is recognised by the receipts that all members have stored.

import { ReadAhead } from "../../src/brokers/read_ahead.ts";
import { SoharaError } from "../../src/util/errors.ts";
import { batchOf, DOWN } from "./memory_broker.ts";

/** The `BrokerAdapter` that takes each topic of one partition for a queue. */
export function queueAdapter(broker) {
  const queues = new Map();
  const queueOf = (topic) => {
    if (broker.isDown) throw new SoharaError(DOWN);
    return queues.getOrInsertComputed(topic, () => new MemoryQueue(broker, topic));
  };
  return {
    async consume({ topic }, host) {
      const stored = await host.positions();
      return new QueueConsumer(queueOf(topic), host, stored.get(host.member) ?? []);
    },
    monitor: ({ topic }) => ({
      lag: (positions) =>
        Promise.try(() => {
          const { log, acknowledged } = queueOf(topic);
          return new Map([[topic, log.length - acknowledged.union(receiptsIn(positions)).size]]);
        }),
      close: () => Promise.resolve(),
    }),
    produce: broker.adapter.produce,
  };
}

const receiptsIn = (positions) => new Set([...positions.values()].flat());

class MemoryQueue {
  acknowledged = new Set();
  /** The offsets that came back from a consumer. */
  returned = [];
  consumers = [];
  #next = 0;

  constructor(broker, topic) {
    Object.assign(this, { broker, topic, log: broker.topics.get(topic)[0].messages });
  }

  /** Deals what is ready to the consumers in turn. */
  deliver() {
    const { consumers } = this;
    if (this.broker.isDown || consumers.length === 0) return;
    const fresh = Array.from({ length: this.log.length - this.#next }, () => this.#next++);
    const deal = (offsets, isAgain) =>
      Map.groupBy(offsets, (offset) => consumers[offset % consumers.length])
        .forEach((own, consumer) => consumer.receive(own, isAgain));
    deal(this.returned.splice(0).sort((a, b) => a - b), true);
    deal(fresh, false);
  }
}

class QueueConsumer {
  #buffer = new ReadAhead();
  #delivered = [];
  #receiving = Promise.resolve();
  /** Those of an earlier consumer with this name stay until their messages are acknowledged. */
  #receipts;

  constructor(queue, host, receipts) {
    Object.assign(this, { queue, host });
    this.#receipts = receipts;
    queue.consumers.push(this);
    queue.broker.consumers.add(this);
    queue.deliver();
    if (host.stopsAtEnd) this.#receiving = this.#receiving.then(() => this.#buffer.end());
    this.hasAll = host.stopsAtEnd;
  }

  fetch() {
    this.queue.deliver();
  }

  receive(offsets, isAgain) {
    const { queue, host } = this;
    this.#delivered.push(...offsets);
    if (this.hasAll) return;
    this.#receiving = this.#receiving.then(async () => {
      const done = receiptsIn(isAgain ? await host.positions() : new Map()).intersection(new Set(offsets));
      for (const offset of done) queue.acknowledged.add(offset);
      const due = offsets.filter((offset) => !queue.acknowledged.has(offset));
      const slice = (start, end) => this.#batchOf(due.slice(start, end));
      if (due.length > 0) this.#buffer.push(host.member, { count: due.length, bytes: 0, timeOf: () => 0, slice });
    }).catch((error) => this.#buffer.end(error));
  }

  wait(signal) {
    return this.#buffer.wait(signal);
  }

  take(limit) {
    return this.#buffer.take(limit);
  }

  acknowledge(batches) {
    const { broker, acknowledged } = this.queue;
    if (broker.isDown || broker.losesAcknowledgements) return Promise.reject(new SoharaError(DOWN));
    for (const offset of batches.flatMap(({ position }) => position)) acknowledged.add(offset);
    return Promise.resolve();
  }

  trouble() {
    return this.queue.broker.isDown ? DOWN : undefined;
  }

  close() {
    const { queue } = this;
    queue.consumers = queue.consumers.filter((each) => each !== this);
    queue.broker.consumers.delete(this);
    queue.returned.push(...this.#delivered.splice(0).filter((offset) => !queue.acknowledged.has(offset)));
    queue.deliver();
    this.#buffer.end();
    return Promise.resolve();
  }

  #batchOf(offsets) {
    const { topic, log, acknowledged } = this.queue;
    const position = this.#receipts = [...this.#receipts.filter((offset) => !acknowledged.has(offset)), ...offsets];
    return { partition: this.host.member, position, ...batchOf(topic, 0, log, offsets) };
  }
}
