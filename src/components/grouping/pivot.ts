import { memoryOptions } from "../../contracts/memory_limits.ts";
import { type Checked, opt } from "../../contracts/options.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { adviceOnReducer } from "../../expr/functions/hints.ts";
import { FUNCTIONS } from "../../expr/functions/mod.ts";
import { selectionOf, selectionOption } from "../../expr/selector.ts";
import { SoharaError } from "../../util/errors.ts";
import { fieldUseOf } from "../../expr/field_use.ts";
import { groupByOption, groupsOf } from "./group_by.ts";
import { type AggregateSpec, Groups, selectionsOf } from "./groups.ts";
import { ON, pivotBlocks } from "./pivot_blocks.ts";
import { type Call, parseCall, REDUCER_NAMES, reductionOf } from "./reduction.ts";
import { createTotals, EventTotals } from "./totals.ts";

const options = {
  group_by: groupByOption("The fields, patterns or expressions that make a result, as in `aggregate`. `[]` gives one."),
  on: selectionOption("The field or expression whose values become the names of columns."),
  value: opt.either(
    [opt.text().refine(parseValue), opt.mapping(opt.text().refine(parseCall))],
    "What the cells hold: a reducer such as `sum(amount)`, or a field of which each cell has one value. A mapping of " +
      "names to reducers gives several columns for each value, as in `jan_total`. Default: `count`.",
  ).optional(),
  ...memoryOptions,
};

type Options = Checked<typeof options>;

export default defineStep({
  kind: "transform",
  type: "pivot",
  summary: "Gives each group one record, with a column for each value of a field.",
  details: "It is an `aggregate` by `group_by` and `on`, whose results are laid side by side. The columns are sorted " +
    "as `sort` would order their values. See [Reshaping](reshaping.md#pivot).",
  example: "{ type: pivot, group_by: shop, on: month, value: sum(amount) }",
  options,
  fieldUse: (checked, step) => fieldUseOf(step, selectionsOf(specOf(checked)), { passesOn: false }),
  needsWholeRun: true,
  traceKey: (_, key) => key.replace([]),
  check({ group_by, on, value }) {
    if (value instanceof Map && value.size === 0) throw new SoharaError("value is empty. Write value: sum(amount)");
    if (groupsOf(group_by).values().some(({ source }) => source === on.source)) {
      throw new SoharaError(`"${on.source}" is in both group_by and on. Take it out of group_by`);
    }
  },
  create: (checked, context) => createTotals(new Groups(specOf(checked), 0, context), blocksOf(checked)),
  createStreaming: (checked, context) => new EventTotals(new Groups(specOf(checked), 0, context), blocksOf(checked)),
});

/** Text that calls no reducer is the cell's only value. */
function parseValue(text: string): Call & { isOnly?: boolean } {
  const word = text.trim().toLowerCase();
  if (word !== "count" && REDUCER_NAMES.includes(word)) {
    throw new SoharaError(`say which field, as in ${word}(amount). For a field of that name, write $.${text.trim()}`);
  }
  const calls = text.matchAll(/(\w+)\s*\(/g).map(([, name]) => name.toLowerCase());
  const isReducer = (name: string) => REDUCER_NAMES.includes(name) || (!FUNCTIONS.has(name) && !!adviceOnReducer(name));
  return word === "count" || calls.some(isReducer)
    ? parseCall(text)
    : { reducer: "first", argument: selectionOf(text), isOnly: true };
}

function isOnlyValue({ value }: Options): boolean {
  return !(value instanceof Map) && !!value?.isOnly;
}

function specOf(checked: Options): AggregateSpec {
  const { group_by, on, value = parseValue("count") } = checked;
  // With `on` first, the rest of a group's key is that of its result.
  const groupBy = new Map([[ON, on], ...groupsOf(group_by)]);
  const calls: [string, Call][] = value instanceof Map ? [...value] : [["", value]];
  if (isOnlyValue(checked)) calls.push(["", { ...calls[0][1], reducer: "count_distinct" }]);
  const reductions = calls.map(([name, call]) => reductionOf(name, call));
  const signature = JSON.stringify([
    [...groupBy.values()].map(({ source }) => source),
    reductions.map(({ title }) => title),
  ]);
  return { groupBy, reductions, limits: checked, signature };
}

function blocksOf(checked: Options) {
  return (groups: Groups) => pivotBlocks(groups, isOnlyValue(checked));
}
