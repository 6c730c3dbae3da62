import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { scratch, sohara } from "../../support/cli.ts";

Deno.test("-o makes a new file behind a sync, and replaces one only if told to", async () => {
  const source = { kind: "source", type: "db", path: "d.db", query: "select * from t", incremental: { field: "id" } };
  using folder = scratch({ "f.yaml": JSON.stringify({ steps: [source] }) });
  using database = new DatabaseSync(folder.path("d.db"));
  const sync = (...flags) => sohara(["run", "f.yaml", "-o", "o.csv", ...flags], folder);
  database.exec("create table t (id integer); insert into t values (1)");
  await sync();
  database.exec("insert into t values (2)");
  assert.match((await sync()).stderr, /would replace what is in o.csv, and `incremental` does not give/);
  assert.equal(folder.read("o.csv"), "id\n1\n");
  await sync("--set", "stdout.append=false");
  assert.equal(folder.read("o.csv"), "id\n2\n");
});
