// A broker in memory, with partitions, offsets and groups as Kafka has them. It passes the contract suite, uses no timer,
// and can be made to go down, lose old messages and rebalance.

import { ReadAhead } from "../../src/brokers/read_ahead.ts";
import { defineBroker } from "../../src/components/brokers/definition.ts";
import { opt } from "../../src/contracts/options.ts";
import { builtInRegistry } from "../../src/runtime/registry.ts";
import { RecordError, SoharaError } from "../../src/util/errors.ts";

export const DOWN = "the broker can't be reached";
const bytesOf = (body) => typeof body === "string" ? new TextEncoder().encode(body) : body;
const hashOf = (key) =>
  Array.from(String(key)).reduce((hash, letter) => (31 * hash + letter.codePointAt(0)) % 65_521, 7);

export class MemoryBroker {
  /** By name, a list of `{start, messages}`. Messages before `start` have been removed. */
  topics = new Map();
  /** By name, `{offsets, members}`. */
  groups = new Map();
  consumers = new Set();
  isDown = false;
  /** Acknowledgements fail, so that the group's offsets fall behind. */
  losesAcknowledgements = false;
  /** It drops a message whose id it has seen, as JetStream does. */
  dropsRepeats = false;
  maxBytes = 2 ** 20;
  #ids = new Set();
  #turn = 0;

  /** Makes the topic, or adds partitions to it. */
  createTopic(name, partitions = 1) {
    const topic = this.topics.getOrInsert(name, []);
    while (topic.length < partitions) topic.push({ start: 0, messages: [] });
    for (const { group } of this.consumers) if (group) this.rebalance(group);
    return name;
  }

