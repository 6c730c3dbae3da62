// Which top-level fields a step's options read, so that a source of columns can leave out the others.

import type { Expression, Template } from "../contracts/options.ts";
import type { PlanStep } from "../contracts/plan.ts";
import type { FieldUse } from "../contracts/step_type.ts";
import { looseName } from "../util/suggest.ts";
import type { FieldName } from "./field_name.ts";
import { matchPattern } from "./field_pattern.ts";
import { suspectsIn } from "./literals.ts";
import { parse } from "./parse.ts";
import type { Selection } from "./selector.ts";
import { fieldPath, type Node } from "./syntax.ts";

/** Something that a step reads, or a field that it sets. */
type Access = Expression | Template | Selection | FieldName | { target: FieldName };

/** The use of a step that makes these accesses in this order, or `undefined` if one takes the record as a whole. */
export function fieldUseOf(
  { vars, state }: Pick<PlanStep, "vars" | "state">,
  accesses: readonly (Access | undefined)[],
  { passesOn = true } = {},
): FieldUse | undefined {
  const use: FieldUse = { reads: [], mayRead: [], sets: [], passesOn };
  let takesWhole = false;
  const read = (...names: (string | undefined)[]) => {
    if (!names.every((name) => name !== undefined)) takesWhole = true;
    else if (names.some((name) => use.sets.includes(name))) use.mayRead.push(...names);
    else use.reads.push(names);
  };
  const readExpression = (source: string, isInTemplate: boolean, ownName: string[] = []) => {
    const node = parse(source, { vars, hasState: !!state, isInTemplate });
    for (const root of rootsIn(node)) read(...ownName, root);
    // A literal that is the name of a column is an error, which must not depend on the format.
    const literals = node.is === "literal" ? [String(node.value)] : suspectsIn(node, source).map(({ name }) => name);
    use.mayRead.push(...ownName, ...literals);
  };
  for (const access of accesses.filter((access) => !!access)) {
    if ("target" in access) {
      const { text, root = text } = access.target;
      // What a pattern or a key in brackets means depends on the other fields.
      takesWhole ||= root === text && /[*[]/.test(text);
      use.sets.push(text, root);
    } else if ("parts" in access) {
      for (const part of access.parts) if (typeof part !== "string") readExpression(part.source, true);
    } else if ("text" in access) read(access.text, access.root);
    else if (!("isExpression" in access)) readExpression(access.source, false);
    // A column of the selection's very name wins.
    else if (access.isExpression) readExpression(access.source, false, [access.source]);
    else read(access.source);
  }
  return takesWhole ? undefined : use;
}

/** `undefined` stands for the whole record. */
function rootsIn(node: Node): (string | undefined)[] {
  const path = fieldPath(node);
  return path ? [path[0]] : node.operands.flatMap(rootsIn);
}

/**
 * Those of the columns that steps with these uses need, one after another. It is `undefined` if they read a field that nothing gives, since
 * the error for that lists all the columns.
 */
export function columnsFor(uses: readonly FieldUse[], columns: readonly string[]): Set<string> | undefined {
  const given = [...columns];
  for (const { reads, sets } of uses) {
    if (!reads.every((names) => names.some((name) => given.some(meantBy(name))))) return undefined;
    given.push(...sets);
  }
  // A field that is set keeps its place, and may be set only in part.
  const names = uses.flatMap(({ reads, mayRead, sets }) => [...reads.flat(), ...mayRead, ...sets]);
  return new Set(names.flatMap((name) => columns.filter(meantBy(name))));
}

/** A name may be a pattern, or the start of a path that a column's own name spells out. */
function meantBy(name: string): (column: string) => boolean {
  const start = `${looseName(name)}.`;
  return (column) => `${looseName(column)}.`.startsWith(start) || (name.includes("*") && !!matchPattern(name, column));
}
