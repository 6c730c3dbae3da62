import type { Batch } from "../../data/batch.ts";
import type { Scope } from "../../contracts/context.ts";
import { SoharaError } from "../../util/errors.ts";
import type { Expression } from "../../contracts/options.ts";
import type { PlanStep } from "../../contracts/plan.ts";
import type { StepState } from "../../contracts/state.ts";
import type { Mapper } from "../../contracts/step.ts";
import type { Report } from "../../contracts/output.ts";
import { didYouMean } from "../../util/suggest.ts";
import type { Value } from "../../data/value.ts";
import { checkExpression } from "../../expr/check.ts";
import { compile, Compiled } from "../../expr/compile.ts";
import { isTruthy } from "../../expr/convert.ts";
import type { FieldName } from "../../expr/field_name.ts";
import { isPattern } from "../../expr/field_pattern.ts";
import { checkListUse, forEachItem } from "../../expr/lists.ts";
import { type Names, parse } from "../../expr/parse.ts";
import { objectsOf, reportingOn, rowsOutside, visitRows } from "../../expr/rows.ts";
import type { Node } from "../../expr/syntax.ts";
import { assigned, openField, setField, type Target } from "./edit.ts";
import { assignMatching, readsEach } from "./patterns.ts";

export interface Assignment {
  target: Target;
  value: Compiled;
  /** The target is a pattern. */
  isForEach?: boolean;
}

/** An assignment as it is written in the flow, before it is compiled. */
interface Written {
  target: FieldName;
  value: Expression;
}

export function compileAssignment(written: Written, scope: Scope): Assignment {
  const names = { vars: scope.vars, hasState: !!scope.state };
  const { target, value } = written, each = perItem(written, names);
  if (!each) return { target, value: compile(value, scope), isForEach: isForEach(written, names) };
  return { target: { ...target, isPerItem: true }, value: new Compiled(each, value.source, scope) };
}

function isForEach({ target, value }: Written, names: Names): boolean {
  return isPattern(target) && readsEach(parse(value.source, names));
}

/** The expression for each item, where the value reads the items that its target sets. */
export function perItem({ target, value }: Written, names: Names): Node | undefined {
  if (!target.keys.includes(null)) return undefined;
  const node = parse(value.source, names), each = forEachItem(node, [target.root!, ...target.keys]);
  checkListUse(each ?? node);
  return each;
}

/** Applies assignments in order. In a step that declares `state:`, a target `state.x` is in that state. */
export function assigner(assignments: readonly Assignment[], scope: Scope, when?: Expression): Assigner {
  const { state } = scope;
  if (!state || !assignments.some(({ target }) => isState(target))) {
    return { apply: (batch, report) => assignColumns(batch, assignments, reportingOn(batch, report)) };
  }
  const condition = when && compile(when, scope);
  return {
    appliesWhen: true,
    apply(input, outer) {
      const report = reportingOn(input, outer);
      const { batch, assign } = bindRowByRow(input, assignments, state, report);
      const passes = condition?.bind(input, report), skipped: number[] = [];
      const done = visitRows(
        batch,
        report,
        (row) => !passes || isTruthy(passes(row)) ? assign(row) : skipped.push(row),
      );
      report.filtered(skipped.length);
      return rowsOutside(done, skipped);
    },
  };
}

interface Assigner extends Mapper {
  apply(batch: Batch, report: Report): Batch;
}

function isState({ root, text }: FieldName): boolean {
  return root === "state" && !text.startsWith("$");
}

/** Checks each `[*]`, and the names of state keys, since a misspelt one would always read as `null`. */
export function checkAssignments(
  assignments: readonly Written[],
  { state, when, vars }: Pick<PlanStep, "state" | "when" | "vars">,
): void {
  for (const assignment of assignments) perItem(assignment, { vars, hasState: !!state });
  if (!state) return;
  const known = new Set(state.keys()), changesState = assignments.some(({ target }) => isState(target));
  for (const assignment of assignments) {
    const { target } = assignment, [key] = target.keys;
    if (isState(target) && typeof key === "string") known.add(key);
    else if (
      isState(target) ||
      (changesState && (target.root === undefined || isForEach(assignment, { vars, hasState: true })))
    ) {
      throw new SoharaError(
        `a step that changes its state cannot set ${target.text}. Name a field, or a key as state.n`,
      );
    }
  }
  const read = [...assignments.map(({ value }) => value), when ?? []].flat()
    .flatMap(({ source }) => checkExpression(source, { vars, hasState: true, isPerItem: true }).stateKeys);
  const unknown = read.find((key) => !known.has(key));
  if (unknown === undefined) return;
  throw new SoharaError(`state.${unknown} is neither declared under "state" nor set.${didYouMean(unknown, known)}`);
}

function assignColumns(input: Batch, assignments: readonly Assignment[], report: Report): Batch {
  return assignments.reduce((before, { target, value, isForEach }) => {
    if (isForEach) return assignMatching(before, target.text, value, report);
    const { batch, column } = value.column(before, report);
    return setField(batch, target, column, report);
  }, input);
}

/**
 * Evaluates row by row, so that each record sees the state that the one before left. A row that fails leaves the state
 * unchanged.
 */
function bindRowByRow(input: Batch, assignments: readonly Assignment[], state: StepState, report: Report) {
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
      state.set(key, inner.length ? assigned(before ?? null, inner, evaluate(row), target) : evaluate(row));
      changed++;
    };
  });
  const assign = (row: number) => {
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
  };
  return { batch, assign };
}
