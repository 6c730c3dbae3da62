// Plays scenarios on the simulated machine, and shrinks those that fail.
import { type Part, PARTS } from "./parts/mod.ts";
import { onSimulatedMachine } from "./platform/mod.ts";
import { play } from "./play.ts";
import { randomOf, type Scenario } from "./scenario.ts";
import type { World } from "./world.ts";

/** `tasks` and `time` are the same whenever the scenario is played. */
export async function simulate(scenario: Scenario): Promise<{ world: World; tasks: number; time: number }> {
  const { result, ...course } = await onSimulatedMachine(
    randomOf(~scenario.seed),
    (machine) => play(machine, scenario),
  );
  return { world: result, ...course };
}

/** The smallest scenario that it can find for which `fails` still holds. */
export async function shrink(scenario: Scenario, fails: (scenario: Scenario) => Promise<boolean>): Promise<Scenario> {
  for (let next = 0, sinceLast = 0;;) {
    const candidates = Array.from(smallerThan(scenario));
    if (sinceLast++ >= candidates.length) return scenario;
    const candidate = candidates[next %= candidates.length];
    if (await fails(candidate)) [scenario, sinceLast] = [candidate, 0];
    else next++;
  }
}

function* smallerThan(scenario: Scenario): Generator<Scenario> {
  const { flow, schedule } = scenario;
  for (const index of schedule.keys()) yield { ...scenario, schedule: schedule.toSpliced(index, 1) };
  for (const parts of fewerParts(flow.parts)) yield { ...scenario, flow: { ...flow, parts } };
  if (flow.maxBacklog) yield { ...scenario, flow: { ...flow, maxBacklog: undefined } };
  if (flow.watchers.length > 0) yield { ...scenario, flow: { ...flow, watchers: [] } };
  for (const key of ["hasEdges", "isGuarded"] as const) {
    if (flow[key]) yield { ...scenario, flow: { ...flow, [key]: false } };
  }
  for (const [index, action] of schedule.entries()) {
    const changed = (change: object) => ({ ...scenario, schedule: schedule.with(index, { ...action, ...change }) });
    if (action.after > 0) yield changed({ after: 0 });
    if ("downFor" in action && action.downFor > 0) yield changed({ downFor: 0 });
    if (action.do !== "send") continue;
    if (action.via !== "hook") yield changed({ via: "hook" });
    // An event and its repeats keep the same records.
    const smaller = schedule.map((each) =>
      each.do === "send" && each.event === action.event ? { ...each, size: each.size - 1 } : each
    );
    if (action.size > 1) yield { ...scenario, schedule: smaller };
  }
}

/** Each line still ends in a sink that can be read back. */
function* fewerParts(parts: Part[]): Generator<Part[]> {
  for (const [index, part] of parts.entries()) {
    const rest = parts.toSpliced(index, 1);
    if (rest.length > 0 && PARTS[rest.at(-1)!.type].output) yield rest;
    if (part.branch) {
      yield [...parts.slice(0, index), ...part.branch];
      for (const branch of fewerParts(part.branch)) yield parts.with(index, { ...part, branch });
    }
    if (PARTS[part.type].output && part.type !== "file") yield parts.with(index, { type: "file", id: part.id });
    for (const option of ["retry", "concurrency", "max_outage", "idempotency_key"]) {
      if (part.options?.[option]) {
        yield parts.with(index, { ...part, options: { ...part.options, [option]: undefined } });
      }
    }
  }
}
