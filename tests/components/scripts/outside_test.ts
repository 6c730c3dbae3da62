import assert from "node:assert/strict";
import { scratch } from "../../support/cli.ts";
import { postgresTest, sharedPostgres } from "../../support/postgres.ts";
import { evaluate, numbered, run, source, transform } from "./support.ts";

for (
  const [name, test, db] of [["SQLite", Deno.test, () => "a.db"], [
    "PostgreSQL",
    postgresTest,
    () => sharedPostgres().url(),
  ]]
) {
  test(`${name}: a script's queries take bound values and keep long ids`, async () => {
    const body = `sohara.db.query("create temp table t (id bigint, name text)");
      sohara.db.query("insert into t values (?, ?)", [record.id, record.name]);
      return sohara.db.query("select * from t where id = :id", { id: record.id })`;
    const input = [`{"id":8202522731445525542,"name":"'); drop table t"}`];
    assert.deepEqual((await run([transform(body, { allow: "db", db: db() })], { input })).out, input);
  });
}

Deno.test("SQL reaches no file but the step's database", async () => {
  using outside = scratch();
  const body = `sohara.db.query("vacuum");
    return [["attach '${outside.path("a")}' as a"], ["attach ? as b", ["${outside.path("b")}"]], ["vacuum into '${
    outside.path("c")
  }'"]]
      .map((query) => { try { sohara.db.query(...query) } catch (error) { return /authoriz/.test(error.message) } })`;
  assert.deepEqual(await evaluate(body, { allow: "db", db: "a.db" }), [true, true, true]);
  assert.deepEqual([...Deno.readDirSync(outside.cwd)], []);
  assert.match(await evaluate("sohara.db.query('select 1')", { allow: "db" }), /set the step's `db`/);
});

Deno.test("a slow SQLite query fails at the timeout, and the next record works", async () => {
  const body = `return sohara.db.query(
    "with recursive c(n) as (select 1 union all select n + 1 from c where n < ?) select max(n) as n from c", [record.n])`;
  const step = transform(body, { allow: "db", db: "a.db", timeout: "1500ms", on_error: "continue" });
  const { out, warnings } = await run([step], { input: ['{"n":1}', '{"n":40000000}', '{"n":3}'] });
  assert.deepEqual(out, ['{"n":1}', '{"n":3}']);
  assert.match(warnings.join(), /timeout/);
});

Deno.test("messages and shared state are stored for the calls that succeed", async () => {
  using folder = scratch();
  const data = folder.path("data");
  const body = `sohara.state.set("sums", "n", (sohara.state.get("sums", "n") ?? 100) + record.n);
    sohara.notify("sums", { sum: sohara.state.get("sums", "n") });
    if (record.n === 2) ctx.fail()`;
  await run([transform(body, { allow: ["state", "notify"], on_error: "continue" })], { input: numbered(4), data });
  const read = async (step) => (await run([{ kind: "source", ...step }], { data })).out;
  assert.deepEqual(await read({ type: "state", scope: "sums" }), ['{"key":"n","value":104}']);
  assert.deepEqual(await read({ type: "queue", topic: "sums" }), ['{"sum":100}', '{"sum":101}', '{"sum":104}']);
});

Deno.test("a source's watermark is stored only if its records got through", async () => {
  using folder = scratch();
  const body =
    `const n = sohara.state.get("sync", "next") ?? 0; ctx.emit({ n }); sohara.state.set("sync", "next", n + 1)`;
  const sync = async (...steps) =>
    (await run([source(body, { allow: "state" }), ...steps], { data: folder.path("data") })).out;
  assert.deepEqual([await sync(), await sync({ type: "assert", expect: "n < 0" }), await sync()], [['{"n":0}'], [], [
    '{"n":1}',
  ]]);
});
