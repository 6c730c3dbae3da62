// The nine main jobs, each written for Sohara, DuckDB and Polars.

import type { Column, Field, Type } from "./columns.ts";
import type { InputName, Inputs } from "./inputs.ts";
import { duckdbScan, polarsScan, type Typed } from "./peers.ts";
import type { Path, Schema } from "./schema.ts";

export interface Result {
  name: string;
  type: Type;
  /** The tools may differ in its last digits. */
  isInexact?: boolean;
}

/** A job on the tables of one seed. */
export interface Task {
  input: InputName;
  /** The input's fields as the peers read them. */
  fields: Typed[];
  steps: object[];
  /** A query over the table `input`. */
  sql: string;
  /** The methods that are called on a lazy scan of the input, where `c` is `pl.col`. */
  polars: string;
  format: "csv" | "jsonl" | "parquet";
  results: Result[];
  /** The results that must come in the same order from every tool. With none, the peers may reorder the rows. */
  ordered: Result[];
}

export interface Job {
  title: string;
  task(schema: Schema, inputs: Inputs): Task;
}

export const names = (columns: Result[]): string[] => columns.map(({ name }) => name);
export const quoted = (columns: Result[]): string => names(columns).map((name) => `"${name}"`).join(", ");

/** Sohara copies a timestamp without parsing it, so the peers read it as text. */
export const timesAsText = <T extends Result>(columns: T[]): T[] =>
  columns.map((column) => column.type === "timestamp" ? { ...column, type: "text" } : column);

/** From CSV to CSV, Sohara parses only the columns that it computes with, so the peers read all others as text. */
export const parsingOnly = (columns: Column[], ...parsed: Column[]): Typed[] =>
  columns.map((column) => parsed.includes(column) ? column : { ...column, type: "text" });

/** A field as each tool spells it. */
export function spell({ groups, column }: Path) {
  const path = (first: string): string =>
    [...groups.map(({ name, mostItems }) => mostItems ? name + first : name), column.name].join(".");
  const polars = [...groups, column].map((field, depth) =>
    `${depth ? ".struct.field" : "c"}("${field.name}")${"mostItems" in field ? ".list.first()" : ""}`
  );
  return { flow: path("[0]"), sql: path("[1]"), polars: polars.join("") };
}

/** Compares one number and one text. */
function filter(schema: Schema, number: Path = top(schema.quantity), text: Path = top(schema.firstKey)) {
  const least = Math.floor(schema.dropped * schema.quantity.tails.length);
  const unwanted = schema.firstKey.heads[0] + schema.firstKey.tails[1], [a, b] = [number, text].map(spell);
  return {
    step: { type: "filter", where: `${a.flow} >= ${least} and ${b.flow} != '${unwanted}'` },
    sql: `where ${a.sql} >= ${least} and ${b.sql} != '${unwanted}'`,
    polars: `.filter((${a.polars} >= ${least}) & (${b.polars} != "${unwanted}"))`,
  };
}

const top = (column: Column): Path => ({ groups: [], column });

/** The fields that lead to the wanted columns, by default to all. The peers need not build the others. */
export function pruned(fields: Field[], wanted?: Column[]): Typed[] {
  return fields.flatMap((field): Typed[] => {
    if ("type" in field) return !wanted || wanted.includes(field) ? timesAsText([field]) : [];
    const inner = pruned(field.fields, wanted);
    return inner.length > 0 ? [{ ...field, fields: inner }] : [];
  });
}

function groupBy({ columns, quantity, amount }: Schema, keys: Column[]): Task {
  const reduce = { n: "count", total: `sum(${amount.name})`, most: `max(${quantity.name})` };
  return {
    input: "table.csv",
    fields: parsingOnly(columns, quantity, amount),
    steps: [{ type: "aggregate", group_by: names(keys), reduce }],
    sql: `select ${
      names(keys)
    }, count(*) as n, ${reduce.total} as total, ${reduce.most} as most from input group by all`,
    polars: `.group_by(${quoted(keys)})` +
      `.agg(n=pl.len(), total=c("${amount.name}").sum(), most=c("${quantity.name}").max())`,
    format: "csv",
    results: [...keys, { name: "n", type: "integer" }, { name: "total", type: "float" }, { ...quantity, name: "most" }],
    ordered: [],
  };
}