  /** Each is a body, or `{body, key, headers, partition}`. */
  append(topic, messages) {
    for (const given of messages) {
      const message = given?.body === undefined ? { body: given } : given, partitions = this.topics.get(topic);
      const index = message.partition ??
        (message.key === undefined ? this.#turn++ : hashOf(message.key)) % partitions.length;
      partitions[index].messages.push({ time: Date.now(), ...message, body: bytesOf(message.body) });
    }
    for (const consumer of this.consumers) consumer.fetch();
  }

  /** All that the topic holds, partition by partition, with bodies as text. */
  read(topic) {
    return this.topics.get(topic).flatMap(({ start, messages }, partition) =>
      messages.slice(start).map((each) => ({
        ...{ ...each, partition, bytes: each.body },
        body: each.body && new TextDecoder().decode(each.body),
      }))
    );
  }

  removeBefore(topic, partition, offset) {
    this.topics.get(topic)[partition].start = offset;
  }

  setDown(isDown) {
    this.isDown = isDown;
    for (const consumer of this.consumers) consumer.fetch();
  }

  /** The consumer's session runs out. Unless it `isDead`, it learns that it has lost its partitions, and joins again. */
  async expel(consumer, isDead = false) {
    const { group } = consumer, lost = consumer.stopReading([...consumer.owned]);
    consumer.leave();
    if (isDead) return void this.consumers.delete(consumer);
    await consumer.host.revoked(lost, "lost");
    if (this.consumers.has(consumer)) consumer.join();
    await group.rebalanced;
  }

  /** Deals the partitions anew. `shift` moves them all on by so many members. */
  rebalance(group, shift = 0) {
    group.shift += shift;
    return group.rebalanced = group.rebalanced.then(async () => {
      const members = [...group.members];
      const due = (member) =>
        member.partitions().filter((_, index) => members[(index + group.shift) % members.length] === member);
      await Promise.all(members.map((member) => member.keepOnly(due(member))));
      await Promise.all(members.map((member) => member.takeOn(due(member))));
    });
  }

  /** The `BrokerAdapter`. Its one option for reading is `topic`. */
  adapter = {
    consume: ({ topic }, host) => {
      const [name] = [topic].flat();
      if (this.isDown) return Promise.reject(new SoharaError(DOWN));
      if (!this.topics.has(name)) return Promise.reject(new SoharaError(`there is no topic "${name}"`));
      return Promise.resolve(new MemoryConsumer(this, name, host));
    },
    monitor: ({ topic }, { group, start: from }) => ({
      lag: (positions) => {
        const [name] = [topic].flat(), offsets = this.groups.get(group)?.offsets;
        if (this.isDown) return Promise.reject(new SoharaError(DOWN));
        const lags = (this.topics.get(name) ?? []).map(({ start, messages: { length } }, index) => {
          const partition = `${name}/${index}`;
          const next = positions.get(partition) ?? offsets?.get(partition) ?? (from === "latest" ? length : 0);
          return [partition, length - Math.max(next, start)];
        });
        return Promise.resolve(new Map(lags));
      },
      close: () => Promise.resolve(),
    }),
    produce: () => ({
      send: (messages) =>
        this.isDown
          ? Promise.reject(new RecordError(DOWN, { class: "io", outage: true, affectsAll: true }))
          : Promise.resolve(this.#accept(messages)),
      close: () => Promise.resolve(),
    }),
  };

  /** The built-in types, and the trigger, source and sink `memory` on this broker. */
  registry() {
    const { trigger, source, sink } = defineBroker({
      type: "memory",
      place: "a topic in memory",
      load: () => Promise.resolve({ default: this.adapter }),
      hasKeys: true,
      connection: {},
      reading: {
        options: { topic: opt.text() },
        example: "topic: orders",
        description: ({ topic }) => `topic ${topic}`,
        identity: ({ topic }) => topic,
        sharing: () => "partitions",
      },
      writing: { options: { topic: opt.template() }, example: "topic: orders", topic: ({ topic }) => ["topic", topic] },
    });
    return builtInRegistry().registerTrigger(trigger).register(source).register(sink);
  }

  #accept(messages) {
    const refusals = new Map();
    for (const [index, { topic, key, body, headers, id }] of messages.entries()) {
      if (!this.topics.has(topic)) refusals.set(index, new RecordError(`there is no topic "${topic}"`));
      else if (body?.length > this.maxBytes) refusals.set(index, new RecordError("the message is too large"));
      else if (!this.dropsRepeats || !this.#ids.has(id)) {
        if (this.dropsRepeats) this.#ids.add(id);
        this.append(topic, [{ key, body, headers, id }]);
      }
    }
    return refusals;
  }
}

class MemoryConsumer {
  owned = new Set();
  /** By partition that is being read, the next offset to fetch. */
  #next = new Map();
  #buffer = new ReadAhead();
  /** Resolves when it leaves its group, after which the group waits for it no more. */
  #left;
  #ends;

