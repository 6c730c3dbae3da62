import { adviceOnReducer } from "../../expr/functions/hints.ts";
import { type Selection, selectionOf } from "../../expr/selector.ts";
import { splitAtCommas } from "../../util/commas.ts";
import { SoharaError } from "../../util/errors.ts";
import { didYouMean } from "../../util/suggest.ts";
import { ApproximateDistinct } from "./approx_distinct.ts";
import { ApproximateQuantile } from "./approx_quantile.ts";
import { CountDistinct, CountRecords, CountValues } from "./counts.ts";
import { Collect, First, Last } from "./first_last.ts";
import { GroupTable, type Layout } from "./group_table.ts";
import { Max, Min } from "./min_max.ts";
import { MaxBy, MinBy } from "./min_max_by.ts";
import { Mode } from "./mode.ts";
import { Quantile } from "./quantile.ts";
import type { Reducer, ReducerType } from "./reducer.ts";
import { Average, Sum } from "./sum.ts";
import { StandardDeviation, Variance } from "./variance.ts";

interface Declaration {
  type: ReducerType;
  /** What its second argument is: a fixed quantile, or the value by which it orders the first. */
  second?: "quantile" | "order";
  parameter?: number;
}

const REDUCERS = new Map<string, Declaration>([
  ["count", { type: CountValues }],
  ["sum", { type: Sum }],
  ["avg", { type: Average }],
  ["min", { type: Min }],
  ["max", { type: Max }],
  ["first", { type: First }],
  ["last", { type: Last }],
  ["collect", { type: Collect }],
  ["count_distinct", { type: CountDistinct }],
  ["median", { type: Quantile, parameter: 0.5 }],
  ["quantile", { type: Quantile, second: "quantile" }],
  ["stddev", { type: StandardDeviation }],
  ["variance", { type: Variance }],
  ["mode", { type: Mode }],
  ["min_by", { type: MinBy, second: "order" }],
  ["max_by", { type: MaxBy, second: "order" }],
  ["approx_quantile", { type: ApproximateQuantile, second: "quantile" }],
  ["approx_count_distinct", { type: ApproximateDistinct }],
]);

export const REDUCER_NAMES: readonly string[] = [...REDUCERS.keys()];

/** A reducer as a flow spells it: `sum(qty * price)`, or just `sum`. */
export interface Call {
  reducer: string;
  argument?: Selection;
  second?: Selection | number;
}

export function parseCall(text: string): Call {
  const [, word, argument = ""] = /^\s*(\w+)\s*(?:\((.*)\))?\s*$/s.exec(text) ?? [];
  const reducer = word?.toLowerCase();
  if (
    reducer === undefined || closesEarly(argument) ||
    !REDUCERS.has(reducer) && /\w\(/.test(argument) && !adviceOnReducer(word)
  ) {
    throw new SoharaError(
      `\`${text}\` is not one reducer, such as sum(qty * price). To compute with results, add a map after this step`,
    );
  }
  if (!REDUCERS.has(reducer)) {
    const hint = adviceOnReducer(word) || didYouMean(reducer, REDUCER_NAMES) ||
      ` There are: ${REDUCER_NAMES.join(", ")}`;
    throw new SoharaError(`there is no reducer ${JSON.stringify(word)}.${hint}`);
  }
  const source = argument.trim();
  if (reducer === "count" && /^distinct\s/i.test(source)) {
    throw new SoharaError(`to count distinct values, write count_distinct(${source.replace(/^\S+\s+/, "")})`);
  }
  if (REDUCERS.get(reducer)!.second) return parsePair(reducer, source);
  return {
    reducer,
    argument: source === "" || reducer === "count" && source === "*" ? undefined : selectionOf(source),
  };
}

/** Only these reducers split their text at a comma, as a column's name may have one. */
function parsePair(reducer: string, source: string): Call {
  const [first, second, ...surplus] = splitAtCommas({ text: source, offset: 0 }).map(({ text }) => text);
  const isPair = second !== undefined && surplus.length === 0;
  if (REDUCERS.get(reducer)!.second === "order") {
    if (isPair) return { reducer, argument: selectionOf(first), second: selectionOf(second) };
    const extreme = reducer === "min_by" ? "least" : "greatest";
    throw new SoharaError(`write ${reducer}(x, y) for the x of the record with the ${extreme} y`);
  }
  const q = Number(second);
  if (isPair && q >= 0 && q <= 1) return { reducer, argument: selectionOf(first), second: q };
  const example = `${reducer}(${isPair ? first : "x"}, ${q > 1 && q <= 100 ? Number(`${q}e-2`) : 0.9})`;
  throw new SoharaError(`${reducer} takes a value and one fixed number from 0 to 1, as in ${example}`);
}

/** Whether a bracket closes that was not opened, as inside `sum(a) / sum(b)`. */
function closesEarly(argument: string): boolean {
  let depth = 0;
  for (const [token] of argument.matchAll(/"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[()]/gs)) {
    if (token === "(") depth++;
    else if (token === ")" && --depth < 0) return true;
  }
  return false;
}

/** One field of an aggregate's results. */
export interface Reduction {
  name: string;
  /** For messages. */
  title: string;
  type: ReducerType;
  /** Absent for the count of records. */
  input?: Selection;
  /** What the results are taken from, if the input only picks the record. */
  carried?: Selection;
  parameter?: number;
}

export function reductionOf(name: string, { reducer, argument, second }: Call): Reduction {
  if (reducer === "count" && !argument) return { name, title: reducer, type: CountRecords };
  const { type, parameter } = REDUCERS.get(reducer)!, input = argument ?? { source: name, isExpression: false };
  const title = `${reducer}(${input.source}${
    second === undefined ? "" : `, ${typeof second === "number" ? second : second.source}`
  })`;
  if (typeof second === "object") return { name, title, type, input: second, carried: input };
  return { name, title, type, input, parameter: second ?? parameter };
}

/** By default it has a table to itself, without groups. */
export function reducerOf(
  { type, title, parameter }: Reduction,
  table = new GroupTable(type.layout),
  offset: Layout = { numbers: 0, cells: 0 },
): Reducer {
  return new type(table, offset, title, parameter);
}

/** Reductions that differ only in their parameter can share what a group holds, such as its list of values. */
export function holdTheSame(a: Reduction, b: Reduction): boolean {
  return a.parameter !== undefined && a.type === b.type && a.input?.source === b.input?.source;
}
