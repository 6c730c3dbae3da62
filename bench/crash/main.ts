// deno task crash [--kills N] [--seed N] [--only TEXT]
import { parseArgs } from "node:util";
import { seeded } from "../data.ts";
import { generated } from "./generated.ts";
import type { Scenario } from "./harness.ts";
import { mirror } from "./mirror.ts";
import { partitions } from "./partitions.ts";
import { byCount, byTime, onThreads } from "./runs.ts";
import { served } from "./served.ts";
import { workers } from "./workers.ts";

/** Each with the number of kills that it gets by default. */
const SCENARIOS: [Scenario, number][] = [
  [byCount(40_000), 200],
  [byTime(120_000), 200],
  [onThreads(600_000), 100],
  [served, 200],
  [workers, 50],
  [generated, 500],
  [mirror(100_000), 50],
  [partitions, 50],
];

const { values } = parseArgs({
  options: { kills: { type: "string" }, seed: { type: "string", default: "1" }, only: { type: "string", default: "" } },
});

for (const [scenario, kills] of SCENARIOS.filter(([{ name }]) => name.includes(values.only))) {
  console.log(`${scenario.name}: ${await scenario.run(seeded(Number(values.seed)), Number(values.kills ?? kills))}`);
}
