// Each trigger and each kind of body, small and large, on one job: set a field and append the record to a file.
import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { rmSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { sohara } from "../../tests/support/cli.ts";
import { seeded } from "../data.ts";
import { printRow } from "../report.ts";
import { load, type Post, SMALL } from "./load.ts";
import { flow, folderWith, HOOK, type Peer, startNodeRed, startSohara, TAG, WRITE } from "./peers.ts";
import { lineCounter, serve, until, whole } from "./process.ts";

const KB = 1000, MB = 1_000_000, LARGEST = 10 * 2 ** 20 - KB;
const SECRET = "a secret for the benchmark";

const random = seeded(7);
const WORDS = ["fragile", "größer", "leave at the door", "東京", "gift", "second floor", "été"];

function orders(count: number) {
  return Array.from({ length: count }, (_, id) => ({
    id,
    customer: `c${random(1000)}`,
    amount: random(50_000) / 100,
    paid: random(4) > 0,
    note: `${WORDS[random(WORDS.length)]} ${random(1e6).toString(36)}`,
  }));
}

/** As many orders as come to just under so many bytes of JSON. */
const ordersOf = (bytes: number) => orders(Math.floor(bytes / 85));
const linesOf = (records: object[]) => records.map((record) => `${JSON.stringify(record)}\n`).join("");
const document = (bytes: number) => JSON.stringify({ batch: random(1e6), orders: ordersOf(bytes) });

function table(bytes: number, type: string, text: (records: object[]) => string): Post {
  const records = ordersOf(bytes);
  return { body: text(records), headers: { "Content-Type": type }, records: records.length };
}

const array = (bytes: number) => table(bytes, "application/json", JSON.stringify);
const jsonLines = (bytes: number) => table(bytes, "application/x-ndjson", linesOf);
const csv = (bytes: number) =>
  table(bytes, "text/csv", (all) => [Object.keys(all[0]), ...all.map(Object.values)].join("\n"));
const form = (fields: object): Post => ({
  body: String(new URLSearchParams({ ...fields })),
  headers: { "Content-Type": "application/x-www-form-urlencoded" },
});
const gzipped = (post: Post): Post => ({
  ...post,
  body: gzipSync(post.body),
  headers: { ...post.headers, "Content-Encoding": "gzip" },
});
const signed = (body: string): Post => ({
  body,
  headers: { "X-Hub-Signature-256": `sha256=${createHmac("sha256", SECRET).update(body).digest("hex")}` },
});

const SPLIT = flow(HOOK, "{ type: split, by: $ }", TAG, WRITE);
const SIGNED = flow(`${HOOK}, auth: { hmac: { scheme: github, secret: ${SECRET} } }`, TAG, WRITE);

/** `isShared`: Node-RED gets the same requests. */
const REQUESTS: { name: string; post(): Post; flow?: string; isShared?: true }[] = [
  { name: "JSON, 90 B", post: () => ({ body: SMALL }), isShared: true },
  { name: "JSON, 10 KB", post: () => ({ body: document(10 * KB) }), isShared: true },
  { name: "JSON, 1 MB", post: () => ({ body: document(MB) }), isShared: true },
  { name: "JSON, 10 MiB", post: () => ({ body: document(LARGEST) }) },
  { name: "an array, split, 1 MB", post: () => array(MB), flow: SPLIT },
  { name: "JSON Lines, 10 KB", post: () => jsonLines(10 * KB) },
  { name: "JSON Lines, 10 MiB", post: () => jsonLines(LARGEST) },
  { name: "CSV, 100 rows", post: () => csv(8500) },
  { name: "CSV, 100,000 rows", post: () => csv(8.5 * MB) },
  { name: "a form, 90 B", post: () => form(orders(1)[0]), isShared: true },
  { name: "a form, 20 KB", post: () => form({ payload: document(10 * KB) }) },
  { name: "gzip, 90 B", post: () => gzipped({ body: SMALL }), isShared: true },
  { name: "gzip, 1 MB of JSON Lines", post: () => gzipped(jsonLines(MB)) },
  { name: "signed, 90 B", post: () => signed(SMALL), flow: SIGNED },
];

const FIRST = "type: queue, topic: first";
const queue = (options = "") => [flow(`${FIRST}, ${options}`, TAG, WRITE)];
const via = (sink: string, trigger: string) => [flow(FIRST, `{ kind: sink, ${sink} }`), flow(trigger, TAG, WRITE)];
const RELAY = via("type: queue, topic: next", "type: queue, topic: next");
const BROADCAST = via("type: publish, topic: news", "type: subscribe, topic: news");
const state = (key: string) => via(`type: state, scope: s, key: "\${${key}}"`, "type: state");
const stream = (item: string) => via(`type: stream, stream: s, item: "\${${item}}"`, "type: stream");
const small = (count: number) => () => linesOf(orders(count));
const large = (count: number) => () => Array.from({ length: count }, () => `${document(10 * KB)}\n`).join("");

/** The flows consume the messages, which wait in the topic `first`. */
const BACKLOGS: [name: string, flows: string[], messages?: () => string][] = [
  ["queue, 80 B", queue(), small(400_000)],
  ["queue, 10 KB", queue(), large(4000)],
  ["queue to queue, 80 B", RELAY, small(300_000)],
  ["queue, order_by with 1,000 keys", queue("order_by: customer"), small(300_000)],
  ["queue, order_by with 2 keys", queue("order_by: paid"), small(300_000)],
  ["subscribe, 80 B", BROADCAST, small(100_000)],
  ["subscribe, 10 KB", BROADCAST, large(2000)],
  ["state, 80 B, 1,000 keys", state("customer"), small(100_000)],
  ["state, 80 B, new keys", state("id"), small(50_000)],
  ["state, 10 KB, new keys", state("batch"), large(1000)],
  ["stream, 80 B, 1,000 items", stream("customer"), small(100_000)],
  ["stream, 10 KB, new items", stream("batch"), large(1000)],
  ["cron, every millisecond", [flow("type: cron, every: 1ms, overlap: queue", TAG, WRITE)]],
];

/** How long a backlog is watched at most. */
const WATCHED = 1200;

interface Figures {
  linesPerSecond: number;
  bytesPerLine: number;
  megabytes?: number;
  p99?: number;
}

const removing = (folder: string) => ({ [Symbol.dispose]: () => rmSync(folder, { recursive: true }) });

function bytesPerLine(folder: string): number {
  return Deno.statSync(`${folder}/events.jsonl`).size / lineCounter(`${folder}/events.jsonl`)();
}

async function underLoad(peer: Peer, post: Post): Promise<Figures> {
  return { ...await load(peer, 1, post), bytesPerLine: bytesPerLine(peer.folder) };
}

async function consumed(flows: string[], messages = ""): Promise<Figures> {
  const files = Object.fromEntries(flows.map((text, at) => [`flow${at}.yaml`, text]));
  const folder = folderWith({ ...files, "fill.yaml": "steps: [{ kind: sink, type: queue, topic: first }]" });
  using _removed = removing(folder);
  const { code, stderr } = await sohara(["run", "fill.yaml"], { cwd: folder, stdin: messages });
  assert.equal(code, 0, stderr);
  const countLines = lineCounter(`${folder}/events.jsonl`), all = messages.split("\n").length - 1 || Infinity;
  await using server = serve(folder);
  await server.printed(/(ready)/);
  const started = performance.now(), elapsed = () => performance.now() - started;
  await until("the messages", () => countLines() >= all || (elapsed() > WATCHED && countLines() > 0));
  const linesPerSecond = 1000 * countLines() / elapsed();
  return { linesPerSecond, bytesPerLine: bytesPerLine(folder), megabytes: server.megabytes() };
}

/** The same job with no server and no store, start-up included. */
async function underRun(count: number): Promise<Figures> {
  const folder = folderWith({ "job.yaml": `steps: [${TAG}, ${WRITE}]`, "in.jsonl": linesOf(orders(count)) });
  using _removed = removing(folder);
  const started = performance.now(), { code, stderr } = await sohara(["run", "job.yaml", "in.jsonl"], { cwd: folder });
  assert.equal(code, 0, stderr);
  return { linesPerSecond: 1000 * count / (performance.now() - started), bytesPerLine: bytesPerLine(folder) };
}

function print(name: string, { linesPerSecond, bytesPerLine, p99, megabytes }: Figures, peer?: Figures): void {
  const ratio = peer ? `${(linesPerSecond / peer.linesPerSecond).toFixed(1)}×` : "";
  const written = (linesPerSecond * bytesPerLine / MB).toFixed(1);
  printRow([name, whole(linesPerSecond), written, p99?.toFixed(0) ?? "", megabytes ? whole(megabytes) : "", ratio]);
}

export async function printTriggers(isChosen: (name: string) => boolean): Promise<void> {
  printRow(["Trigger and input", "Records a second", "MB a second", "p99, ms", "Memory, MB", "To Node-RED"], true);
  const requests = REQUESTS.filter(({ name }) => isChosen(`http, ${name}`));
  await using nodeRed = requests.some(({ isShared }) => isShared) ? await startNodeRed() : undefined;
  if (nodeRed) await load(nodeRed, 2);
  for (const { name, post: make, flow, isShared } of requests) {
    const post = make(), theirs = isShared && await underLoad(nodeRed!, post);
    await using peer = await startSohara(flow ? { "webhook.yaml": flow } : {});
    await load(peer, 1, post);
    print(`http, ${name}`, await underLoad(peer, post), theirs);
  }
  for (const [name, flows, messages] of BACKLOGS.filter(([name]) => isChosen(name))) {
    print(name, await consumed(flows, messages?.()));
  }
  if (isChosen("run")) print("`sohara run`, for comparison", await underRun(1_000_000));
}
