import type { StepContext } from "../../contracts/context.ts";
import { SoharaError } from "../../util/errors.ts";
import { memoryOptions } from "../../contracts/memory_limits.ts";
import { type Checked, opt } from "../../contracts/options.ts";
import type { Step } from "../../contracts/step.ts";
import { timeOrderedSources } from "../../contracts/plan.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { groupByOption, groupsOf } from "./group_by.ts";
import { type AggregateSpec, Groups, selectionsOf } from "./groups.ts";
import { parseCall, reductionOf } from "./reduction.ts";
import { selectionOption } from "../../expr/selector.ts";
import { fieldUseOf } from "../../expr/field_use.ts";
import type { EventWindows } from "./time_windows.ts";
import { createTotals, EventTotals } from "./totals.ts";
import type { Span } from "./windows.ts";

/** Each record is added to every window that covers it. */
const MOST_OVERLAP = 10_000;

function lengthOption(description: string) {
  return opt.either([
    opt.integer("", { min: 1 }).refine((amount) => ({ amount, isTime: false })),
    opt.duration().refine((amount) => ({ amount: Math.round(amount), isTime: true })),
  ], description);
}

const windowOptions = {
  size: lengthOption("A count of each group's records, or a duration."),
  every: lengthOption("How far apart windows start, to make them overlap. Default: `size`.").optional(),
  time: selectionOption("The field or expression that gives a record's time. Default: when it arrives.").optional(),
  lateness: opt.duration("How long past its end a window waits for records that are out of order. Default: 0s.")
    .optional(),
};

const options = {
  group_by: groupByOption(
    "The fields, patterns or expressions to group by. As a mapping, it also names them in the results.",
  ).optional(),
  reduce: opt.mapping(
    opt.text().refine(parseCall),
    "Each result field and its [reducer](grouping.md#grouping), such as `count`, `sum`, `avg`, `min`, `max`, " +
      "`median` or `stddev`, as in `revenue: sum(qty * price)`. A bare `price: sum` reads the field of that name, " +
      "and a bare `count` counts records.",
  ).optional(),
  window: opt.object(windowOptions, "Emit results for each window, with `window_start` and `window_end`.").optional(),
  ...memoryOptions,
};

type Options = Checked<typeof options>;
type WindowOptions = Checked<typeof windowOptions>;

export default defineStep({
  kind: "transform",
  type: "aggregate",
  summary: "Reduces each group of records to one record.",
  details: "Reducers skip nulls, and groups leave in the order first seen. Without a window, results leave when the " +
    "input ends, or under `serve` when the event does. A record whose window has closed is a record error.",
  example: '{ type: aggregate, group_by: [country], reduce: { orders: count, revenue: "sum(qty * price)" } }',
  options,
  fieldUse: (checked, step) =>
    fieldUseOf(step, [...selectionsOf(specOf(checked)), checked.window?.time], { passesOn: false }),
  needsWholeRun: true,
  keyedBy: ({ group_by, window }) => window ? { option: "group_by", keys: [...groupsOf(group_by).values()] } : "event",
  traceKey: ({ group_by }, key) => key.replace(Array.from(groupsOf(group_by), ([name, { source }]) => [name, source])),
  check(checked) {
    const { window, reduce } = checked;
    const names = [...groupsOf(checked.group_by).keys(), ...reduce?.keys() ?? []];
    if (names.length === 0) throw new SoharaError("there is nothing to compute. Add group_by, or reduce: { n: count }");
    const reducer = !reduce && names.find((name) => /^(?:sum|min|max)\(\s*\w+\s*\)$/.test(name));
    if (reducer) throw new SoharaError(`${reducer} stands among the keys. Write reduce: { result: ${reducer} }`);
    if (window) names.push("window_start", "window_end");
    const twice = names.find((name, index) => names.indexOf(name) < index);
    if (twice) throw new SoharaError(`results would have two fields named "${twice}". Give one of them another name`);
    if (window) checkWindow(window);
  },
  async create(checked, context) {
    const spec = specOf(checked);
    if (!checked.window) return createTotals(new Groups(spec, 0, context));
    return await createWindows(
      spec,
      checked.window,
      context,
      async () =>
        timeOrderedSources(context.plan).size > 0
          ? (await import("./topic_windows.ts")).TopicEventWindows
          : (await import("./time_windows.ts")).EventWindows,
    );
  },
  async createStreaming(checked, context) {
    const spec = specOf(checked);
    if (!checked.window) return new EventTotals(new Groups(spec, 0, context));
    const load = async () => (await import("./streaming_windows.ts")).StreamingEventWindows;
    return await createWindows(spec, checked.window, context, load);
  },
});

function checkWindow({ size, every = size, time, lateness }: WindowOptions): void {
  const refuse = (message: string) => {
    throw new SoharaError(message);
  };
  if (size.isTime !== every.isTime) refuse("window.size and window.every must both be counts, or both durations");
  if (size.amount < 1 || every.amount < 1) refuse("window.size and window.every must be at least 1ms");
  if (every.amount > size.amount) {
    refuse("window.every can be at most window.size, or some records would be in no window");
  }
  if (size.amount > MOST_OVERLAP * every.amount) {
    refuse(`a record can be in at most ${MOST_OVERLAP} windows. Raise window.every, or lower window.size`);
  }
  if (time && !size.isTime) refuse(`window.time needs a duration as window.size, such as ${size.amount}s`);
  if (lateness !== undefined && !time) refuse("window.lateness needs window.time, the field with each record's time");
}

function specOf(checked: Options): AggregateSpec {
  const { window, reduce = [] } = checked, groupBy = groupsOf(checked.group_by);
  const reductions = Array.from(reduce, ([name, call]) => reductionOf(name, call));
  const signature = JSON.stringify([
    [...groupBy.values()].map(({ source }) => source),
    reductions.map(({ title }) => title),
    window ? [spanOf(window), window.size.isTime, window.time?.source] : null,
  ]);
  return { groupBy, reductions, limits: checked, signature };
}

function spanOf({ size, every = size }: WindowOptions): Span {
  return { size: size.amount, every: every.amount };
}

/** `loadEventWindows` gives the class for records that carry their own time. */
async function createWindows(
  spec: AggregateSpec,
  window: WindowOptions,
  context: StepContext,
  loadEventWindows: () => Promise<typeof EventWindows>,
): Promise<Step> {
  const span = spanOf(window);
  if (!window.size.isTime) return new (await import("./count_windows.ts")).CountWindows(spec, span, context);
  if (!window.time) return new (await import("./time_windows.ts")).ClockWindows(spec, span, context);
  return new (await loadEventWindows())(spec, span, window.time, window.lateness ?? 0, context);
}
