import assert from "node:assert/strict";
import { eventually, recordsOf, spawnServer } from "../../server/support.ts";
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
  // On a busy machine, starting a connection's thread can itself take longer than the timeout.
  const answers = (n) =>
    eventually(async () => {
      await server.request("POST", "triggers/f/manual/fire?wait=30s", JSON.stringify({ n }));
      assert.deepEqual(recordsOf(folder, "out.jsonl").at(-1), { n });
    });
  await answers(2);
  await server.fire("f/manual", { n: 1e15 });
  await answers(3);
  assert.equal(await server.kill("SIGTERM"), 0);
});
