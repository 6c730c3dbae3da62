import assert from "node:assert/strict";
import { EventWriter } from "../../src/messaging/event.ts";
import { Topic } from "../../src/contracts/topic.ts";
import { fromPlain } from "../../src/data/value.ts";
import { lineCounter, sleep, until } from "../serve/process.ts";
import type { Rig } from "./rig.ts";

const QUEUED = 300_000, PER_COMMIT = 2000;
const CALL_MILLISECONDS = 100, CALLS_AT_ONCE = 8, WINDOW = 3000;

async function enqueue({ store }: Rig, count: number): Promise<void> {
  for (let id = 0; id < count;) {
    const writer = new EventWriter(), time = Date.now();
    for (const end = Math.min(id + PER_COMMIT, count); id < end; id++) {
      writer.add({ time }, [fromPlain({ id, customer: `customer-${id % 997}`, amount: id % 500, note: "an order" })]);
    }
    await store.commit({ appends: [{ log: Topic.named("work").log, entries: writer.entries() }] });
  }
}

/** From the first message sent to the last line written, so it counts the way into the store too. */
export async function queueToFile(rig: Rig): Promise<string> {
  const { folder } = await rig.addNode({
    "work.yaml": `
triggers: [{ type: queue, topic: work }]
steps: [{ type: map, expr: { cents: amount * 100 } }, { type: file, path: out.jsonl }]`,
  });
  const countLines = lineCounter(folder.path("out.jsonl")), started = performance.now();
  await enqueue(rig, QUEUED);
  await until("a line for each message", () => countLines() >= QUEUED);
  const rate = Math.round(1000 * QUEUED / (performance.now() - started));
  assert.equal(countLines(), QUEUED);
  assert.ok(rate >= 20_000, `only ${rate} events a second`);
  return `${rate} events a second on one node`;
}

export async function slowCalls(rig: Rig): Promise<string> {
  const called = new Set<number>();
  let repeats = 0;
  await using service = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    const { id } = await request.json();
    await sleep(CALL_MILLISECONDS);
    if (called.has(id)) repeats++;
    called.add(id);
    return new Response("{}");
  });
  await enqueue(rig, 20_000);
  const flows = {
    "work.yaml": `
triggers: [{ type: queue, topic: work }]
steps: [{ kind: sink, type: http, url: "http://127.0.0.1:${service.addr.port}/", concurrency: ${CALLS_AT_ONCE} }]`,
  };
  const rateWith = async (added: number) => {
    await Promise.all(Array.from({ length: added }, () => rig.addNode(flows)));
    await sleep(added * 1000);
    const before = called.size, started = performance.now();
    await sleep(WINDOW);
    return 1000 * (called.size - before) / (performance.now() - started);
  };
  const one = await rateWith(1), three = await rateWith(2), ratio = (three / one).toFixed(2);
  assert.equal(repeats, 0, "a call was made twice");
  assert.ok(three >= 2.5 * one, `three nodes give only ${ratio} times the rate of one`);
  return `${Math.round(one)} calls a second on one node and ${Math.round(three)} on three: ${ratio} times`;
}
