import assert from "node:assert/strict";
import { reportOf } from "./report.ts";
import { scenarioOf } from "./scenario.ts";
import { simulate } from "./simulate.ts";

const SEEDS = 1500;

Deno.test("simulated schedules hold every rule", async () => {
  for (let seed = 0; seed < SEEDS; seed++) {
    const scenario = scenarioOf(seed), { world } = await simulate(scenario);
    if (world.violations.length === 0) continue;
    assert.fail(`${reportOf(scenario, world)}\nTo shrink it: deno task simulate --seed ${seed}`);
  }
});
