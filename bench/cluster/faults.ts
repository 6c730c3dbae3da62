import assert from "node:assert/strict";
import { linesOf } from "../../tests/server/support.ts";
import { sleep, until } from "../serve/process.ts";
import type { Node, Rig } from "./rig.ts";

// Each flow writes a topic in the commit that takes the event, so the topics show just what was committed.
const FLOWS = {
  "shared.yaml": `
triggers: [{ type: http, method: POST, path: /shared }]
steps: [{ kind: sink, type: queue, topic: shared }, { type: file, path: shared.jsonl }]`,
  "owned.yaml": `
triggers: [{ type: http, method: POST, path: /owned }]
steps:
  - { type: map, state: { count: 0 }, expr: { state.count: state.count + 1, count: state.count } }
  - { kind: sink, type: queue, topic: owned }
  - { type: file, path: owned.jsonl }`,
  "ticks.yaml": `
triggers: [{ type: cron, every: 1s, overlap: queue }]
steps: [{ kind: sink, type: queue, topic: ticks }]`,
};

const TOPICS = ["shared", "owned"] as const;
const SENDERS = 16, REQUEST_TIMEOUT = 1000;
/** Longer than a lease. */
const FAULT_TIME = 7000;

type Topic = typeof TOPICS[number];
type Sent = { id: number; sent: number };

/** Resolves once the fault has lasted its time. */
export type Fault = (rig: Rig, owner: Node) => Promise<void>;

export const killOwner: Fault = async (_, { process }) => {
  await process.stop("SIGKILL");
  await sleep(FAULT_TIME);
};

export const killLeader: Fault = async (rig) => {
  await rig.servers.killLeader();
  await sleep(FAULT_TIME);
};

export const freezeOwner: Fault = async (_, { process: { child } }) => {
  child.kill("SIGSTOP");
  await sleep(FAULT_TIME);
  child.kill("SIGCONT");
  await sleep(1500);
};

export async function underLoad(rig: Rig, fault: Fault): Promise<string> {
  const nodes = await Promise.all([0, 1, 2].map(() => rig.addNode(FLOWS)));
  const urls = await Promise.all(nodes.map(({ process }) => process.url()));
  const accepted = { shared: new Set<number>(), owned: new Set<number>() };
  const has = (file: string) => ({ folder }: Node) => linesOf(folder, file).length > 0;
  let isSending = true, nextId = 0;
  const senders = Array.from({ length: SENDERS }, async (_, sender) => {
    for (const topic = TOPICS[sender % 2]; isSending;) {
      const record = { id: nextId++, sent: Date.now() };
      await deliver([...urls.slice(sender % 3), ...urls.slice(0, sender % 3)], topic, record);
      accepted[topic].add(record.id);
    }
  });
  try {
    await until("work on every node", () => nodes.every(has("shared.jsonl")) && nodes.some(has("owned.jsonl")));
    await fault(rig, nodes.find(has("owned.jsonl"))!);
  } finally {
    isSending = false;
    await Promise.all(senders);
  }

  let longest = 0;
  for (const topic of TOPICS) {
    let committed: (Sent & { count: number; wrote: number })[] = [];
    await until(`every event of "${topic}"`, async () => {
      committed = await rig.committedTo<Sent & { count: number }>(topic).catch(() => []);
      return committed.length >= accepted[topic].size;
    }, 20);
    assert.deepEqual(new Set(committed.map(({ id }) => id)), accepted[topic], "an accepted event was lost");
    assert.equal(committed.length, accepted[topic].size, "an event was committed twice");
    if (topic === "owned") assert.ok(committed.every(({ count }, at) => count === at + 1), "a stale owner committed");
    const lines = nodes.flatMap(({ folder }) => linesOf(folder, `${topic}.jsonl`));
    assert.deepEqual(new Set(lines.map((line) => JSON.parse(line).id)), accepted[topic], "the files lack an event");
    longest = committed.reduce((most, { sent, wrote }) => Math.max(most, wrote - sent), longest);
  }
  const ended = Date.now();
  let ticks: { at: number; wrote: number }[] = [];
  await until("the schedule to catch up", async () => {
    const committed = await rig.committedTo<{ scheduled_at: string }>("ticks");
    ticks = committed.map(({ scheduled_at, wrote }) => ({ at: Date.parse(scheduled_at), wrote }));
    return ticks.some(({ at }) => at >= ended);
  }, 20);
  assert.ok(ticks.every(({ at }, index) => at === ticks[0].at + 1000 * index), "a tick was missed or fired twice");
  longest = Math.max(longest, ...ticks.map(({ at, wrote }) => wrote - at));
  assert.ok(longest < 10_000, `an event waited ${longest} ms`);
  return `${nextId} events and ${ticks.length} ticks, each committed once; ` +
    `the longest wait from sending to processing was ${(longest / 1000).toFixed(1)} s`;
}

/** Tries one node after another under one idempotency key, as a sender behind a load balancer does. */
async function deliver(urls: string[], topic: Topic, record: Sent): Promise<void> {
  for (let tries = 0; Date.now() < record.sent + 30_000; tries++) {
    const status = await fetch(new URL(topic, urls[tries % urls.length]), {
      method: "POST",
      body: JSON.stringify(record),
      headers: { "content-type": "application/json", "idempotency-key": String(record.id) },
      signal: AbortSignal.timeout(REQUEST_TIMEOUT),
    }).then(async (response) => (await response.text(), response.status)).catch(() => undefined);
    if (status === 202) return;
    assert.ok(status === undefined || status === 503, `a webhook got ${status}`);
    await sleep(20);
  }
  throw new Error("no node took an event for 30 seconds");
}
