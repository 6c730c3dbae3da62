// Each family of expression over 2,000,000 rows beside DuckDB, as whole processes from a file to CSV. The results are
// added to each record; with --narrow only they and the id are written, which takes most of the writing away.
//
//   deno task bundle && deno run -A bench/expressions.ts [--rounds=N] [--narrow] [PART OF A NAME…]

import { parseArgs } from "node:util";
import { assertAgree } from "./agree.ts";
import { dataFile } from "./data.ts";
import { measure, METERED, quote, shell } from "./measure.ts";
import { flowFile, printRow, SOHARA } from "./report.ts";

function nestedOrders(): string {
  const line = "{ sku: sku, qty: qty, price: price }";
  const user = "{ name: customer, address: { country: country } }";
  const sql = `copy (select id, ${user} as buyer, [${line}] as lines from '${
    dataFile("orders", "csv")
  }') to 'nested.jsonl'`;
  shell(`test -f nested.jsonl || duckdb -c ${quote(sql)}`);
  return "nested.jsonl";
}

const INPUTS = { orders: () => dataFile("orders", "csv"), text: () => dataFile("text", "csv"), nested: nestedOrders };

interface Family {
  input: keyof typeof INPUTS;
  /** Each result as an expression, and in SQL where that differs. */
  results: [expression: string, sql?: string][];
  /** A step that goes first. */
  before?: string;
  /** DuckDB spells nested values in CSV in its own way, so they are left out. */
  isNarrow?: boolean;
}

const FAMILIES: Record<string, Family> = {
  "Short text": {
    input: "orders",
    results: [["upper(customer)"], ["substr(sku, 4)", "substr(sku, 5)"], ["starts_with(email, 'user1')"]],
  },
  "Long text, not ASCII": { input: "text", results: [["contains(lower(review), 'cheap')"], ["len(review)"]] },
  "Regular expressions": {
    input: "orders",
    results: [
      ["extract(email, '^([a-z]+[0-9]+)@')", "regexp_extract(email, '^([a-z]+[0-9]+)@', 1)"],
      ["customer matches '^[A-E].*(i|r)$'", "regexp_matches(customer, '^[A-E].*(i|r)$')"],
    ],
  },
  "Split, replace, template": {
    input: "orders",
    results: [
      ["split(customer, ' ')[1]", "split_part(customer, ' ', 2)"],
      ["replace(email, '.com', '.org')"],
      ["'${country}-${sku}-${qty}'", "concat(country, '-', sku, '-', qty)"],
    ],
  },
  "Dates": {
    input: "orders",
    results: [
      ["format_date(at, '%d/%m/%Y %Hh')", `strftime("at"::timestamp, '%d/%m/%Y %Hh')`],
      ["date_add(at, 30, 'days')", `"at"::timestamp + interval 30 days`],
    ],
  },
  "Time zones": {
    input: "orders",
    results: [[
      "format_date(at, '%d %b %H:%M', 'America/New_York')",
      `strftime("at" at time zone 'America/New_York', '%d %b %H:%M')`,
    ]],
  },
  "Rounding, conversions": {
    input: "orders",
    results: [["round(qty * price / 7, 2)"], ["int(price)", "trunc(price)::int"], ["str(qty)", "qty::varchar"]],
  },
  "Decimals": {
    input: "orders",
    before: "{ type: schema, columns: [{ name: price, type: decimal }] }",
    results: [["round(price * qty * 1.19, 2)", "round(price::decimal(9, 2) * qty::int * 1.19, 2)"]],
  },
  "Lists, conditions": {
    input: "orders",
    results: [
      ["country in ['DE', 'FR', 'ES', 'IT']"],
      [
        "price > 400 ? 'high' : status == 'paid' ? 'paid' : 'low'",
        "case when price > 400 then 'high' when status = 'paid' then 'paid' else 'low' end",
      ],
      ["max(qty, 10)", "greatest(qty, 10)"],
    ],
  },
  "Nested JSON": {
    input: "nested",
    isNarrow: true,
    results: [["buyer.address.country"], ["lines[0].qty * lines[0].price", "lines[1].qty * lines[1].price"]],
  },
};

const { values: flags, positionals: parts } = parseArgs({
  allowPositionals: true,
  options: { rounds: { type: "string", default: "3" }, narrow: { type: "boolean" } },
});

printRow(["Expressions", "Sohara, s", "DuckDB, s", "× DuckDB", "In CPU time"], true);
for (const [name, { input: table, results, before, isNarrow = flags.narrow }] of Object.entries(FAMILIES)) {
  if (parts.length > 0 && !parts.some((part) => name.includes(part))) continue;
  const input = quote(INPUTS[table]()), outputs = ["expressions-sohara.csv", "expressions-duckdb.csv"];
  const expr = Object.fromEntries(results.map(([expression], index) => [`r${index}`, expression]));
  const map = JSON.stringify({ type: "map", expr, project: isNarrow ? ["id", ...Object.keys(expr)] : undefined });
  const flow = flowFile("expressions", before ? [before, map] : [map]);
  const columns = results.map(([expression, sql = expression], index) => `${sql} as r${index}`);
  const sql = `copy (select ${isNarrow ? "id" : "*"}, ${columns} from ${input}) to '${outputs[1]}'`;
  const [ours, theirs] = measure(
    [`${METERED} ${SOHARA} run ${flow} ${input} -o ${outputs[0]} --quiet`, `${METERED} duckdb -c ${quote(sql)}`],
    Number(flags.rounds),
    (index) => shell(`rm -f ${outputs[index]}`),
  );
  assertAgree(outputs[0], outputs[1], false);
  shell(`rm ${outputs.join(" ")}`);
  const ratios = [theirs.seconds / ours.seconds, theirs.cpuSeconds / ours.cpuSeconds];
  printRow([name, ours.seconds.toFixed(2), theirs.seconds.toFixed(2), ...ratios.map((each) => `${each.toFixed(1)}×`)]);
}
