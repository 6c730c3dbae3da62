import { SoharaError } from "../../util/errors.ts";
import { opt, type Template } from "../../contracts/options.ts";
import type { Mapper } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import type { Value } from "../../data/value.ts";
import { Compiled } from "../../expr/compile.ts";
import { targetOption } from "../../expr/field_name.ts";
import { literal } from "../../expr/syntax.ts";
import { compileTemplate } from "../../expr/template.ts";
import { fieldUseOf } from "../../expr/field_use.ts";
import { assigner, perItem } from "./assignments.ts";

export default defineStep({
  kind: "transform",
  type: "add_field",
  main: "field",
  summary: "Sets one field to a constant or to the text of a template.",
  example: '{ type: add_field, field: label, value: "${country}-${id}" }',
  options: {
    field: targetOption("The field to set, such as `source` or `audit.source`."),
    value: opt.either(
      [opt.template(), opt.value()],
      "Any value. Text is a template; one that is exactly one `${…}` keeps the type of what it reads.",
    ),
  },
  check({ field: target, value }, { vars, state }) {
    const names = { vars, hasState: !!state, isInTemplate: true }, parts = isTemplate(value) ? value.parts : [];
    if (!parts.some((part) => typeof part !== "string" && perItem({ target, value: part }, names))) return;
    throw new SoharaError(`add_field gives every item the same value; to work out each item's own, use a \`map\` step`);
  },
  fieldUse: ({ field, value }, step) => fieldUseOf(step, [isTemplate(value) ? value : undefined, { target: field }]),
  isStateless: true,
  traceKey({ field, value }, key) {
    const [only, ...more] = isTemplate(value) ? value.parts : [];
    key.set([[field.text, typeof only === "object" && more.length === 0 ? only.source : undefined]]);
  },
  create({ field, value }, { scope, step }): Mapper {
    const compiled = isTemplate(value)
      ? compileTemplate(value, scope).typed
      : new Compiled(literal(value, 0), "", scope);
    return assigner([{ target: field, value: compiled }], scope, step.when);
  },
});

function isTemplate(value: Template | Value): value is Template {
  return typeof value === "object" && value !== null && "parts" in value;
}
