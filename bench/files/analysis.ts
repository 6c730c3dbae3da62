// Jobs for statistics, and for the steps that look across rows.

import type { Column } from "./columns.ts";
import { type Job, names, parsingOnly, quoted, type Result, timesAsText } from "./jobs.ts";
import { duckdbScan, polarsScan } from "./peers.ts";

const inexact = (name: string): Result => ({ name, type: "float", isInexact: true });
const hasMean = ({ type }: Column) => type !== "text" && type !== "boolean";

/** A join of the table with its lookup table that adds no column. */
function filteringJoin(how: "semi" | "anti"): Job {
  return {
    title: `Join, ${how}`,
    task({ columns, foreignKey, lookup: { key, details } }, inputs) {
      const path = inputs.path("lookup.csv"), fields = parsingOnly([key, ...details], key);
      return {
        input: "table.csv",
        fields: parsingOnly(columns, foreignKey),
        steps: [{ join: path, on: key.name, how }],
        sql: `from input ${how} join ${duckdbScan(path, fields)} using (${key.name})`,
        polars: `.join(${polarsScan(path, fields)}, on="${key.name}", how="${how}")`,
        format: "csv",
        results: timesAsText(columns),
        ordered: [],
      };
    },
  };
}

export const ANALYSIS_JOBS: Record<string, Job> = {
  // The peers do less: neither makes histograms, and Polars has no way to find common values in bounded memory.
  "describe": {
    title: "Describe every column",
    task({ columns }) {
      const sql = columns.map((column) => {
        const { name } = column, mean = hasMean(column) ? `avg(${name})` : "null";
        return `{ 'column': '${name}', count: count(${name}), 'distinct': approx_count_distinct(${name}), ` +
          `min: min(${name})::text, max: max(${name})::text, mean: ${mean}::text, commonest: approx_top_k(${name}, 5)::text }`;
      });
      const figures = columns.flatMap((column) =>
        ["count", "approx_n_unique", "min", "max", ...hasMean(column) ? ["mean"] : []]
          .map((figure) => [`${figure}_${column.name}`, `c("${column.name}").${figure}()`])
      );
      const counts = columns.map(({ name }) => `pl.struct(column=pl.lit("${name}"), count=c("count_${name}"))`);
      return {
        input: "table.csv",
        fields: columns,
        steps: [{ type: "describe" }],
        sql: `select unnest([${sql}], recursive := true) from input`,
        polars: `.select(${figures.map((pair) => pair.join("="))})` +
          `.with_columns(each=pl.concat_list(${counts})).explode("each").unnest("each")`,
        format: "jsonl",
        results: [{ name: '"column"', type: "text" }, { name: "count", type: "integer" }],
        ordered: [],
      };
    },
  },
  "quantiles": {
    title: "Median and a quantile, 15,000 groups",
    task({ columns, firstKey, secondKey, quantity, amount }) {
      const keys = [firstKey, secondKey], [a, q] = names([amount, quantity]);
      return {
        input: "table.csv",
        fields: parsingOnly(columns, quantity, amount),
        steps: [{ aggregate: { group_by: names(keys), reduce: { p50: `median(${a})`, p90: `quantile(${q}, 0.9)` } } }],
        sql: `select ${names(keys)}, median(${a}) as p50, quantile_cont(${q}, 0.9) as p90 from input group by all`,
        polars: `.group_by(${quoted(keys)}).agg(p50=c("${a}").median(), p90=c("${q}").quantile(0.9, "linear"))`,
        format: "csv",
        results: [...keys, inexact("p50"), inexact("p90")],
        ordered: [],
      };
    },
  },
  "statistics": {
    title: "Stddev, max_by and an approximate count",
    task({ columns, id, firstKey, quantity, rareKey }) {
      const [key, q, rare] = names([firstKey, quantity, rareKey]);
      const reduce = {
        sd: `stddev(${q})`,
        last: `max_by(${rare}, ${id.name})`,
        kinds: `approx_count_distinct(${rare})`,
      };
      return {
        input: "table.csv",
        fields: parsingOnly(columns, quantity, id),
        steps: [{ aggregate: { group_by: key, reduce } }],
        sql:
          `select ${key}, ${reduce.sd} as sd, ${reduce.last} as last, ${reduce.kinds} as kinds from input group by all`,
        polars: `.group_by("${key}").agg(sd=c("${q}").std(), last=c("${rare}").max_by("${id.name}"), ` +
          `kinds=c("${rare}").approx_n_unique())`,
        format: "jsonl",
        results: [firstKey, inexact("sd"), { name: "last", type: "text" }],
        ordered: [],
      };
    },
  },
  "window": {
    title: "Window: previous value, running sum, rank",
    task({ columns, id, firstKey, time, quantity, amount }) {
      const [key, order, value] = [firstKey, time, amount].map(({ name }) => name);
      const results: Result[] = [
        { name: "prev", type: "float" },
        { name: "run", type: "integer" },
        { name: "place", type: "integer" },
      ];
      const expr = { prev: `lag(${value})`, run: `sum(${quantity.name} ?? 0)`, place: "rank()" };
      return {
        input: "table.csv",
        fields: parsingOnly(columns, id, quantity),
        // The id breaks ties, on which the tools would otherwise differ.
        steps: [{ type: "window", partition_by: key, order_by: [order, id.name], expr }],
        sql: `select *, lag(${value}) over w as prev, sum(coalesce(${quantity.name}, 0)) over w as run, ` +
          `rank() over w as place from input ` +
          `window w as (partition by ${key} order by ${order}, ${id.name} rows unbounded preceding)`,
        // One sort serves all three, and without ties a rank is a count.
        polars: `.sort(${quoted([time, id])}).with_columns(prev=c("${value}").shift().over("${key}"), ` +
          `run=c("${quantity.name}").fill_null(0).cum_sum().over("${key}"), ` +
          `place=c("${id.name}").cum_count().over("${key}"))`,
        format: "csv",
        results: [...timesAsText(columns), ...results],
        ordered: [],
      };
    },
  },
  "pivot": {
    title: "Pivot, 50,000 rows by 12 columns",
    task({ columns, id, foreignKey, quantity }) {
      const parts = Array.from({ length: 12 }, (_, part) => part), [key, q] = names([foreignKey, quantity]);
      return {
        input: "table.csv",
        fields: parsingOnly(columns, id, foreignKey, quantity),
        steps: [{ pivot: { group_by: key, on: `${id.name} % 12`, value: `max(${q})` } }],
        // Both peers are told the columns, which spares them a second pass.
        sql:
          `pivot (select ${key}, ${id.name} % 12 as part, ${q} from input) on part in (${parts}) using max(${q}) group by ${key}`,
        polars: `.with_columns(part=c("${id.name}") % 12)` +
          `.pivot("part", on_columns=[${parts}], index="${key}", values="${q}", aggregate_function="max")`,
        format: "csv",
        results: [foreignKey, ...parts.map((part): Result => ({ name: `"${part}"`, type: "integer" }))],
        ordered: [],
      };
    },
  },
  "keep-last": {
    title: "The last row of each of 50,000 keys",
    task({ columns, id, foreignKey: key }) {
      return {
        input: "table.csv",
        fields: parsingOnly(columns, id, key),
        steps: [{ dedup: key.name, keep: "last" }],
        sql: `select unnest(max_by(input, ${id.name})) from input group by ${key.name}`,
        polars: `.unique("${key.name}", keep="last")`,
        format: "csv",
        results: timesAsText(columns),
        ordered: [],
      };
    },
  },
  "semi": filteringJoin("semi"),
  "anti": filteringJoin("anti"),
  "as-of": {
    title: "Join, as of a number",
    task({ columns, id, foreignKey, lookup: { key, details } }, inputs) {
      const path = inputs.path("lookup.csv"), fields = parsingOnly([key, ...details], key);
      const results = timesAsText([id, ...details]), sorted = `.sort("${key.name}")`;
      return {
        input: "table.csv",
        fields: parsingOnly(columns, foreignKey),
        steps: [{ join: path, as_of: key.name }, { select: names(results) }],
        sql: `select ${names(results)} from input asof left join ${duckdbScan(path, fields)} using (${key.name})`,
        polars: `${sorted}.join_asof(${polarsScan(path, fields)}${sorted}, on="${key.name}").select(${
          quoted(results)
        })`,
        format: "csv",
        results,
        ordered: [],
      };
    },
  },
};
