import { SoharaError } from "../../util/errors.ts";
import { didYouMean } from "../../util/suggest.ts";
import { CountDistinct, CountRecords, CountValues } from "./counts.ts";
import { Collect, First, Last } from "./first_last.ts";
import { Max, Min } from "./min_max.ts";
import type { ReducerType } from "./reducer.ts";
import { type Selection, selectionOf } from "../../expr/selector.ts";
import { Average, Sum } from "./sum.ts";

const REDUCERS = new Map<string, ReducerType>([
  ["count", CountValues],
  ["sum", Sum],
  ["avg", Average],
  ["min", Min],
  ["max", Max],
  ["first", First],
  ["last", Last],
  ["collect", Collect],
  ["count_distinct", CountDistinct],
]);

export const REDUCER_NAMES: readonly string[] = [...REDUCERS.keys()];

/** What other tools call a reducer that has another name here. */
const SYNONYMS = new Map([["mean", "avg"], ["average", "avg"], ["total", "sum"], ["list", "collect"]]);

/** A reducer as a flow spells it: `sum(qty * price)`, or just `sum`. */
export interface Call {
  reducer: string;
  argument?: Selection;
}

export function parseCall(text: string): Call {
  const [, word, argument = ""] = /^\s*(\w+)\s*(?:\((.*)\))?\s*$/s.exec(text) ?? [];
  const reducer = word?.toLowerCase();
  if (reducer === undefined || closesEarly(argument) || !REDUCERS.has(reducer) && /\w\(/.test(argument)) {
    throw new SoharaError(
      `\`${text}\` is not one reducer, such as sum(qty * price). To compute with results, add a map after this step`,
    );
  }
  if (!REDUCERS.has(reducer)) {
    const hint = didYouMean(SYNONYMS.get(reducer) ?? reducer, REDUCERS.keys()) ||
      ` There are: ${[...REDUCERS.keys()].join(", ")}`;
    throw new SoharaError(`there is no reducer ${JSON.stringify(word)}.${hint}`);
  }
  const source = argument.trim();
  if (reducer === "count" && /^distinct\s/i.test(source)) {
    throw new SoharaError(`to count distinct values, write count_distinct(${source.replace(/^\S+\s+/, "")})`);
  }
  return {
    reducer,
    argument: source === "" || reducer === "count" && source === "*" ? undefined : selectionOf(source),
  };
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
}

export function reductionOf(name: string, { reducer, argument }: Call): Reduction {
  if (reducer === "count" && !argument) return { name, title: reducer, type: CountRecords };
  const input = argument ?? { source: name, isExpression: false };
  return { name, title: `${reducer}(${argument?.source ?? name})`, type: REDUCERS.get(reducer)!, input };
}
