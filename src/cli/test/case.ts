import { RecordError, UsageError } from "../../util/errors.ts";
import { displayPath, schemeOf } from "../../util/paths.ts";
import type { Outcome } from "../../contracts/outcome.ts";
import type { Plan, PlanStep } from "../../contracts/plan.ts";
import type { Operator, Step } from "../../contracts/step.ts";
import type { StepType } from "../../contracts/step_type.ts";
import type { Value } from "../../data/value.ts";
import type { FlowTest } from "../../flow/mod.ts";
import { sourceOf, withStandIns } from "../../library/stand_ins.ts";
import { builtInRegistry } from "../../runtime/registry.ts";
import { runPlan } from "../../runtime/run.ts";
import { openStore } from "../../store/mod.ts";
import { inputOf } from "./input.ts";
import { mockCall, resultsInTurn } from "./mock.ts";

export interface TestRun {
  outcome: Outcome;
  /** The records that reached each sink. */
  written: Map<string, Value[]>;
}

/** Runs a plan on a test's input, with everything replaced that could have a side effect. */
export async function runTestCase(plan: Plan, { input, mocks }: FlowTest): Promise<TestRun> {
  const written = new Map<string, Value[]>();
  const standIns = new Map<string, Step>(), registry = builtInRegistry();
  const types = await Promise.all(plan.steps.map(({ kind, type }) => registry.get(kind, type)?.load()));

  const steps = plan.steps.map(withAnEnd).map((step, index) => {
    const given = input.get(step.id);
    if (typeof given === "string") return reading(given, step);
    const standIn = step.kind === "source"
      ? sourceStandIn(step, given)
      : standInFor(step, types[index], mocks.get(step.id), written);
    if (standIn) standIns.set(step.id, standIn);
    return step;
  });

  const mocked = withStandIns({ ...plan, steps, checkpoint: undefined }, registry, standIns);
  const store = await openStore({ name: "memory" });
  return {
    outcome: await runPlan(mocked, { registry, store, threads: 1, log() {} }).finally(() => store.close()),
    written,
  };
}

/** A file source or trigger keeps its options, so that a test covers them too. */
function reading(path: string, step: PlanStep): PlanStep {
  refuseRemote([path], step.id);
  const isFile = step.type === "file" || Array.isArray(step.options.path);
  const options = { ...isFile && step.options, path: [path] };
  return { ...step, type: isFile ? step.type : "file", options, trigger: undefined };
}

/** A source that the test gives nothing for is empty, unless it only reads files or the flow's own records. */
function sourceStandIn(step: PlanStep, given: Value[] | undefined): Step | undefined {
  const { id, type, options: { path } } = step;
  if (given !== undefined) return sourceOf([inputOf(step, given)]);
  if (Array.isArray(path)) refuseRemote(path, id);
  return type === "inline" || (Array.isArray(path) && !path.includes("-")) ? undefined : sourceOf([]);
}

/** A followed file is read as far as it goes. */
function withAnEnd(step: PlanStep): PlanStep {
  return step.kind === "source" && step.options.follow
    ? { ...step, options: { ...step.options, follow: undefined } }
    : step;
}

function refuseRemote(paths: string[], id: string): void {
  const remote = paths.find(schemeOf);
  if (remote === undefined) return;
  throw new UsageError(
    `a test calls nothing, so it can't read ${
      displayPath(remote)
    }; give "${id}" records or a local file under \`input\``,
  );
}

function standInFor(
  step: PlanStep,
  type: StepType | undefined,
  results: Value[] | undefined,
  written: TestRun["written"],
): Step | undefined {
  if (step.kind === "sink") return recorder(written.set(step.id, []).get(step.id)!, results);
  if (results) return mockCall(step, results);
  const callsOut = typeof type?.callsOut === "function" ? type.callsOut(step.options) : type?.callsOut;
  if (callsOut) throw new UsageError(`the step "${step.id}" calls out; give its results under \`mocks\``);
  return type?.withoutWaiting?.(step);
}

function recorder(records: Value[], results: Value[] = [null]): Operator {
  const next = resultsInTurn(results);
  return {
    process(batch, out) {
      for (const row of batch.rows) {
        const result = next();
        if (result instanceof RecordError) out.fail(batch, row, result);
        else records.push(batch.record(row));
      }
    },
  };
}
