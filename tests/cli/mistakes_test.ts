import assert from "node:assert/strict";
import { scratch, sohara } from "../support/cli.ts";

async function run(step, ...args) {
  using folder = scratch({ "flow.yaml": JSON.stringify({ vars: { on: "eu" }, steps: [step] }) });
  return await sohara(["run", "flow.yaml", ...args], { ...folder, stdin: "id,name,secret\n1,Ann,x\n" });
}

const filter = (where) => ({ type: "filter", where });

async function assertRefused(cause, step, ...args) {
  const { code, stdout, stderr } = await run(step, ...args);
  assert.match(stderr, cause);
  assert.deepEqual([code > 0, stdout], [true, ""]);
}

Deno.test("an output that was plainly not meant as JSON Lines does not get them", async () => {
  await assertRefused(/Did you mean "csv"/, filter(true), "-o", "r.cvs");
  await assertRefused(/names a folder/, filter(true), "-o", "results/");
  await assertRefused(/".tmp" names no format/, filter(true), "-o", "r.csv.tmp");
  await assertRefused(/`delimiter` is for CSV/, filter(true), "-o", "r.dat", "--set", "stdout.delimiter=|");
  assert.equal((await run(filter(true), "-o", "r.csv.tmp", "--to", "csv")).code, 0);
});

Deno.test("`columns` keeps other fields out of JSON and text too", async () => {
  assert.equal((await run(filter(true), "--set", "stdout.columns=name,id")).stdout, '{"name":"Ann","id":1}\n');
  assert.equal((await run(filter(true), "--set", "stdout.columns=name", "--to", "text")).stdout, "Ann\n");
});

Deno.test("a condition that would hold for all records or for none by mistake is refused", async () => {
  await assertRefused(/Write x in/, filter("name == 'Bob' or 'Eve'"));
  await assertRefused(/reads no field/, filter('"name" == "Ann"'));
  await assertRefused(/reads no field/, filter('"id > 1"'));
  await assertRefused(/gives a list/, filter("items[*].ok"));
  for (const pattern of ["^[[:upper:]]", "\\AAnn\\z", "/^A/"]) {
    await assertRefused(/would not match what it seems to/, filter(`name matches "${pattern}"`));
  }
  for (const where of ['"eu" == ${on}', "id == 2 or ${on}", '"Ann" == name', 'name not matches "^/a/$"']) {
    assert.match((await run(filter(where))).stdout, /Ann/, where);
  }
});

Deno.test("two columns can't get one name", async () => {
  await assertRefused(/can't both be renamed z/, { type: "map", rename: { id: "z", name: "z" } });
});
