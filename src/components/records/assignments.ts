import type { Batch } from "../../core/batch.ts";
import type { Scope } from "../../core/context.ts";
import { SoharaError } from "../../core/errors.ts";
import type { StepState } from "../../core/state.ts";
import type { Report } from "../../core/step.ts";
import type { Value } from "../../core/value.ts";
import type { Compiled } from "../../expr/compile.ts";
import type { FieldName } from "../../expr/field_name.ts";
import { objectsOf, visitRows } from "../../expr/rows.ts";
import { assigned, openField, setField } from "./edit.ts";

export interface Assignment {
  target: FieldName;
  value: Compiled;
}

export type Edit = (batch: Batch, report: Report) => Batch;

/** Applies assignments in order. In a step that declares `state:`, a target `state.x` is in that state. */
export function assigner(assignments: readonly Assignment[], { state }: Scope): Edit {
  if (!state || !assignments.some(({ target }) => isState(target))) {
    return (input, report) =>
      assignments.reduce((before, { target, value }) => {
        const { batch, column } = value.column(before, report);
        return setField(batch, target, column, report);
      }, input);
  }
  for (const { target } of assignments) {
    if (target.root !== undefined && (!isState(target) || typeof target.keys[0] === "string")) continue;
    throw new SoharaError(`a step that changes its state cannot set ${target.text}. Name a field, or a key as state.n`);
  }
  return (batch, report) => assignInTurn(batch, assignments, state, report);
}

function isState({ root, text }: FieldName): boolean {
  return root === "state" && !text.startsWith("$");
}

/** Finishes each record before the next one starts, so that it sees the state that those before it left. */
function assignInTurn(input: Batch, assignments: readonly Assignment[], state: StepState, report: Report): Batch {
  let batch = assignments.every(({ target }) => isState(target)) ? input : objectsOf(input, report);
  const changes: { key: string; before: Value | undefined }[] = [];
  let changed = 0;
  const actions = assignments.map(({ target, value }): (row: number) => void => {
    const evaluate = value.bind(batch, report);
    if (!isState(target)) {
      const field = openField(batch, target);
      batch = field.batch;
      return (row) => field.set(row, evaluate(row));
    }
    const key = target.keys[0] as string, inner = target.keys.slice(1);
    const change = changes[changes.length] = { key, before: undefined as Value | undefined };
    return (row) => {
      const before = change.before = state.get(key);
      state.set(key, inner.length ? assigned(before ?? null, inner, evaluate(row), target.text) : evaluate(row));
      changed++;
    };
  });
  return visitRows(batch, report, (row) => {
    changed = 0;
    try {
      for (let i = 0; i < actions.length; i++) actions[i](row);
    } catch (error) {
      for (const { key, before } of changes.slice(0, changed).reverse()) {
        if (before === undefined) state.delete(key);
        else state.set(key, before);
      }
      throw error;
    }
  });
}
