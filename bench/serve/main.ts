// deno task bench:serve [--seconds N] [--rounds N] [webhooks | lone | idle | extras] [words of a row]
// deno task bench:serve triggers [words of a row]
import { parseArgs } from "node:util";
import { printRow } from "../report.ts";
import { type Extra, EXTRAS } from "./extras.ts";
import { type Load, load, loneRequests, type Post, SMALL } from "./load.ts";
import { type Peer, REPLY, startNodeRed, startSohara } from "./peers.ts";
import { sleep, whole } from "./process.ts";
import { printTriggers } from "./triggers.ts";

const { values: flags, positionals: words } = parseArgs({
  allowPositionals: true,
  options: { seconds: { type: "string", default: "5" }, rounds: { type: "string", default: "3" } },
});
const seconds = Number(flags.seconds), rounds = Number(flags.rounds);
const isChosen = (name: string) => words.every((word) => new RegExp(word).test(name));

const WARM_UP = 2;

type Contender = [name: string, run: () => Promise<Load>];

async function warmLoad(peer: Peer, post?: Post): Promise<Load> {
  await load(peer, WARM_UP, post);
  return await load(peer, seconds, post);
}

async function onNodeRed(): Promise<Load> {
  await using peer = await startNodeRed();
  return await warmLoad(peer);
}

async function onSohara({ flows, during }: Partial<Extra> = {}, post?: Post): Promise<Load> {
  await using peer = await startSohara(flows);
  const ended = new AbortController();
  const [result] = await Promise.all([warmLoad(peer, post).finally(() => ended.abort()), during?.(peer, ended.signal)]);
  return result;
}

/** Prints the median round of each. They alternate, so that a change in the machine's load hits all alike. */
async function compare(title: string, contenders: Contender[]): Promise<void> {
  const samples = contenders.map((): Load[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, [, run]] of contenders.entries()) samples[index].push(await run());
  }
  const medians = samples.map((loads) => loads.sort((a, b) => a.linesPerSecond - b.linesPerSecond)[rounds >> 1]);
  printRow([title, "Lines a second", "Ratio", "p50, ms", "p99, ms", "CPU µs a request", "MB"], true);
  medians.forEach(({ linesPerSecond, p50, p99, cpuMicroseconds, megabytes }, index) => {
    const ratio = `${(linesPerSecond / medians[0].linesPerSecond).toFixed(2)}×`;
    const times = [p50, p99, cpuMicroseconds].map((time) => time.toFixed(1));
    printRow([contenders[index][0], whole(linesPerSecond), ratio, ...times, whole(megabytes)]);
  });
  console.log();
}

async function lone(): Promise<string> {
  await using peer = await startSohara();
  const times = await loneRequests(peer, 100);
  return `${times[50].toFixed(1)} ms at the median, ${times[95].toFixed(1)} ms at p95`;
}

async function idle(): Promise<string> {
  await using peer = await startSohara();
  await sleep(2000);
  const before = peer.server.cpuSeconds();
  await sleep(1000 * seconds);
  const used = (peer.server.cpuSeconds() - before) / seconds;
  return `${(100 * used).toFixed(1)}% of a core, ${whole(peer.server.megabytes())} MB`;
}

const WEBHOOKS: Contender[] = [
  ["Node-RED", onNodeRed],
  ["Sohara", onSohara],
  ["Sohara, with a reply", () => onSohara({ flows: { "webhook.yaml": REPLY } })],
  ["Sohara, with an idempotency key", () => onSohara({}, { body: SMALL, isKeyed: true })],
];

const webhooks = WEBHOOKS.filter(([name]) => isChosen(`webhooks: ${name}`));
if (webhooks.length > 0) await compare("Webhook to file", webhooks);
const extras = EXTRAS.filter(({ name }) => isChosen(`extras: ${name}`));
if (extras.length > 0) {
  const all = [{ name: "nothing" }, ...extras];
  await compare("Beside the load", all.map((extra) => [extra.name, () => onSohara(extra)]));
}
if (isChosen("lone")) console.log(`A lone request: ${await lone()}`);
if (isChosen("idle")) console.log(`Idle: ${await idle()}`);
if (words.length === 0 || words[0] === "triggers") await printTriggers((name) => isChosen(`triggers: ${name}`));
