// Each family of expression over 2,000,000 rows beside DuckDB, as whole processes from a file to CSV. Only the results
// are written.
//
//   deno task bundle && deno run -A bench/expressions.ts [--rounds=N] [PART OF A NAME…]

import { parseArgs } from "node:util";
import { assertAgree } from "./files/agree.ts";
import type { Type } from "./files/columns.ts";
import { measure, METERED, quote, shell } from "./measure.ts";
import { ordersFile, reviewsFile } from "./orders.ts";
import { flowFile, printRow, SOHARA } from "./report.ts";

const INPUTS = { orders: ordersFile, text: reviewsFile };

interface Family {
  input: keyof typeof INPUTS;
  /** Each result with its type, as an expression, and in SQL where that differs. */
  results: [type: Type, expression: string, sql?: string][];
  /** A step that goes first. */
  before?: string;
}

const FAMILIES: Record<string, Family> = {
  "Short text": {
    input: "orders",
    results: [["text", "upper(customer)"], ["text", "substr(sku, 4)", "substr(sku, 5)"], [
      "boolean",
      "starts_with(email, 'user1')",
    ]],
  },
  "Long text, not ASCII": {
    input: "text",
    results: [["boolean", "contains(lower(review), 'ab')"], ["integer", "len(review)"]],
  },
  "Regular expressions": {
    input: "orders",
    results: [
      ["text", "extract(email, '^([a-z]+[0-9]+)@')", "regexp_extract(email, '^([a-z]+[0-9]+)@', 1)"],
      ["boolean", "customer matches '^[A-E].*(i|r)$'", "regexp_matches(customer, '^[A-E].*(i|r)$')"],
    ],
  },
  "Split, replace, template": {
    input: "orders",
    results: [
      ["text", "split(customer, ' ')[1]", "split_part(customer, ' ', 2)"],
      ["text", "replace(email, '.com', '.org')"],
      ["text", "'${country}-${sku}-${qty}'", "concat(country, '-', sku, '-', qty)"],
    ],
  },
  "Dates": {
    input: "orders",
    results: [
      ["text", "format_date(at, '%d/%m/%Y %Hh')", `strftime("at"::timestamp, '%d/%m/%Y %Hh')`],
      ["timestamp", "date_add(at, 30, 'days')", `"at"::timestamp + interval 30 days`],
    ],
  },
  "Time zones": {
    input: "orders",
    results: [[
      "text",
      "format_date(at, '%d %b %H:%M', 'America/New_York')",
      `strftime("at" at time zone 'America/New_York', '%d %b %H:%M')`,
    ]],
  },
  "Rounding, conversions": {
    input: "orders",
    results: [["float", "round(qty * price / 7, 2)"], ["integer", "int(price)", "trunc(price)::int"], [
      "text",
      "str(qty)",
      "qty::varchar",
    ]],
  },
  "Decimals": {
    input: "orders",
    before: "{ type: schema, columns: [{ name: price, type: decimal }] }",
    results: [["float", "round(price * qty * 1.19, 2)", "round(price::decimal(9, 2) * qty::int * 1.19, 2)"]],
  },
  "Lists, conditions": {
    input: "orders",
    results: [
      ["boolean", "country in ['DE', 'FR', 'ES', 'IT']"],
      [
        "text",
        "price > 400 ? 'high' : status == 'paid' ? 'paid' : 'low'",
        "case when price > 400 then 'high' when status = 'paid' then 'paid' else 'low' end",
      ],
      ["integer", "max(qty, 10)", "greatest(qty, 10)"],
    ],
  },
};

const { values: flags, positionals: parts } = parseArgs({
  allowPositionals: true,
  options: { rounds: { type: "string", default: "3" } },
});

printRow(["Expressions", "Sohara, s", "DuckDB, s", "× DuckDB", "In CPU time"], true);
for (const [name, { input: table, results, before }] of Object.entries(FAMILIES)) {
  if (parts.length > 0 && !parts.some((part) => name.includes(part))) continue;
  const input = quote(INPUTS[table]()), outputs = ["expressions-sohara.csv", "expressions-duckdb.csv"];
  const expr = Object.fromEntries(results.map(([, expression], index) => [`r${index}`, expression]));
  const map = JSON.stringify({ type: "map", expr, project: Object.keys(expr) });
  const flow = flowFile("expressions", before ? [before, map] : [map]);
  const columns = results.map(([, expression, sql = expression], index) => `${sql} as r${index}`);
  const sql = `copy (select ${columns} from ${input}) to '${outputs[1]}'`;
  const [ours, theirs] = measure(
    [`${METERED} ${SOHARA} run ${flow} ${input} -o ${outputs[0]} --quiet`, `${METERED} duckdb -c ${quote(sql)}`],
    Number(flags.rounds),
    (index) => shell(`rm -f ${outputs[index]}`),
  );
  const typed = results.map(([type], index) => ({ name: `r${index}`, type }));
  assertAgree(outputs, typed, typed);
  const ratios = [theirs.seconds / ours.seconds, theirs.cpuSeconds / ours.cpuSeconds];
  printRow([name, ours.seconds.toFixed(2), theirs.seconds.toFixed(2), ...ratios.map((each) => `${each.toFixed(1)}×`)]);
}