export const JOBS: Record<string, Job> = {
  "csv": {
    title: "CSV, filter, map, JSON Lines",
    task(schema) {
      const { columns, quantity, amount, secondKey } = schema, where = filter(schema);
      const expr = { total: `${quantity.name} * ${amount.name}`, label: `upper(${secondKey.name})` };
      return {
        input: "table.csv",
        fields: timesAsText(columns),
        steps: [where.step, { type: "map", expr }],
        sql: `select *, ${expr.total} as total, ${expr.label} as label from input ${where.sql}`,
        polars: `${where.polars}.with_columns(total=c("${quantity.name}") * c("${amount.name}"), ` +
          `label=c("${secondKey.name}").str.to_uppercase())`,
        format: "jsonl",
        results: [...timesAsText(columns), { name: "total", type: "float" }, { name: "label", type: "text" }],
        ordered: [schema.id],
      };
    },
  },
  "json": {
    title: "Flat JSON Lines, filter, CSV",
    task(schema) {
      const { columns, projected, quantity, firstKey } = schema, where = filter(schema);
      return {
        input: "table.jsonl",
        fields: pruned(columns, [...projected, quantity, firstKey]),
        steps: [where.step, { type: "map", project: names(projected) }],
        sql: `select ${names(projected)} from input ${where.sql}`,
        polars: `${where.polars}.select(${quoted(projected)})`,
        format: "csv",
        results: timesAsText(projected),
        ordered: [schema.message],
      };
    },
  },
  "nested": {
    title: "Nested JSON Lines, filter, CSV",
    task(schema) {
      const { root, projected, quantity, firstKey } = schema.events, where = filter(schema, quantity, firstKey);
      const spelled = projected.map(spell);
      const results = timesAsText(projected.map(({ column }, index) => ({ name: `r${index}`, type: column.type })));
      const expr = Object.fromEntries(spelled.map(({ flow }, index) => [`r${index}`, flow]));
      return {
        input: "events.jsonl",
        fields: pruned(root.fields, [...projected, quantity, firstKey].map(({ column }) => column)),
        steps: [where.step, { type: "map", expr, project: names(results) }],
        sql: `select ${spelled.map(({ sql }, index) => `${sql} as r${index}`)} from input ${where.sql}`,
        polars: `${where.polars}.select(${spelled.map(({ polars }, index) => `r${index}=${polars}`)})`,
        format: "csv",
        results,
        ordered: results,
      };
    },
  },
  "group": {
    title: "Group by two keys, 15,000 groups",
    task: (schema) => groupBy(schema, [schema.firstKey, schema.secondKey]),
  },
  "many-groups": {
    title: "Group by one key, millions of groups",
    task: (schema) => groupBy(schema, [schema.rareKey]),
  },
  "join": {
    title: "Lookup join on a number, project",
    task({ columns, projected, foreignKey, lookup: { key, details } }, inputs) {
      const path = inputs.path("lookup.csv"), fields = parsingOnly([key, ...details], key);
      const results = timesAsText([...projected, ...details]);
      return {
        input: "table.csv",
        fields: parsingOnly(columns, foreignKey),
        steps: [
          { kind: "transform", type: "join", with: path, on: key.name, how: "left" },
          { type: "map", project: names(results) },
        ],
        sql: `select ${names(results)} from input left join ${duckdbScan(path, fields)} using (${key.name})`,
        polars: `.join(${polarsScan(path, fields)}, on="${key.name}", how="left").select(${quoted(results)})`,
        format: "csv",
        results,
        ordered: [],
      };
    },
  },
  "sort": {
    title: "Sort by two keys",
    task: ({ columns, firstKey, amount }) => ({
      input: "table.csv",
      fields: parsingOnly(columns, amount),
      steps: [{ type: "sort", by: [firstKey.name, `-${amount.name}`] }],
      sql: `from input order by ${firstKey.name}, ${amount.name} desc nulls last`,
      polars: `.sort(${quoted([firstKey, amount])}, descending=[False, True], nulls_last=True)`,
      format: "csv",
      results: timesAsText(columns),
      ordered: [firstKey, amount],
    }),
  },
  "to-parquet": {
    title: "CSV to Parquet",
    task: ({ columns, id }) => ({
      input: "table.csv",
      fields: timesAsText(columns),
      steps: [{ type: "filter", where: "true" }],
      sql: "from input",
      polars: "",
      format: "parquet",
      results: timesAsText(columns),
      ordered: [id],
    }),
  },
  "from-parquet": {
    title: "Parquet, filter, CSV",
    task(schema) {
      const where = filter(schema);
      return {
        input: "table.parquet",
        fields: schema.columns,
        steps: [where.step],
        sql: `from input ${where.sql}`,
        polars: where.polars,
        format: "csv",
        results: schema.columns,
        ordered: [schema.id],
      };
    },
  },
};
