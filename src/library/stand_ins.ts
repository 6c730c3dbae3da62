import type { Batch } from "../data/batch.ts";
import type { StepContext } from "../contracts/context.ts";
import type { Lineage } from "../data/lineage.ts";
import type { Plan, PlanStep } from "../contracts/plan.ts";
import type { Registry } from "../contracts/registry.ts";
import type { Source } from "../contracts/source.ts";
import type { Step } from "../contracts/step.ts";
import { defineStep } from "../contracts/step_type.ts";

const TYPE = "stand-in";
/** They are kept beside the plan, which must stay plain data. */
const instances = new WeakMap<PlanStep, Step>();

/** A plan in which these steps take the place of those with their ids. It adds their type to `registry`. */
export function withStandIns(plan: Plan, registry: Registry, standIns: ReadonlyMap<string, Step>): Plan {
  const steps = plan.steps.map((step) => {
    const standIn = standIns.get(step.id), { kind } = step;
    if (!standIn) return step;
    if (!registry.get(kind, TYPE)) {
      const create = (_: unknown, { step }: StepContext) => instances.get(step)!;
      registry.register(defineStep({ kind, type: TYPE, summary: "", example: "", options: {}, create }));
    }
    const replaced = { ...step, type: TYPE, options: {}, trigger: undefined };
    instances.set(replaced, standIn);
    return replaced;
  });
  return { ...plan, steps };
}

export function sourceOf(batches: Iterable<Batch> | AsyncIterable<Batch>): Source {
  return {
    async *read() {
      for await (const batch of batches) yield { batch };
    },
  };
}

/** For records that a caller or a test gives. An error names the third of them as `input:3`. */
export function givenLineage(source: string, first: number): Lineage {
  const timestamp = Date.now();
  return (row) => ({ source, position: first + row, timestamp, file: "input", line: first + row + 1 });
}
