import type { Batch } from "../../data/batch.ts";
import { SoharaError } from "../../util/errors.ts";
import { opt } from "../../contracts/options.ts";
import type { Mapper } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import type { Report } from "../../contracts/output.ts";
import { type FieldName, fieldOption, parseFieldName, parseTarget, targetOption } from "../../expr/field_name.ts";
import { isPattern } from "../../expr/field_pattern.ts";
import { reportingOn } from "../../expr/rows.ts";
import { fieldUseOf } from "../../expr/field_use.ts";
import { assigner, checkAssignments, compileAssignment } from "./assignments.ts";
import { dropField } from "./edit.ts";
import { dropMatching, renameAll } from "./patterns.ts";
import { project } from "./project.ts";
import { undoingFailures } from "./undo.ts";

export default defineStep({
  kind: "transform",
  type: "map",
  main: "expr",
  summary: "Sets, renames, drops and picks fields, in that order.",
  details: `A field is named as \`total\`, \`unit price\`, \`user.name\` or \`items[0].sku\`. Where the records have a \
field whose own name holds a dot, the name means that field; \`$["a.b"]\` always does. The target \`$\` replaces the \
whole record. Under the target \`items[*].total\`, the expression \`items[*].qty * items[*].price\` reads the item that \
is being set, while \`sum\`, \`min\` or \`max\` of just \`items[*].qty\` reads them all.

Each option takes [patterns](flows.md#patterns) such as \`price_*\`. Under such a target, \`_\` is each field that matches.

In a step that declares \`state:\`, the target \`state.x\` updates that state. Records see it one after another, and \
one that fails leaves it unchanged.

With \`script\` or \`inline\` in place of these options, the step is a \`script\` transform.`,
  example: `{ type: map, expr: { total: "round(qty * price, 2)" }, rename: { sku: product }, drop: [email] }`,
  options: {
    expr: opt.mapping(
      opt.expression(),
      "An expression for each field to set. Later ones see the earlier ones' results.",
    )
      .optional().refine((expr) => Array.from(expr, ([name, value]) => ({ target: parseTarget(name), value }))),
    rename: opt.mapping(targetOption(), "The new name for each old one. All change at once, so two may swap.")
      .optional().refine((rename) => Array.from(rename, ([from, to]) => renaming(parseFieldName(from), to))),
    drop: opt.list(fieldOption().refine(partOfRecord), "Fields to remove. `items[*].cost` reaches into every item.")
      .optional(),
    project: opt.list(
      fieldOption().refine(partOfRecord),
      "The only fields to keep, in this order. A missing one is `null`, and `user.name` stays inside `user`.",
    ).optional(),
  },
  check({ expr, rename, drop, project }, step) {
    checkAssignments(expr ?? [], step);
    if (expr || rename || drop || project) return;
    throw new SoharaError("a map needs at least one of expr, rename, drop and project");
  },
  fieldUse: ({ expr = [], rename = [], drop = [], project }, step) =>
    fieldUseOf(step, [
      ...expr.flatMap(({ target, value }) => [value, { target }]),
      ...rename.map(([from]) => from),
      ...rename.map(([, target]) => ({ target })),
      ...drop,
      ...project ?? [],
    ], { passesOn: !project && expr.every(({ target }) => target.root !== undefined) }),
  isStateless: true,
  traceKey({ expr = [], rename = [], drop = [] }, key) {
    for (const { target, value } of expr) key.set([[target.text, value.source]]);
    key.set(rename.flatMap(([from, to]) => [[from.text], [to.text, from.text]] as const));
    key.set(drop.map(({ text }) => [text]));
  },
  create({ expr = [], rename = [], drop = [], project: kept }, { scope, step }): Mapper {
    const assignments = expr.map((each) => compileAssignment(each, scope));
    const assign = assigner(assignments, scope, step.when);
    const reshape = (assigned: Batch, report: Report) => {
      const batch = drop.reduce(
        (rest, name) => isPattern(name) ? dropMatching(rest, name.text, report) : dropField(rest, name, report),
        renameAll(assigned, rename, report),
      );
      return kept ? project(batch, kept, report) : batch;
    };
    if (assign.appliesWhen) return { appliesWhen: true, apply: undoingFailures(scope.state!, assign.apply, reshape) };
    return { apply: (input, report) => reshape(assign.apply(input, report), reportingOn(input, report)) };
  },
});

function partOfRecord(name: FieldName): FieldName {
  if (name.root === undefined) throw new SoharaError('$ is the whole record. Name a field, or write $["$"]');
  return name;
}

function renaming(from: FieldName, to: FieldName): [FieldName, FieldName] {
  if ([...from.keys, ...to.keys].includes(null)) throw new SoharaError("rename moves single fields, and takes no [*]");
  return [partOfRecord(from), partOfRecord(to)];
}
