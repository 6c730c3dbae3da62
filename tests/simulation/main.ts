// deno task simulate [--from SEED] [--count N] [--processes N]
//   Plays many seeds, and groups the failures by kind.
// deno task simulate --seed SEED [--kind TEXT] [--whole] [--full]
//   Replays one. Unless it is to stay whole, it is shrunk for as long as it fails in the first way, or in that `kind`.
//   A full report also has the calls and the logs.
import { parseArgs } from "node:util";
import { reportOf } from "./report.ts";
import { scenarioOf } from "./scenario.ts";

/** The seeds that failed, by kind. */
type Failures = Record<string, number[]>;

/** A process plays no more than this, as each simulated process leaves a little memory behind. */
const BATCH = 2500;

/** Nearly all that a scenario allocates is garbage by its end. */
const V8_FLAGS = "--v8-flags=--min-semi-space-size=64,--max-semi-space-size=64";

const { values } = parseArgs({
  options: {
    from: { type: "string", default: "0" },
    count: { type: "string", default: "100000" },
    processes: { type: "string", default: String(navigator.hardwareConcurrency) },
    seed: { type: "string" },
    kind: { type: "string", default: "" },
    full: { type: "boolean", default: false },
    whole: { type: "boolean", default: false },
    batch: { type: "boolean", default: false },
  },
});
const from = Number(values.from), count = Number(values.count);

if (values.batch) console.log(JSON.stringify(await playBatch()));
else Deno.exitCode = await (values.seed === undefined ? playMany() : replay(Number(values.seed))) ? 0 : 1;
// The threads of killed processes may still be there.
Deno.exit();

async function replay(seed: number): Promise<boolean> {
  const { shrink, simulate } = await import("./simulate.ts");
  let scenario = scenarioOf(seed);
  const { violations } = (await simulate(scenario)).world;
  const violation = violations.find(({ kind }) => kind.includes(values.kind));
  if (violation && !values.whole) {
    scenario = await shrink(scenario, async (each) => {
      return (await simulate(each)).world.violations.some(({ kind }) => kind === violation.kind);
    });
  }
  console.log(reportOf(scenario, (await simulate(scenario)).world, values.full));
  return violations.length === 0;
}

async function playBatch(): Promise<Failures> {
  const { simulate } = await import("./simulate.ts"), failures: Failures = {};
  // The product makes many errors in passing, and nobody reads their stacks here.
  Error.stackTraceLimit = 0;
  for (let seed = from; seed < from + count; seed++) {
    const kinds = await simulate(scenarioOf(seed))
      .then(({ world }) => world.violations.map(({ kind }) => kind), (error) => [String(error).split("\n")[0]]);
    for (const kind of kinds) (failures[kind] ??= []).push(seed);
  }
  return failures;
}

async function playMany(): Promise<boolean> {
  const processes = Number(values.processes), size = Math.min(Math.ceil(count / processes), BATCH);
  const failures: Failures = {}, started = performance.now();
  let next = from, played = 0;
  await Promise.all(Array.from({ length: processes }, async () => {
    while (next < from + count) {
      const first = next, length = Math.min(size, from + count - first);
      next += length;
      const args = ["run", "-A", V8_FLAGS, import.meta.filename!, "--batch", `--from=${first}`, `--count=${length}`];
      const { success, stdout } = await new Deno.Command(Deno.execPath(), { args, stderr: "inherit" }).output();
      const found: Failures = success ? JSON.parse(new TextDecoder().decode(stdout)) : { "a batch crashes": [first] };
      for (const [kind, seeds] of Object.entries(found)) (failures[kind] ??= []).push(...seeds);
      const news = Object.entries(found).map(([kind, seeds]) => `; ${kind}: ${seeds.slice(0, 5).join(" ")}`);
      console.error(`${played += length} played${news.join("")}`);
    }
  }));
  for (const [kind, seeds] of Object.entries(failures).sort(([, a], [, b]) => b.length - a.length)) {
    console.log(`${String(seeds.length).padStart(6)}  ${kind}: ${seeds.sort((a, b) => a - b).slice(0, 12).join(" ")}`);
  }
  const failed = new Set(Object.values(failures).flat()).size,
    seconds = Math.round((performance.now() - started) / 1000);
  console.log(`${count} schedules in ${seconds} s, of which ${failed} failed.`);
  if (failed > 0) console.log("To replay and shrink one: deno task simulate --seed SEED");
  return failed === 0;
}
