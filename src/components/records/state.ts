import { SoharaError } from "../../util/errors.ts";
import { opt } from "../../contracts/options.ts";
import type { Mapper } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { type FieldName, parseFieldName, parseTarget } from "../../expr/field_name.ts";
import { assigner, checkAssignments, compileAssignment } from "./assignments.ts";

export default defineStep({
  kind: "transform",
  type: "state",
  summary: "Updates the step's own state with each record, and passes the record on unchanged.",
  details:
    "The step declares the first values under `state:`. Its `when` reads the state as the record before left it. To put the state in the records, use `map`.",
  example: `{ type: state, state: { seen: 0 }, expr: { seen: "state.seen + 1" } }`,
  options: {
    expr: opt.mapping(
      opt.expression(),
      "An expression for each key of the state. Later ones see the earlier ones' results.",
    )
      .refine((expr) => Array.from(expr, ([key, value]) => ({ target: stateTarget(key), value }))),
  },
  check({ expr }, step) {
    if (!step.state) throw new SoharaError("a state step needs first values. Add them, as in state: { seen: 0 }");
    checkAssignments(expr, step);
  },
  create({ expr }, { scope, step }): Mapper {
    return assigner(expr.map((each) => compileAssignment(each, scope)), scope, step.when);
  },
});

function stateTarget(key: string): FieldName {
  const name = key.replace(/^state\./, ""), { root = key, keys } = parseFieldName(name);
  return { text: parseTarget(`state.${name}`).text, root: "state", keys: [root, ...keys] };
}
