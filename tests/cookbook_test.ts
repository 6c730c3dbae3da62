// docs_test.ts holds each command of the cookbook to the output on its page. This holds that output to DuckDB's answer.
import assert from "node:assert/strict";
import { askDuckdb, hasDuckdb, rounded } from "./support/duckdb.ts";

const page = Deno.readTextFileSync(new URL("../docs/cookbook.md", import.meta.url));
const files = Object.fromEntries(page.matchAll(/^```\w+ title="(.+)"\n([^]*?)^```$/gm).map((match) => match.slice(1)));
const tasks = [...page.matchAll(/^### (.+)\n\n```console\n\$ (?:.*\\\n)*.*\n([^]*?)^```\n\n```sql\n([^]*?)^```$/gm)];

Deno.test("each task of the cookbook has a command and a query", () => {
  assert.deepEqual([tasks.length, page.match(/^### /gm).length], [40, 40]);
});

for (const [, title, output, query] of tasks) {
  Deno.test({ name: `the cookbook agrees with DuckDB: ${title}`, ignore: !hasDuckdb }, async () => {
    const own = output.trim().split("\n").map((line) => JSON.parse(line));
    const spelt = (records) => rounded(records).map((record) => JSON.stringify(record));
    const isOrdered = /order by [^)]*$/.test(query),
      arranged = (records) => isOrdered ? spelt(records) : spelt(records).sort();
    assert.deepEqual(arranged(own), arranged(await askDuckdb(query, files)));
  });
}
