import assert from "node:assert/strict";
import { holds, spawnServer } from "../../server/support.ts";
import { scratch } from "../../support/cli.ts";

const COUNT = "with recursive c(n) as (select 1 union all select n + 1 from c where n < ?) select max(n) as n from c";

Deno.test("an endless SQLite query holds up neither a server, nor the next record, nor a stop", async () => {
  using folder = scratch({
    "a.db": "",
    "f.yaml": `
triggers: [{ type: manual, retry: { max: 0 } }]
steps:
  - { kind: transform, type: db, path: a.db, query: "${COUNT}", params: [n], timeout: 2s }
  - { kind: sink, type: file, path: out.jsonl }`,
  });
  await using server = await spawnServer(folder);
  for (const n of [2, 1e15, 3]) await server.fire("f/manual", { n });
  await holds(folder, "out.jsonl", [{ n: 2 }, { n: 3 }]);
  assert.equal(await server.kill("SIGTERM"), 0);
});
