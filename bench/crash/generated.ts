// Kills and reloads `sohara serve` on the simulator's flows, and checks the results against the simulator's rules.
import assert from "node:assert/strict";
import { BROKERS } from "../../tests/simulation/parts/brokers.ts";
import { play } from "../../tests/simulation/play.ts";
import { reportOf } from "../../tests/simulation/report.ts";
import { allParts, type Scenario as Simulated, scenarioOf } from "../../tests/simulation/scenario.ts";
import type { Random } from "../data.ts";
import type { Scenario } from "./harness.ts";
import { realMachine } from "./real_machine.ts";

const LONGEST_DOWNTIME = 2500;
/** A server looks at its files five times a second, and reloads one that has stayed the same between two looks. */
const UNTIL_RELOAD = 300;

export const generated: Scenario = {
  name: "served: generated flows",
  async run(random, wanted) {
    let flows = 0, kills = 0, reloads = 0;
    while (kills + reloads < wanted) {
      const drawn = scenarioOf(random(1e9));
      const needsBroker = allParts(drawn.flow.parts).some(({ type }) => type in BROKERS);
      if (drawn.flow.command !== "serve" || needsBroker) continue;
      const scenario = forRealProcesses(drawn, random), world = await play(realMachine, scenario);
      if (world.violations.length > 0) assert.fail(reportOf(scenario, world, true));
      flows++;
      kills += world.cluster.kills.length;
      reloads += world.cluster.processes.flatMap(({ stderr }) =>
        stderr
      ).filter((line) => /reloaded.*main/.test(line)).length;
    }
    return `${kills} kills and ${reloads} reloads of ${flows} flows, with every rule held`;
  },
};

/** Puts a kill or a reload in the way of each event, and takes out the long waits, which here would be real. */
function forRealProcesses(scenario: Simulated, random: Random): Simulated {
  // On a busy machine, a call could run out of time just as it is answered.
  for (const { options } of allParts(scenario.flow.parts)) if (options?.timeout) options.timeout = "30s";
  const schedule = scenario.schedule.flatMap((action): Simulated["schedule"] => {
    if (action.do === "fail" && action.fault.is === "hanging") return [];
    if ("downFor" in action) return [{ ...action, downFor: Math.min(action.downFor, LONGEST_DOWNTIME) }];
    if (action.do !== "send") return [action];
    const { node, after } = action, whenUp = { do: "ask", after } as const;
    return random(2) === 0
      ? [whenUp, { do: "reload", after: 0 }, { ...action, after: UNTIL_RELOAD + random(100) }, {
        do: "ask",
        after: 150,
      }]
      : [whenUp, { ...action, after: 0 }, { do: "kill", node, downFor: 0, effects: random(40), after: 0 }, {
        do: "ask",
        after: 100,
      }];
  });
  return { ...scenario, schedule };
}
