import { resolve } from "node:path";
import { systemClock } from "../../../src/util/clock.ts";
import { StepState } from "../../../src/contracts/state.ts";
import { checkFlow } from "../../../src/flow/mod.ts";
import { builtInRegistry } from "../../../src/runtime/registry.ts";
import { runPlan } from "../../../src/runtime/run.ts";
import { scratch } from "../../support/cli.ts";

/**
 * Runs steps in a folder of `files`, on the lines of `input` if there are any. It gives the lines that come out, the
 * log's messages apart from warnings, those warnings, and the error that ended the run.
 */
export async function run(steps, { input, files, flow, env, prepare, signal, data } = {}) {
  using folder = scratch({ "in.jsonl": input?.join("\n") ?? "", ...files });
  prepare?.(folder);
  const source = input ? [{ id: "in", kind: "source", type: "file", path: "in.jsonl" }] : [];
  const sink = { id: "out", kind: "sink", type: "log" };
  const registry = builtInRegistry();
  const options = { registry, isRun: true, folder: folder.cwd, env: env && new Map(Object.entries(env)) };
  const { plan } = await checkFlow({ ...flow, steps: [...source, ...steps, sink] }, options);
  const out = [], logs = [], warnings = [];
  const log = ({ step, level, message, details }) =>
    details ||
    (step === "out" ? out : level === "warn" ? warnings : logs).push(message.replaceAll(`${folder.cwd}/`, ""));
  const { error, status, steps: counts } = await runPlan(plan, {
    registry,
    threads: 1,
    log,
    signal,
    data: data && resolve(folder.cwd, data),
  });
  return { out, logs, warnings, status, counts, error: error?.message.replaceAll(`${folder.cwd}/`, "") };
}

/** A step whose `transform(record, ctx)` has this body, from line 1 on. */
export function transform(body, options = {}) {
  return {
    id: "js",
    kind: "transform",
    type: "script",
    inline: `function transform(record, ctx) { ${body} }`,
    ...options,
  };
}

export function source(body, options = {}) {
  return { id: "js", kind: "source", type: "script", inline: `function generate(ctx) { ${body} }`, ...options };
}

/** What one call returns, or the message of what it throws. */
export async function evaluate(body, options, surroundings) {
  const wrapped = `try { return { value: (() => { ${body} })() } } catch (error) { return { value: error.message } }`;
  const { out, error } = await run([transform(wrapped, options)], { input: ["{}"], ...surroundings });
  if (error) throw new Error(error);
  return JSON.parse(out[0]).value;
}

export const numbered = (count) => Array.from({ length: count }, (_, n) => `{"n":${n}}`);

/** The context that the engine would give a step, for tests that call one directly. */
export async function standalone(definition, more = {}) {
  const { plan } = await checkFlow({ steps: [definition] }, { registry: builtInRegistry() });
  const step = plan.steps.find(({ id }) => id === definition.id);
  const signal = new AbortController().signal, host = { clock: systemClock };
  return { plan, step, host, signal, runId: "run", state: new StepState(true), log() {}, ...more };
}
