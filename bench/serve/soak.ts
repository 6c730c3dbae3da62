// deno task soak [--minutes N] [--rate N]
// Sends webhooks at a fixed rate through dedup, a queue and shared state, and prints how the server grows.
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

const GAUGES = [
  { name: "Memory, MB", read: () => peer.server.megabytes() },
  { name: "Store, MB", read: () => megabytesIn(`${peer.folder}/.sohara`) },
  { name: "Open files", read: () => peer.server.openFiles() },
];

const started = performance.now(), elapsed = () => performance.now() - started;
const countLines = lineCounter(`${peer.folder}/events.jsonl`), samples: number[][] = [];
const shown = (reading: number) => String(Number(reading.toFixed(1)));
let sent = 0;

async function send(): Promise<void> {
  while (elapsed() < duration) {
    const id = sent++;
    await sleep(Math.max(1000 * id / rate - elapsed(), 0));
    await post(peer.url, { id, device: `d${id % 1000}`, celsius: id % 400 / 10 });
  }
}

async function watch(): Promise<void> {
  printRow(["Seconds", "Sent", "Written", ...GAUGES.map(({ name }) => name)], true);
  while (samples.length < SAMPLES) {
    await sleep(Math.max(duration * (samples.length + 1) / SAMPLES - elapsed(), 0));
    samples.push(GAUGES.map(({ read }) => read()));
    printRow([Math.round(elapsed() / 1000), sent, countLines(), ...samples.at(-1)!].map(shown));
  }
}

try {
  await Promise.all([watch(), ...Array.from({ length: CONNECTIONS }, send)]);
  await until("a line for each request", () => countLines() === sent);
} catch (error) {
  console.error(peer.server.output);
  throw error;
}
GAUGES.forEach(({ name }, index) => {
  const peakIn = (quarter: number) =>
    Math.max(...samples.slice((quarter - 1) * SAMPLES / 4, quarter * SAMPLES / 4).map((sample) => sample[index]));
  const isLevel = peakIn(4) <= LEEWAY * peakIn(3);
  console.log(`${name}: ${shown(peakIn(3))}, then ${shown(peakIn(4))}; ${isLevel ? "level" : "still growing"}`);
  if (!isLevel) Deno.exitCode = 1;
});
