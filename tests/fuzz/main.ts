// Feeds the readers damaged files. Each runs on a worker thread, so that the main thread can tell when one hangs.
import { parseArgs } from "node:util";
import { check } from "./check.ts";
import { MAKERS } from "./inputs.ts";

const USAGE = `deno task fuzz [${Object.keys(MAKERS).join("|")}]... [--seconds 600] [--from SEED] [--seed SEED]

Tries each reader for so many seconds, on the seeds from a random one on. --seed replays one.`;

const HANG_MILLISECONDS = 30_000, MOST_FAULTS = 5;

/** Gives the number of faults. */
async function fuzz(reader, from, seconds) {
  const worker = new Worker(import.meta.url, { type: "module" }), deadline = performance.now() + 1000 * seconds;
  let seed = from, faults = 0, hasHung = false;
  do {
    let timer;
    const fault = await new Promise((resolve) => {
      worker.onmessage = ({ data }) => resolve(data);
      timer = setTimeout(() => resolve(hasHung = "it hangs"), HANG_MILLISECONDS);
      worker.postMessage({ reader, seed });
    });
    clearTimeout(timer);
    if (fault) console.log(`deno task fuzz ${reader} --seed ${seed}\n${fault.slice(0, 1500)}\n`), faults++;
    seed++;
  } while (performance.now() < deadline && faults < MOST_FAULTS && !hasHung);
  worker.terminate();
  console.log(`${reader}: ${seed - from} inputs from seed ${from} on, ${faults} with faults`);
  return faults;
}

if ("WorkerGlobalScope" in globalThis) {
  self.onmessage = async ({ data: { reader, seed } }) =>
    self.postMessage(await check(reader, seed).then(() => "", (error) => error.stack ?? String(error)));
} else {
  const options = { seconds: { type: "string", default: "600" }, from: { type: "string" }, seed: { type: "string" } };
  const { values, positionals } = parseArgs({
    options: { ...options, help: { type: "boolean" } },
    allowPositionals: true,
  });
  if (values.help || !positionals.every((reader) => reader in MAKERS)) {
    console.log(USAGE), Deno.exit(values.help ? 0 : 2);
  }
  const from = Number(values.seed ?? values.from ?? Math.floor(Math.random() * 2 ** 30));
  let faults = 0;
  for (const reader of positionals.length > 0 ? positionals : Object.keys(MAKERS)) {
    faults += await fuzz(reader, from, values.seed ? 0 : Number(values.seconds));
  }
  Deno.exit(faults > 0 ? 1 : 0);
}
