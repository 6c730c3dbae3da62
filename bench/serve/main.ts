// deno task bench:serve [--seconds N] [--rounds N] [webhooks | lone | idle | extras | words of an extra]
// deno task bench:serve triggers [words of a row]
import { parseArgs } from "node:util";
import { printRow } from "../report.ts";
import { type Extra, EXTRAS } from "./extras.ts";
import { type Load, load, loneRequests } from "./load.ts";
import { type Peer, startNodeRed, startSohara } from "./peers.ts";
import { sleep, whole } from "./process.ts";
import { printTriggers } from "./triggers.ts";

const { values: flags, positionals: words } = parseArgs({
  allowPositionals: true,
  options: { seconds: { type: "string", default: "5" }, rounds: { type: "string", default: "3" } },
});
const seconds = Number(flags.seconds), rounds = Number(flags.rounds);
const isChosen = (name: string) => words.every((word) => new RegExp(word).test(name));

const WARM_UP = 2;

async function warmLoad(peer: Peer): Promise<Load> {
  await load(peer, WARM_UP);
  return await load(peer, seconds);
}

async function onNodeRed(): Promise<Load> {
  await using peer = await startNodeRed();
  return await warmLoad(peer);
}

async function onSohara({ flows, during }: Partial<Extra> = {}): Promise<Load> {
  await using peer = await startSohara(flows);
  const ended = new AbortController();
  const [result] = await Promise.all([warmLoad(peer).finally(() => ended.abort()), during?.(peer, ended.signal)]);
  return result;
}

/** Prints the median round of each. They take turns, so that a change in the machine's mood hits all alike. */
async function compare(title: string, contenders: [name: string, run: () => Promise<Load>][]): Promise<void> {
  const samples = contenders.map((): Load[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, [, run]] of contenders.entries()) samples[index].push(await run());
  }
  const medians = samples.map((loads) => loads.sort((a, b) => a.linesPerSecond - b.linesPerSecond)[rounds >> 1]);
  printRow([title, "Lines a second", "Ratio", "p50, ms", "p99, ms", "MB"], true);
  medians.forEach(({ linesPerSecond, p50, p99, megabytes }, index) => {
    const ratio = `${(linesPerSecond / medians[0].linesPerSecond).toFixed(2)}×`;
    printRow([contenders[index][0], whole(linesPerSecond), ratio, p50.toFixed(1), p99.toFixed(1), whole(megabytes)]);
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
  const share = (peer.server.cpuSeconds() - before) / seconds;
  return `${(100 * share).toFixed(1)}% of a core, ${whole(peer.server.megabytes())} MB`;
}

if (isChosen("webhooks")) await compare("Webhook to file", [["Node-RED", onNodeRed], ["Sohara", onSohara]]);
const extras = EXTRAS.filter(({ name }) => isChosen(`extras: ${name}`));
if (extras.length > 0) {
  const all = [{ name: "nothing" }, ...extras];
  await compare("Beside the load", all.map((extra) => [extra.name, () => onSohara(extra)]));
}
if (isChosen("lone")) console.log(`A lone request: ${await lone()}`);
if (isChosen("idle")) console.log(`Idle: ${await idle()}`);
if (words.length === 0 || words[0] === "triggers") await printTriggers((name) => isChosen(`triggers: ${name}`));
