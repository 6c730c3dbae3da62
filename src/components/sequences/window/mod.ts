import type { StepContext } from "../../../contracts/context.ts";
import { memoryOptions } from "../../../contracts/memory_limits.ts";
import { type Checked, opt } from "../../../contracts/options.ts";
import type { PlanStep } from "../../../contracts/plan.ts";
import { defineStep } from "../../../contracts/step_type.ts";
import { type FieldName, parseTarget } from "../../../expr/field_name.ts";
import { isPattern } from "../../../expr/field_pattern.ts";
import { keyOption } from "../../../expr/selector.ts";
import { SoharaError } from "../../../util/errors.ts";
import { withinEvents } from "../../tables/row_store.ts";
import { sortKeysOption } from "../../tables/sort.ts";
import { CALL_NAMES, type WindowCall } from "./calls.ts";
import { WindowEvaluator, type WindowSpec } from "./evaluator.ts";
import { phasesOf } from "./program.ts";
import { SortedWindow } from "./sorted.ts";
import { EventWindow, StreamingWindow } from "./streaming.ts";

const options = {
  expr: opt.mapping(
    opt.expression("", CALL_NAMES),
    "An expression for each field to set. It may call `lag`, `lead`, `row_number`, `rank`, `dense_rank`, a reducer " +
      "such as `sum(x)` over the records so far, `moving(sum(x), 7)` and `total(sum(x))`.",
  ).refine((expr) => Array.from(expr, ([name, value]) => ({ target: singleField(parseTarget(name)), value }))),
  partition_by: opt.list(
    keyOption(),
    "The fields, patterns or expressions whose values a record shares with those that its functions see. Default: it sees all.",
  ).optional(),
  order_by: sortKeysOption("Sorts the records first, as `sort` does, and they leave in that order.").optional(),
  per_event: opt.flag("Under `serve`, start afresh with each event.").default(false),
  ...memoryOptions,
};

type Options = Checked<typeof options>;

export default defineStep({
  kind: "transform",
  type: "window",
  main: "expr",
  summary: "Sets fields from other records of the same partition, such as the previous value, a running sum or a rank.",
  details:
    `Every record passes. See [Across rows](across-rows.md) for the functions. Without \`order_by\`, \`lead\` and \
\`total\` it streams, and under \`serve\` its state outlives events and restarts. With one of them it is a \`sort\` \
followed by that, and behind a trigger it needs \`per_event\`. For one result for each span of time, use \`aggregate\`.`,
  example: "{ type: window, partition_by: k, order_by: t, expr: { change: v - lag(v), run: sum(v), r: rank() } }",
  options,
  needsWholeRun: true,
  isStateless: ({ per_event }) => per_event,
  keyedBy: ({ per_event, partition_by: keys = [] }) => per_event ? undefined : { option: "partition_by", keys },
  traceKey: ({ expr }, key) => expr.forEach(({ target, value }) => key.set([[target.text, value.source]])),
  check(checked, step) {
    if (checked.expr.length === 0) throw new SoharaError("expr is empty. Set a field, as in expr: { n: row_number() }");
    if (step.state) throw new SoharaError('a window keeps its own state. Move "state" to a map');
    const rank = callsOf(specOf(checked, step)).find(({ is }) => is === "rank" || is === "dense_rank");
    if (!rank || checked.order_by?.length) return;
    throw new SoharaError(
      `${rank.title} needs order_by, which says what ties. To number the records, use row_number()`,
    );
  },
  checkEndless(checked, step) {
    const need = needsAll(checked, specOf(checked, step));
    if (!need || checked.per_event) return;
    const instead = need === "order_by"
      ? "Remove order_by to take them as they arrive"
      : "Use lag, or a running or moving reducer, to go by earlier records";
    throw new SoharaError(
      `${need} needs all records, and those of a trigger never end. ${instead}, or set \`per_event: true\` to work ` +
        "within each event",
    );
  },
  create: (checked, context) =>
    sortedWindow(checked, context) ?? new StreamingWindow(evaluatorOf(checked, context), context.signal),
  createStreaming(checked, context) {
    if (needsAll(checked, specOf(checked, context.step))) {
      return withinEvents(context, (context) => sortedWindow(checked, context)!);
    }
    return new (checked.per_event ? EventWindow : StreamingWindow)(evaluatorOf(checked, context), context.signal);
  },
});

function singleField(target: FieldName): FieldName {
  if (target.text === "partition_by" || target.text === "order_by") {
    throw new SoharaError(
      `"${target.text}" is an option, not a field to set. Write { ${target.text}: …, expr: { n: row_number() } }`,
    );
  }
  if (target.root !== undefined && !target.keys.includes(null) && !isPattern(target)) return target;
  throw new SoharaError(`a window sets single fields. Name each one, or set ${target.text} in a map after it`);
}

function specOf(checked: Options, { vars }: Pick<PlanStep, "vars">): WindowSpec {
  return { partitionBy: checked.partition_by ?? [], phases: phasesOf(checked.expr, vars), limits: checked };
}

function callsOf({ phases }: WindowSpec): WindowCall[] {
  return phases.flatMap(({ calls }) => calls);
}

/** The option or the call that has no result until the input has ended, if there is one. */
function needsAll({ order_by }: Options, spec: WindowSpec): string | undefined {
  return order_by?.length ? "order_by" : callsOf(spec).find(({ is }) => is === "lead" || is === "total")?.title;
}

function sortedWindow(checked: Options, context: StepContext): SortedWindow | undefined {
  const spec = specOf(checked, context.step);
  return needsAll(checked, spec) ? new SortedWindow(spec, checked.order_by ?? [], context) : undefined;
}

function evaluatorOf(checked: Options, context: StepContext): WindowEvaluator {
  return new WindowEvaluator(specOf(checked, context.step), context);
}
