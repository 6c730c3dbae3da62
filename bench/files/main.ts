// Times Sohara beside DuckDB and Polars on tables whose schemas are drawn from seeds. See docs/performance.md.

import { randomInt } from "node:crypto";
import { parseArgs } from "node:util";
import { DATA, measure, METERED, shell, WORK } from "../measure.ts";
import { assertAgree } from "./agree.ts";
import { ALL_JOBS } from "./all_jobs.ts";
import { list } from "./columns.ts";
import { Inputs } from "./inputs.ts";
import { JOBS } from "./jobs.ts";
import { polars } from "./peers.ts";
import { drawSchema } from "./schema.ts";
import { printTables, type Sample } from "./tables.ts";
import { TOOLS } from "./tools.ts";

const USAGE = `Usage: deno task bench [options]

  --jobs A,B    Of ${Object.keys(ALL_JOBS).join(", ")}
                (default: the first nine)
  --tools A,B   Of ${Object.keys(TOOLS).join(", ")} (default: the first three)
                The others are Sohara reading a pipe, a compressed file, or both
  --fresh N     Draw N new seeds, and delete their files afterwards (default: 12)
  --seeds 1,2   Use these seeds instead, and keep their files
  --scale X     Multiply the number of rows by X (default: 1, about 300 MB of CSV)
  --rounds N    Take the median of N runs on each seed (default: 1)
  --no-check    Don't compare the outputs
  --commands    Write the inputs and print each command, but time nothing

SOHARA_BENCH_DIR is the folder for the data, SOHARA_BIN the build to time, and PYTHON a Python that has Polars.`;

const { values: flags } = parseArgs({
  allowNegative: true,
  options: {
    jobs: { type: "string", default: Object.keys(JOBS).join() },
    tools: { type: "string", default: "sohara,duckdb,polars" },
    fresh: { type: "string", default: "12" },
    seeds: { type: "string" },
    scale: { type: "string", default: "1" },
    rounds: { type: "string", default: "1" },
    check: { type: "boolean", default: true },
    commands: { type: "boolean" },
    help: { type: "boolean" },
  },
});
const jobs = flags.jobs.split(","), tools = flags.tools.split(",");
const seeds = flags.seeds?.split(",").map(Number) ?? list(Number(flags.fresh), () => randomInt(1e6));
if (flags.help || !jobs.every((job) => job in ALL_JOBS) || !tools.every((tool) => tool in TOOLS)) {
  console.error(USAGE);
  Deno.exit(flags.help ? 0 : 2);
}

function runJob(job: string, seed: number, inputs: Inputs): Sample[] {
  const task = ALL_JOBS[job].task(inputs.schema, inputs), flow = `${inputs.folder}/${job}.yaml`;
  Deno.writeTextFileSync(flow, JSON.stringify({ steps: task.steps }));
  // A tool runs while the outputs before its own may be on their way to the disk, so each takes its turn at being first.
  const order = tools.map((_, index) => tools[(seed + index) % tools.length]);
  const outputs = order.map((tool) => `${tool}.${task.format}`);
  const commands = order.map((tool, index) => TOOLS[tool]({ task, inputs, flow, output: outputs[index] }));
  if (flags.commands) {
    for (const command of commands) console.log(command.replace(`${METERED} `, ""));
    return [];
  }
  const measured = measure(commands, Number(flags.rounds), (index) => shell(`rm -f ${outputs[index]}`));
  const times = measured.map((each, index) =>
    `${order[index]} ${each.seconds.toFixed(2)} s (CPU ${each.cpuSeconds.toFixed(2)})`
  );
  console.error(`  ${job}: ${times.join(", ")}`);
  if (flags.check && tools.length > 1) assertAgree(outputs, task.results, task.ordered);
  const by = Object.fromEntries(order.map((tool, index) => {
    return [tool, { ...measured[index], outputBytes: Deno.statSync(`${WORK}/${outputs[index]}`).size }];
  }));
  shell(`rm ${outputs.join(" ")}`);
  return [{ job, seed, by }];
}

function runSeed(seed: number): Sample[] {
  const schema = drawSchema(seed, Number(flags.scale));
  const inputs = new Inputs(`${DATA}/seed-${seed}-x${flags.scale}`, schema);
  console.error(`seed ${seed}: ${schema.rows} rows of ${schema.columns.length} columns`);
  const samples = jobs.flatMap((job) => {
    try {
      return runJob(job, seed, inputs);
    } catch (error) {
      // The other jobs of a long run are still worth having.
      console.log(`FAILED: ${job} on seed ${seed}: ${(error as Error).message}`);
      Deno.exitCode = 1;
      return [];
    }
  });
  if (!flags.seeds) Deno.removeSync(inputs.folder, { recursive: true });
  return samples;
}

// This also brings Polars into the page cache before it is timed.
const [python] = tools.includes("polars") && !flags.commands ? measure([`${METERED} ${polars("")}`], 3, () => {}) : [];
const samples = seeds.flatMap(runSeed);
if (samples.length > 0) {
  printTables(samples, tools, python?.seconds);
  console.log(`\nSeeds: ${seeds.join(", ")}. A ratio is the faster peer's time over Sohara's.`);
  if (python) console.log(`The times of Polars include ${python.seconds.toFixed(2)} s to start Python and import it.`);
}
