import { RecordError, SoharaError } from "../../util/errors.ts";
import { causedBy } from "../../messaging/event.ts";
import { show } from "../../data/json_write.ts";
import { recordId } from "../../data/lineage.ts";
import { opt } from "../../contracts/options.ts";
import type { StateWrite } from "../../messaging/shared_state.ts";
import { StateView } from "../../messaging/state_view.ts";
import type { Operator } from "../../contracts/step.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { compile } from "../../expr/compile.ts";
import { naming } from "../../expr/naming.ts";
import { compileTemplate } from "../../expr/template.ts";
import { nameOption } from "./names.ts";
import { OPERATIONS } from "./state_operations.ts";

export default defineStep({
  kind: "sink",
  type: "state",
  summary: "Writes one key of the state that all flows share.",
  details:
    "`merge` lays the value's fields over those that are there. `increment` adds a number, or each number of an " +
    "object to the field of its name; what is missing counts as 0. A write commits together with its change event.",
  example: `{ kind: sink, type: state, scope: devices, key: "\${id}", op: merge }`,
  options: {
    scope: nameOption("The scope."),
    key: opt.template("The key."),
    op: opt.choice(["set", "merge", "increment", "delete"], "What to do.").default("set"),
    value: opt.expression("What to write. The default is the record, or 1 for `increment`.").optional(),
    ttl: opt.duration("How long after this write the entry expires.").optional(),
  },
  check({ op, value, ttl }) {
    if (op === "delete" && (value ?? ttl) !== undefined) {
      throw new SoharaError("`op: delete` takes no `value` or `ttl`");
    }
  },
  isStateless: true,
  needsOrder: ({ op }) => op !== "increment",
  create({ scope, key, op, value, ttl }, context): Operator {
    const view = new StateView(context), keys = compileTemplate(key, context.scope);
    const values = compile(value ?? { source: op === "increment" || op === "delete" ? "1" : "$" }, context.scope);
    const { steps } = context.plan, later = steps.slice(steps.findIndex(({ id }) => id === context.step.id));
    const isReadBack = later.some(({ type, options }) => type === "lookup" && options.scope === scope);
    return {
      async process(batch, out) {
        const keyOf = naming(keys, "key", batch, out), valueOf = values.bind(batch, out);
        const writes: (StateWrite & { row: number; record?: string })[] = [];
        for (const row of batch.rows) {
          try {
            const provenance = batch.lineage(row), cause = causedBy(provenance, context.host);
            const record = isReadBack ? recordId(provenance) : undefined;
            writes.push({ scope, key: keyOf(row), to: OPERATIONS[op](valueOf(row)), ttl, cause, row, record });
          } catch (error) {
            if (!(error instanceof RecordError)) throw error;
            out.fail(batch, row, error);
            if (out.isStrict) break;
          }
        }
        await view.write(writes, ({ row, key }, error) => {
          out.fail(batch, row, new RecordError(`the key ${show(key)} of "${scope}": ${error.message}`));
          return !out.isStrict;
        });
      },
    };
  },
});
