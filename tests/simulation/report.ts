import { flowFilesOf, inline, yamlOf } from "./flow_files.ts";
import type { World } from "./world.ts";
import type { Scenario } from "./scenario.ts";
import { RULES } from "./violation.ts";

/** All that a person needs to follow a scenario. With `isFull` it also has the calls and the logs of the processes. */
export function reportOf({ seed, flow, schedule }: Scenario, world: World, isFull = false): string {
  const section = (title: string, lines: string[]) => [`${title}:`, ...lines.map((line) => `  ${line}`)];
  const verdict = world.violations.length > 0
    ? world.violations.flatMap(({ message, rule }) => [`Seed ${seed}: ${message}`, `Rule: ${RULES[rule]}.`])
    : [`Seed ${seed} holds every rule.`];
  const calls = world.destinations.calls.map(({ time, step, k, n, outcome, key }) =>
    `${new Date(time).toISOString()} ${step} ${k}=${n} ${outcome} ${key}`
  );
  return [
    ...verdict,
    ...flowFilesOf(flow, world.site).flatMap((file) =>
      section(`${file.name}.yaml, under \`${flow.command}\``, yamlOf(file).trimEnd().split("\n"))
    ),
    ...section("Schedule", schedule.map(inline)),
    ...section("What happened", isFull ? world.history : world.history.slice(0, 40)),
    ...isFull ? section("Calls", calls) : [],
    ...isFull ? world.cluster.processes.flatMap(({ stderr }, index) => section(`Process ${index + 1}`, stderr)) : [],
  ].join("\n");
}
