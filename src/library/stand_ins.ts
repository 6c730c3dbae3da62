import type { Batch } from "../core/batch.ts";
import type { Lineage } from "../core/lineage.ts";
import type { Plan } from "../core/plan.ts";
import type { Registry } from "../core/registry.ts";
import type { Source } from "../core/source.ts";
import { defineStep, type Step } from "../core/step.ts";

/** A plan in which these steps take the place of those with their ids. It adds their types to `registry`. */
export function withStandIns(plan: Plan, registry: Registry, standIns: ReadonlyMap<string, Step>): Plan {
  const steps = plan.steps.map((step) => {
    const standIn = standIns.get(step.id);
    if (!standIn) return step;
    const type = `stand-in for ${step.id}`;
    registry.register(
      defineStep({ kind: step.kind, type, summary: "", example: "", options: {}, create: () => standIn }),
    );
    return { ...step, type, options: {}, trigger: undefined };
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
