import assert from "node:assert/strict";
import { reportOf } from "./report.ts";
import { scenarioOf } from "./scenario.ts";
import { simulate } from "./simulate.ts";

/** The first seeds, and later ones that reach rare races: a slow call given up, two nodes at a kill, a removed edge. */
const SEEDS = [...Array(1500).keys(), 11901, 24656, 28691, 67526];

Deno.test("simulated schedules hold every rule", async () => {
  for (const seed of SEEDS) {
    const scenario = scenarioOf(seed), { world } = await simulate(scenario);
    if (world.violations.length === 0) continue;
    assert.fail(`${reportOf(scenario, world)}\nTo shrink it: deno task simulate --seed ${seed}`);
  }
});
