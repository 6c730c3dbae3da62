import { messageOf, UsageError } from "../util/errors.ts";
import { displayPath } from "../util/paths.ts";
import { isEndlessSource, partOf, type Plan } from "../contracts/plan.ts";
import type { Registry } from "../contracts/registry.ts";
import { masker } from "../data/secrets.ts";
import { buildGraph } from "../engine/graph.ts";
import { defaultHost } from "../engine/host.ts";
import { STDIN } from "../flow/edges.ts";
import { type FlowOptions, loadFlow } from "../flow/mod.ts";
import type { Problem, SourceText } from "../flow/problems.ts";
import type { FlowSource } from "./control/amendments.ts";

/**
 * Loads a flow for a server. It gives nothing for a file that has no trigger and was only found in a folder, such as a
 * subflow. `options.onRead` hears of every file that the flow depends on.
 */
export async function loadFlowSource(
  file: string,
  { onRead, ...options }: FlowOptions,
  isNamed: boolean,
): Promise<FlowSource & { warnings: Problem[] } | undefined> {
  // Amendments apply to the text that is being served, whatever has been saved since.
  const shared = { ...options, isServed: true, ignoresUnknownVars: true, texts: new Map<string, SourceText>() };
  const { plan, warnings } = await loadFlow(file, { ...shared, onRead });
  for (const path of filesNamedIn(plan)) onRead?.(path);
  if (isNamed && plan.steps.some(({ id }) => id === STDIN)) {
    throw new UsageError(`${displayPath(file)} has no trigger and no source; add \`triggers\`, or use \`sohara run\``);
  }
  if (!isNamed && !partOf(plan).steps.some((step) => step.trigger ?? isEndlessSource(step))) {
    return undefined;
  }
  await checkServable(plan, options.registry);
  return {
    plan,
    warnings,
    async amended(addedTriggers, vars) {
      const amended = await loadFlow(file, {
        ...shared,
        addedTriggers,
        vars: new Map([...options.vars ?? [], ...vars]),
      });
      await checkServable(amended.plan, options.registry);
      return amended;
    },
  };
}

/** Creates the steps, since some refuse to be served only then. That must fail before the running flow is stopped. */
async function checkServable(plan: Plan, registry: Registry): Promise<void> {
  await buildGraph(plan, {
    registry,
    mode: "serve",
    host: defaultHost(plan),
    signal: new AbortController().signal,
    backend: { runId: "", openStore: () => Promise.reject(new Error("a step opened the store as it was made")) },
  }).catch((cause) => {
    throw new UsageError(`${displayPath(plan.file!)}: ${masker(plan.env.values())(messageOf(cause))}`, { cause });
  });
}

/** Scripts and lookup tables. */
function filesNamedIn({ steps, edges }: Plan): string[] {
  return steps.flatMap(({ id, kind, options, trigger }) => {
    const isTable = kind === "source" && edges.some(({ from, role }) => from === id && role === "side");
    const script = (options.script as { path?: string } | undefined)?.path ?? trigger?.condition?.script;
    return [script, isTable ? options.path : undefined].flat().filter((path) => typeof path === "string");
  });
}
