import type { Plan, PlanStep } from "../contracts/plan.ts";
import type { FieldUse, StepType } from "../contracts/step_type.ts";
import { columnsFor, fieldUseOf } from "../expr/field_use.ts";

/**
 * Those of a source's columns that can have any effect, or `undefined` if that may be all. `types` are those of the
 * plan's steps.
 */
export function wantedColumns(
  source: PlanStep,
  columns: readonly string[],
  { steps, edges }: Plan,
  types: Pick<StepType, "fieldUse">[],
): Set<string> | undefined {
  const uses: (FieldUse | undefined)[] = [], reached = new Set([source]);
  for (const step of reached) {
    const use = step === source ? fieldUseOf(step, []) : types[steps.indexOf(step)].fieldUse?.(step.options, step);
    // A record that fails is passed on or stored whole, unless it ends the run.
    if (!use || step.onError !== "fail" || step.errorsTo !== undefined) return undefined;
    const onward = use.passesOn ? edges.filter(({ from }) => from === step.id) : [];
    uses.push(fieldUseOf(step, [step.when]), use, fieldUseOf(step, onward.map(({ when }) => when)));
    for (const { to } of onward) reached.add(steps.find(({ id }) => id === to)!);
  }
  return uses.every((use) => !!use) ? columnsFor(uses, columns) : undefined;
}
