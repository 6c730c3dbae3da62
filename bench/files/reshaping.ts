// Jobs for the steps that rearrange fields.

import type { Column, Field } from "./columns.ts";
import { type Job, names, parsingOnly, pruned, quoted, type Result, spell, timesAsText } from "./jobs.ts";
import type { Path } from "./schema.ts";

/** The fields that are no objects, at any depth. An array is one of them. */
function leavesOf(fields: Field[], groups: Path["groups"] = []): Path[] {
  return fields.flatMap((field) =>
    "type" in field || field.mostItems
      ? { groups, column: field as Column }
      : leavesOf(field.fields, [...groups, field])
  );
}

export const RESHAPING_JOBS: Record<string, Job> = {
  "select": {
    title: "Drop, rename and select by a pattern",
    task({ columns, projected: kept, id }) {
      const results = timesAsText(kept.map((each) => ({ ...each, name: `r_${each.name}` })));
      const rename = Object.fromEntries(names(kept).map((name) => [name, `r_${name}`]));
      const inOrder = columns.flatMap((column) => results[kept.indexOf(column)] ?? []),
        plain = (name: string) => name.slice(2);
      return {
        input: "table.csv",
        fields: parsingOnly(columns),
        steps: [{ rename }, ...kept.includes(id) ? [] : [{ drop: id.name }], { select: "r_*" }],
        sql: `select ${names(inOrder).map((name) => `${plain(name)} as ${name}`)} from input`,
        polars: `.select(${names(inOrder).map((name) => `${name}=c("${plain(name)}")`)})`,
        format: "csv",
        results: inOrder,
        ordered: inOrder,
      };
    },
  },
  "unpivot": {
    title: "Unpivot four columns",
    task({ columns, id, firstKey, quantity, amount, foreignKey, secondKey }) {
      const kept = [id, firstKey], turned = [quantity, amount, foreignKey, secondKey];
      return {
        input: "table.csv",
        fields: parsingOnly(columns),
        steps: [{ select: names([...kept, ...turned]) }, { unpivot: names(turned) }],
        sql: `from (select ${names([...kept, ...turned])} from input) ` +
          `unpivot include nulls (value for name in (${names(turned)}))`,
        polars: `.unpivot([${quoted(turned)}], index=[${quoted(kept)}], variable_name="name")`,
        format: "csv",
        results: [...kept, { name: "name", type: "text" }, { name: "value", type: "text" }],
        ordered: [],
      };
    },
  },
  "flatten": {
    title: "Flatten nested JSON Lines",
    task({ events: { root, firstKey } }) {
      const leaves = leavesOf(root.fields).map((path) => {
        // The peers read an array whole, so its name is spelt as that of a plain field.
        const { name, type } = path.column, column = { name, type } as Column;
        return { ...spell({ ...path, column }), name: names([...path.groups, column] as Result[]).join("__"), type };
      });
      return {
        input: "events.jsonl",
        fields: pruned(root.fields),
        steps: [{ flatten: { separator: "__" } }],
        sql: `select ${leaves.map(({ sql, name }) => `${sql} as ${name}`)} from input`,
        polars: `.select(${leaves.map(({ polars, name }) => `${name}=${polars}`)})`,
        format: "jsonl",
        results: timesAsText(leaves.filter(({ type }) => type)),
        ordered: [firstKey.column],
      };
    },
  },
  "unflatten": {
    title: "Unflatten CSV to nested JSON Lines",
    task({ columns, id, quantity, amount, firstKey, rareKey, foreignKey }) {
      const objects = Object.entries({ sale: [quantity, amount], ids: [firstKey, rareKey, foreignKey] })
        .map(([name, members]) => ({ name, fields: columns.filter((column) => members.includes(column)) }));
      const plain = timesAsText(columns.filter((column) => !objects.some(({ fields }) => fields.includes(column))));
      const rename = objects.flatMap(({ name, fields }) => names(fields).map((field) => [field, `${name}__${field}`]));
      return {
        input: "table.csv",
        fields: timesAsText(columns),
        steps: [{ rename: Object.fromEntries(rename) }, { unflatten: { separator: "__" } }],
        sql: `select ${names(plain)}, ${
          objects.map(({ name, fields }) => `struct_pack(${names(fields)}) as ${name}`)
        } from input`,
        polars: `.select(${quoted(plain)}, ${
          objects.map(({ name, fields }) => `${name}=pl.struct(${quoted(fields)})`)
        })`,
        format: "jsonl",
        results: [...plain, ...objects as unknown as Result[]],
        ordered: [id],
      };
    },
  },
};
