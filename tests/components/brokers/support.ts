import assert from "node:assert/strict";
import { toPlain } from "../../../src/data/value.ts";
import { checkFlow } from "../../../src/flow/mod.ts";
import { runPlan } from "../../../src/runtime/run.ts";
import { MemoryBroker } from "../../brokers/memory_broker.ts";
import { scratch } from "../../support/cli.ts";

export const SOURCE = { id: "in", kind: "source", type: "memory", topic: "in" };
export const SINK = { id: "out", kind: "sink", type: "memory", topic: "out" };

/** A broker with the topics `in` and `out`, and a folder in which flows run against it. */
export function setUp(messages = [], { partitions = 1, files = {} } = {}) {
  const broker = new MemoryBroker(), folder = scratch(files), registry = broker.registry();
  broker.append(broker.createTopic("in", partitions), messages);
  broker.createTopic("out", partitions);
  const tryRun = async (flow, options = {}) => {
    const logged = [], given = Array.isArray(flow) ? { steps: flow } : flow;
    const { plan } = await checkFlow({ name: "f", ...given }, {
      registry,
      folder: folder.cwd,
      isRun: true,
      ...options.loading,
    });
    const log = ({ message }) => logged.push(message);
    const outcome = await runPlan(plan, { registry, threads: 1, log, data: folder.path("data"), ...options });
    const sinks = Object.fromEntries(Array.from(outcome.collected, ([id, records]) => [id, records.map(toPlain)]));
    return { ...outcome, ...sinks, logged };
  };
  const run = async (flow, options) => {
    const outcome = await tryRun(flow, options);
    assert.ifError(outcome.error);
    return outcome;
  };
  return { broker, folder, registry, tryRun, run, [Symbol.dispose]: () => folder[Symbol.dispose]() };
}

/** The records that a source with these options gives, and as `bad` what it can't read. */
export async function readAll(messages, options = {}, steps = []) {
  using world = setUp(messages);
  const { out = [], bad = [] } = await world.run([
    { ...SOURCE, errors_to: "bad", ...options },
    ...steps,
    { id: "out", type: "collect" },
    { id: "bad", type: "collect" },
  ]);
  return { out, bad };
}
