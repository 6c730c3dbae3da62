// The record that `describe` gives for a column. docs/describe.md lists its fields.

import { SECONDS_PER_DAY } from "../../data/time/calendar.ts";
import { isoText, nearestInRange } from "../../data/time/iso.ts";
import type { Fields, Value } from "../../data/value.ts";
import { binsOf } from "./histogram.ts";
import { type Figures, TYPES } from "./partial_summary.ts";
import { type Range, valueOf } from "./ranges.ts";
import type { ColumnSummary } from "./summary.ts";

const COMMONEST_SHOWN = 5;

type Type = typeof TYPES[number];

/** A column with several of the types in one of these lists has the last of them. */
const NUMBERS: Type[] = ["integer", "number", "amount"], TIMES: Type[] = ["date", "timestamp"];

const fields = (plain: Record<string, Value>): Fields => new Map(Object.entries(plain));

/** `estimate` is the sketch's count of distinct values. */
export function recordOf(
  name: string,
  summary: ColumnSummary,
  records: number,
  estimate: number,
  isExact: boolean,
): Fields {
  const { figures, commonest, distinct: { least, most } } = summary;
  const types = new Map(TYPES.map((type, i) => [type, figures.counts[i]] as const).filter(([, count]) => count > 0));
  const count = types.values().reduce((sum, each) => sum + each, 0), present = [...types.keys()];
  const isUniform = present.length === 1 ||
    [NUMBERS, TIMES].some((list) => present.every((type) => list.includes(type)));
  return fields({
    column: name,
    type: count === 0 ? "blank" : isUniform ? present.at(-1)! : "mixed",
    types: new Map([...types].sort(([, a], [, b]) => b - a)),
    count,
    blanks: records - count,
    distinct: Math.max(least, Math.min(estimate, most)),
    distinct_is_exact: isExact || least === most,
    min: null,
    max: null,
    mean: null,
    commonest: commonest.top(COMMONEST_SHOWN).map(({ value, count, covered }) =>
      fields({ value: valueOf(value), count, is_exact: covered === commonest.missed })
    ),
    histogram: null,
    ...rangeFields(figures, types),
  });
}

/** Of the numbers, the times or the texts, whichever are the most. */
function rangeFields({ numbers, times, texts, units }: Figures, types: Map<Type, number>): Record<string, Value> {
  const most = Math.max(numbers?.count ?? 0, times?.count ?? 0, types.get("text") ?? 0);
  if (numbers?.count === most) {
    const isWhole = !types.has("number") && !types.has("amount");
    return units.length > 1
      ? {}
      : figuresOf(numbers, isWhole ? 1 : 0, (number) =>
        Number.isInteger(number) && Math.abs(number) < 1e21 ? number : Number(number.toPrecision(15)));
  }
  if (times?.count === most) {
    const isDay = !types.has("timestamp");
    const spell = (days: number) =>
      isoText({ seconds: nearestInRange(Math.round(days * SECONDS_PER_DAY)), nanos: 0, isDay });
    return figuresOf(times, isDay ? 1 : 1e-4, spell);
  }
  return { min: texts[0] ?? null, max: texts[1] ?? null };
}

function figuresOf(
  { min, max, mean, histogram }: Range,
  leastWidth: number,
  spell: (number: number) => Value,
): Record<string, Value> {
  const bins = min.number < max.number ? binsOf(histogram, leastWidth) : undefined;
  const isShown = bins?.every(({ from, to }) => Number.isFinite(from) && Number.isFinite(to));
  return {
    min: valueOf(min.value),
    max: valueOf(max.value),
    mean: spell(Math.max(min.number, Math.min(mean, max.number))),
    histogram: isShown ? bins!.map(({ from, to, count }) => fields({ from: spell(from), to: spell(to), count })) : null,
  };
}
