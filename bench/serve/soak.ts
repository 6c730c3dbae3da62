// deno task soak [--minutes N] [--rate N]
// Sends webhooks at a fixed rate through dedup, a queue and shared state, and prints how memory and the store grow.
import { parseArgs } from "node:util";
import { printRow } from "../report.ts";
import { post } from "./load.ts";
import { startSohara } from "./peers.ts";
import { lineCounter, megabytesIn, sleep, until } from "./process.ts";

const { values: flags } = parseArgs({
  options: { minutes: { type: "string", default: "10" }, rate: { type: "string", default: "500" } },
});
const duration = 60_000 * Number(flags.minutes), rate = Number(flags.rate);

const SAMPLES = 20, CONNECTIONS = 16;
/** The last quarter's peak may be this much above that of the third. */
const LEEWAY = 1.1;

await using peer = await startSohara({
  "webhook.yaml": `
triggers: [{ id: hook, type: http }]
steps: [{ type: dedup, keys: [id], within: 10s }, { kind: sink, type: queue, topic: readings }]`,
  "keep.yaml": `
triggers: [{ type: queue, topic: readings }]
steps: [{ kind: sink, type: state, scope: devices, key: "\${device}" }]`,
  "write.yaml": `
triggers: [{ type: state, scope: devices }]
steps: [{ kind: sink, type: file, path: events.jsonl }]`,
});

const started = performance.now(), elapsed = () => performance.now() - started;
const countLines = lineCounter(`${peer.folder}/events.jsonl`),
  peaks = { memory: [] as number[], store: [] as number[] };
let sent = 0, heard = 0;

async function send(): Promise<void> {
  while (elapsed() < duration) {
    const id = sent++;
    await sleep(Math.max(1000 * id / rate - elapsed(), 0));
    await post(peer.url, { id, device: `d${id % 1000}`, celsius: id % 400 / 10 });
  }
}

async function watch(): Promise<void> {
  printRow(["Seconds", "Sent", "Written", "Memory, MB", "Store, MB"], true);
  for (let sample = 1; sample <= SAMPLES; sample++) {
    await sleep(Math.max(duration * sample / SAMPLES - elapsed(), 0));
    const memory = peer.server.megabytes(), store = megabytesIn(`${peer.folder}/.sohara`);
    peaks.memory.push(memory);
    peaks.store.push(store);
    printRow([(elapsed() / 1000).toFixed(0), String(sent), String(countLines()), memory.toFixed(0), store.toFixed(1)]);
    // A flow that fails says so, and the table would only show that it has stopped.
    const said = peer.server.output.slice(heard);
    heard += said.length;
    if (said) console.error(said.trimEnd());
  }
}

await Promise.all([watch(), ...Array.from({ length: CONNECTIONS }, send)]);
await until("a line for each request", () => countLines() === sent);
for (const [name, samples] of Object.entries(peaks)) {
  const [third, last] = [2, 3].map((quarter) =>
    Math.max(...samples.slice(quarter * SAMPLES / 4).slice(0, SAMPLES / 4))
  );
  const isLevel = last <= LEEWAY * third;
  console.log(
    `The ${name} ${isLevel ? "has levelled off" : "still grows"}: ${third.toFixed(1)} MB, then ${last.toFixed(1)} MB`,
  );
  if (!isLevel) Deno.exitCode = 1;
}
