// The broker of a simulated machine. It is the tests' broker in memory, which holds to the contract as the real adapters
// do, and each call between it and a process is a task of that process.
import { BROKERS } from "../../../src/brokers/mod.ts";
import { RecordError } from "../../../src/util/errors.ts";
import { MemoryBroker } from "../../brokers/memory_broker.ts";
import { queueAdapter } from "../../brokers/memory_queue.ts";
import { type BrokerTrouble, RELAY } from "../brokers.ts";
import type { Broker } from "../machine.ts";
import { current, type Scheduler, type SimulatedProcess } from "./scheduler.ts";

/** How long the partitions and messages of a process that has died stay with it. */
const SESSION_TIMEOUT = 1500;
const REFUSALS = { invalid: {}, broken: { class: "io" }, busy: { class: "io", outage: true } };

const brokers = new WeakMap<Scheduler, SimulatedBroker>();
const topicOf = ({ topic, subject, queue }) => ({ topic: topic ?? subject ?? queue });

export class SimulatedBroker implements Broker {
  readonly memory = Object.assign(new MemoryBroker(), { dropsRepeats: true });
  readonly #queues = queueAdapter(this.memory);
  readonly #host = current()!;

  /** `web` is the address of the destinations, which get the messages of all topics but one. */
  constructor(readonly web: string, partitions: number) {
    this.memory.createTopic(RELAY, partitions);
    brokers.set(this.#host.scheduler, this);
  }

  trouble(how: BrokerTrouble): void {
    const { memory } = this, consumers = [...memory.consumers];
    if (how === "down" || how === "up") memory.setDown(how === "down");
    else if (how === "lost acknowledgements") memory.losesAcknowledgements = true;
    else if (how === "new partition") memory.createTopic(RELAY, memory.topics.get(RELAY).length + 1);
    else if (how === "rebalance") memory.groups.forEach((group) => memory.rebalance(group, 1));
    else if (consumers.length > 0) memory.expel(consumers[this.#host.scheduler.random(consumers.length)]);
  }

  /** Kafka has partitions, and the others have queues. */
  adapterOf(type: string) {
    return type === "kafka" ? this.memory.adapter : this.#queues;
  }

  async consume(process: SimulatedProcess, type: string, options, host) {
    const { memory } = this, asTask = (call) => (...given) => process.later(() => call(...given));
    const { positions, assigned, revoked } = host;
    const calls = { positions: asTask(positions), assigned: asTask(assigned), revoked: asTask(revoked) };
    const consumer = await effect(process, () => this.adapterOf(type).consume(topicOf(options), { ...host, ...calls }));
    const giveUp = () => type === "kafka" ? memory.expel(consumer, true) : consumer.close();
    const expire = () => this.#host.at(process.scheduler.now + SESSION_TIMEOUT, giveUp);
    if (process.isAlive) process.onExit.add(expire);
    else expire();
    return {
      wait: (signal) => consumer.wait(signal).then((hasMore) => process.later(() => hasMore)),
      take: (limit) => consumer.take(limit),
      trouble: () => consumer.trouble(),
      acknowledge: (batches) => effect(process, () => consumer.acknowledge(batches)),
      close: () => effect(process, () => (process.onExit.delete(expire), consumer.close())),
    };
  }

  /** A kill may come between the broker's taking the messages and its confirmation. */
  async send(process: SimulatedProcess, messages, signal: AbortSignal) {
    if (messages[0].topic !== RELAY) return await this.#call(messages, signal);
    const refusals = await effect(process, () => this.memory.adapter.produce().send(messages));
    return await effect(process, () => refusals);
  }

  async #call(messages, signal: AbortSignal) {
    const calls = messages.map(({ topic, body, id }) => {
      const { k, n } = JSON.parse(new TextDecoder().decode(body));
      return { path: `/${topic}/${k}/${n}`, key: id };
    });
    const reply = await fetch(`${this.web}/messages`, { method: "POST", body: JSON.stringify(calls), signal });
    const outcomes: string[] = await reply.json(), refusals = new Map();
    if (outcomes.includes("down")) throw new RecordError("down", { class: "io", outage: true, affectsAll: true });
    for (const [index, outcome] of outcomes.entries()) {
      if (outcome !== "taken") refusals.set(index, new RecordError(outcome, REFUSALS[outcome]));
    }
    return refusals;
  }
}

function effect<T>(process: SimulatedProcess, work: () => T): Promise<T> {
  return process.later(() => (process.beforeEffect(), work()));
}

/** Call it before the steps' definitions are loaded. */
export function substituteBrokers(): void {
  for (const [type, real] of Object.entries(BROKERS)) {
    const own = () => brokers.get(current()!.scheduler)!;
    const adapter = {
      consume: (options, host) => own().consume(current()!, type, options, host),
      monitor(options, context) {
        const monitor = own().adapterOf(type).monitor(topicOf(options), context);
        return { ...monitor, lag: (positions) => current()!.later(() => monitor.lag(positions)) };
      },
      produce: () => ({
        send: (messages, signal) => own().send(current()!, messages, signal),
        close: () => Promise.resolve(),
      }),
    };
    BROKERS[type] = () => current() ? Promise.resolve({ default: adapter }) : real();
  }
}
