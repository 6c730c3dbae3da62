import type { Mapper } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { compileSchema, schemaOption } from "../../expr/schema.ts";

export default defineStep({
  kind: "transform",
  type: "schema",
  main: "columns",
  summary: "Converts fields to declared types, and fails the records that do not fit.",
  details: `A \`decimal\` keeps its digits, and adds, subtracts, multiplies and sums exactly. An \`int\` may have any \
length, but no fraction. A \`date\` becomes \`2026-03-04\` and a \`timestamp\` \`2026-03-04T10:00:00Z\`. \`json\` parses \
text. Empty text becomes \`null\`, except in a \`string\`.`,
  example: "{ type: schema, columns: [{ name: id, type: int, nullable: false }, { name: amount, type: decimal }] }",
  options: { columns: schemaOption },
  isStateless: true,
  create: ({ columns }): Mapper => ({ apply: compileSchema(columns) }),
});