  constructor(broker, topic, host) {
    const group = { offsets: new Map(), members: new Set(), shift: 0, rebalanced: Promise.resolve() };
    Object.assign(this, { broker, topic, host });
    this.group = host.group === undefined ? group : broker.groups.getOrInsert(host.group, group);
    this.#ends = new Map(this.partitions().map((partition) => [partition, this.#log(partition).messages.length]));
    broker.consumers.add(this);
    this.join();
    if (host.stopsAtEnd) this.group.rebalanced.then(() => this.#buffer.end(this.#outage()));
  }

  partitions() {
    return this.broker.topics.get(this.topic).map((_, index) => `${this.topic}/${index}`);
  }

  join() {
    this.#left = Promise.withResolvers();
    this.group.members.add(this);
    this.broker.rebalance(this.group);
  }

  leave() {
    this.#left.resolve();
    this.group.members.delete(this);
    this.broker.rebalance(this.group);
  }

  stopReading(partitions) {
    for (const partition of partitions) {
      this.owned.delete(partition);
      this.#next.delete(partition);
      this.#buffer.drop(partition);
    }
    return partitions;
  }

  async keepOnly(due) {
    const revoked = this.stopReading([...this.owned].filter((partition) => !due.includes(partition)));
    if (revoked.length > 0) await this.#ask(() => this.host.revoked(revoked, "handed over"));
  }

  async takeOn(due) {
    const added = due.filter((partition) => !this.owned.has(partition));
    if (added.length === 0 || !this.group.members.has(this)) return;
    for (const partition of added) this.owned.add(partition);
    await this.#ask(() => this.host.assigned(added));
    const positions = await this.#ask(() => this.host.positions());
    for (const partition of added.filter((each) => positions && this.owned.has(each))) {
      const { start, messages } = this.#log(partition), stored = positions.get(partition);
      const isAtEnd = this.host.start === "latest" && this.#ends.has(partition);
      const next = stored ?? this.group.offsets.get(partition) ?? (isAtEnd ? messages.length : start);
      this.#next.set(partition, next);
      if (stored === undefined) this.#push(partition, next, next);
    }
    this.fetch();
  }

  fetch() {
    for (const [partition, next] of this.broker.isDown ? [] : this.#next) {
      const { start, messages } = this.#log(partition), from = Math.max(next, start);
      const end = Math.max(from, this.host.stopsAtEnd ? this.#ends.get(partition) ?? 0 : messages.length);
      const missing = next < start ? `offsets ${next} to ${start - 1} of ${partition} were removed unread` : undefined;
      if (end > next) this.#push(partition, from, end, missing);
      this.#next.set(partition, end);
    }
  }

  wait(signal) {
    return this.#buffer.wait(signal);
  }

  take(limit) {
    return this.#buffer.take(limit);
  }

  acknowledge(batches) {
    if (this.broker.isDown || this.broker.losesAcknowledgements) return Promise.reject(new SoharaError(DOWN));
    for (const { partition, position } of batches) this.group.offsets.set(partition, position);
    return Promise.resolve();
  }

  trouble() {
    return this.#outage()?.message;
  }

  close() {
    this.stopReading([...this.owned]);
    if (this.broker.consumers.delete(this)) this.leave();
    this.#buffer.end();
    return Promise.resolve();
  }

  #outage() {
    return this.broker.isDown ? new SoharaError(DOWN) : undefined;
  }

  #log(partition) {
    return this.broker.topics.get(this.topic)[indexOf(partition)];
  }

  /** Gives `undefined` if the consumer leaves its group first, or the call fails. */
  #ask(call) {
    return Promise.race([call(), this.#left.promise]).catch((error) => this.#buffer.end(error));
  }

  #push(partition, from, end, missing) {
    const { topic } = this, log = this.#log(partition).messages, index = indexOf(partition);
    const slice = (start, stop) => ({
      ...{ partition, position: from + stop, missing: start === 0 ? missing : undefined },
      ...batchOf(topic, index, log, Array.from({ length: stop - start }, (_, each) => from + start + each)),
    });
    this.#buffer.push(partition, { count: end - from, bytes: 0, timeOf: (at) => log[from + at].time, slice });
  }
}

const indexOf = (partition) => Number(partition.split("/").at(-1));

/** A `MessageBatch` of the messages at these offsets of a partition's log, but for its name and position. */
export function batchOf(topic, partition, log, offsets) {
  const at = (index) => log[offsets[index]];
  return {
    size: offsets.length,
    bodyOf: (index) => log[offsets[index]].body,
    idOf: (index) => `${topic}-${partition}-${offsets[index]}`,
    idPrefixOf: () => `${topic}-${partition}-`,
    idNumberOf: (index) => offsets[index],
    timeOf: (index) => at(index).time,
    keyOf: (index) => at(index).key,
    headerOf: (index, name) => at(index).headers?.[name],
    detailsOf: (index) => ({
      topic,
      partition,
      offset: offsets[index],
      headers: Object.entries(at(index).headers ?? {}),
    }),
  };
}
