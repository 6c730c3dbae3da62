import { opt } from "../../core/options.ts";
import { defineStep, type Mapper } from "../../core/step.ts";
import { Compiled } from "../../expr/compile.ts";
import { fieldOption } from "../../expr/field_name.ts";
import { literal } from "../../expr/syntax.ts";
import { compileTemplate } from "../../expr/template.ts";
import { assigner } from "./assignments.ts";

export default defineStep({
  kind: "transform",
  type: "add_field",
  summary: "Sets one field to a constant or to the text of a template.",
  example: '{ type: add_field, field: label, value: "${country}-${id}" }',
  options: {
    field: fieldOption("The field to set, such as `source` or `audit.source`."),
    value: opt.either(
      [opt.template(), opt.value()],
      "Any value. Text is a template; one that is exactly one `${…}` keeps the type of what it reads.",
    ),
  },
  isStateless: true,
  create({ field, value }, { scope, step }): Mapper {
    const isTemplate = typeof value === "object" && value !== null && "parts" in value;
    const compiled = isTemplate ? compileTemplate(value, scope).typed : new Compiled(literal(value, 0), "", scope);
    return assigner([{ target: field, value: compiled }], scope, step.when);
  },
});
