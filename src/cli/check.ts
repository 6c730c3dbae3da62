import { keyedAmong } from "../checkpoint/partitions/keying.ts";
import { brokerTriggersOf, triggerTypesOf } from "../checkpoint/partitions/subscriptions.ts";
import type { Plan } from "../contracts/plan.ts";
import type { Registry } from "../contracts/registry.ts";
import { loadFlow } from "../flow/mod.ts";
import { builtInRegistry } from "../runtime/registry.ts";
import { isShared, spreadingOf } from "../server/consumer/spreading.ts";
import { spreadOf } from "../server/consumer/assignment.ts";
import { EXIT, type Input } from "./command.ts";
import type { CHECK } from "./declarations.ts";
import { flowFiles } from "../flow/files.ts";
import { reportError, reportWarnings } from "./report.ts";
import { stdout } from "./terminal.ts";
import { plural } from "./text.ts";

export default async function check(input: Input<typeof CHECK>): Promise<number> {
  const options = { registry: builtInRegistry(), vars: input.var, settings: input.set };
  let status: number = EXIT.success;
  for (const file of flowFiles(input.flows)) {
    try {
      const { plan, warnings } = await loadFlow(file, options);
      reportWarnings(warnings);
      stdout.print(`${file}: `, ["green", "ok"], warnings.length ? `, with ${plural(warnings.length, "warning")}` : "");
      const scaling = await describeScaling(plan, options.registry);
      if (scaling) stdout.print(`  ${scaling}`);
    } catch (error) {
      status = Math.max(status, reportError(error, input.debug));
    }
  }
  return status;
}

/** For a flow that reads a broker: whether several nodes can share it. */
async function describeScaling(plan: Plan, registry: Registry): Promise<string | undefined> {
  const brokers = await brokerTriggersOf(plan, registry);
  if (brokers.length === 0) return undefined;
  const spreads = Array.from(await triggerTypesOf(plan, registry), ([step, type]) => spreadOf(step, type));
  const { obstacle, keying } = await spreadingOf(plan, registry, spreads, brokers);
  if (obstacle) return `It runs on one node at a time, because of step "${obstacle.step}": ${obstacle.advice}.`;
  const keyed = keyedAmong(keying).map(({ step }) => `"${step.id}"`);
  const state = keyed.length > 0 ? `, each with its partitions of the state of ${keyed.join(" and ")}` : "";
  const single = brokers.filter(({ subscription }) => !isShared(subscription))
    .map(({ step }) => ` One node at a time reads trigger "${step.id}".`);
  return `It can be spread over nodes${state}.${single.join("")}`;
}
