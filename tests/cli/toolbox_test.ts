// One-liners as people first type them, where two features meet.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { scratch, sohara, spawnSohara } from "../support/cli.ts";

const SALES = "shop,item,qty,unit price\nn,tea,2,1\nn,tea,2,3\n",
  NESTED = '{"id":1,"u":{"a":1,"b":[5]}}\n{"id":2,"u":null}\n';

const run = (stdin, ...steps) => sohara(["run", ...steps.flatMap((step) => ["-e", step]), "--to", "csv"], { stdin });

Deno.test("a day ties with its own midnight", async () => {
  const compare =
    'map: a: t > "2026-01-01", b: t <= "2026-01-01", c: "2026-01-01" >= t, d: date(t) > date("2026-01-01")';
  for (
    const times of [["2026-01-01 00:00:00", "2026-01-01 00:00:01"], [
      "2026-01-01T00:00:00.000Z",
      "2026-01-01T00:00:00.001Z",
    ]]
  ) {
    for (const input of [`t\n${times.join("\n")}\n`, times.map((t) => JSON.stringify({ t })).join("\n")]) {
      assert.equal(
        (await run(input, compare, "drop: t")).stdout,
        "a,b,c,d\nfalse,true,true,false\ntrue,false,false,true\n",
      );
      assert.equal((await run(input, 'filter: t <= "2026-01-01"', "aggregate: reduce: {n: count}")).stdout, "n\n1\n");
    }
  }
});

Deno.test("a blank date or text is sorted last, in either direction", async () => {
  const input = "id,d,s\n1,2026-02-01,b\n2,,\n3,2026-01-01,a\n";
  for (const [by, ids] of [["d", "312"], ["-d", "132"], ["s", "312"], ["-upper(s)", "132"], ['s ?? ""', "312"]]) {
    assert.equal((await run(input, `sort: ${by}`, "select: id")).stdout.replace(/\D/g, ""), ids, by);
  }
});

Deno.test("an expression reads a nested field that has been flattened", async () => {
  const { stdout, stderr } = await run(NESTED, "flatten", "map: x: u.a + u.b[0]", "select: x");
  assert.deepEqual([stdout.split("\n").slice(0, 2), stderr], [["x", "6"], ""]);
  assert.equal((await run("u.a\n1\n2\n", "filter: u.a > 1")).stdout, "u.a\n2\n");
});

Deno.test("options with an underscore may follow the fields of a window", async () => {
  const { stdout } = await run(
    SALES,
    "window: id: sum(qty), n: max(qty, 1), partition_by: shop, item, on_error: fail",
    "select: id, n",
  );
  assert.equal(stdout, "id,n\n2,2\n4,2\n");
});

Deno.test("a mistake that would give a plausible result is named", async () => {
  const mistakes = [
    [SALES, "pivot: group_by: shop, on: item, value: round(sum(qty), 1)", /is not one reducer/],
    [SALES, "pivot: group_by: shop, on: item, value: mean(qty)", /Did you mean "avg"/],
    [SALES, "aggregate: group_by: shop, sum(qty)", /stands among the keys/],
    [SALES, 'map: item: regex_replace(item, "(t)", "${1}x")', /For a group of a pattern, write \$1/],
    [SALES, "window: x: sum(unit price)", /write \$\["unit price"\]/],
    [SALES, "sort: qty desc", /write -qty/],
    [SALES, "head: 2", /Did you mean "limit"/],
    [NESTED, "fill: u.a, value: 0", /Put a `flatten` before it/],
    [NESTED, "unpivot: u.a", /Put a `flatten` before it/],
  ];
  for (const [input, step, message] of mistakes) {
    const { code, stderr } = await run(input, step);
    assert.match(stderr, message);
    assert.notEqual(code, 0);
  }
  assert.match((await sohara(["run", "filter: qty > 1"])).stderr, /needs -e before it/);
  using folder = scratch({ "f.yaml": "steps: [aggregate: {reduce: {q: quantile(v, 0.9)}}]", "kv.jsonl": '{"k":1}\n' });
  assert.match((await sohara(["check", "f.yaml"], folder)).stderr, /put the whole expression in quotes/);
  const anti = await sohara(["run", "-e", "join: kv.jsonl, on: id, how: anti"], { ...folder, stdin: NESTED });
  assert.match(anti.stderr, /no row of `with` has the field "id"/);
});

Deno.test("the name of an output overrules a saved format, and a flow whose run fails is not kept", async () => {
  using folder = scratch({ "s.csv": SALES });
  await sohara(["run", "-e", "select: amount", "s.csv", "--save", "one.yaml"], folder);
  assert.ok(!existsSync(folder.path("one.yaml")));
  await sohara(["run", "-e", "select: qty", "s.csv", "--to", "csv", "--save", "one.yaml"], folder);
  for (const name of ["o.parquet", "o.txt"]) await sohara(["run", "one.yaml", "s.csv", "-o", name], folder);
  assert.deepEqual([folder.read("o.parquet").slice(0, 4), folder.read("o.txt")], ["PAR1", "qty\n2\n2\n"]);
});

for (const order of ["", ", order_by: g"]) {
  Deno.test(`a window that goes through long frames can be interrupted${order}`, async () => {
    using folder = scratch({ "in.csv": `g\n${Array.from({ length: 300_000 }, (_, n) => n % 200).join("\n")}\n` });
    const child = spawnSohara(["run", "-e", `window: x: moving(mode(g), 5000)${order}`, "in.csv"], folder);
    await child.stdin.close();
    const output = child.stdout.getReader(), { value } = await output.read();
    child.kill("SIGTERM");
    let lines = value.filter((byte) => byte === 10).length;
    for (let next; !(next = await output.read()).done;) lines += next.value.filter((byte) => byte === 10).length;
    await child.stderr.cancel();
    assert.equal((await child.status).code, 130);
    assert.ok(lines < 20_000, `${lines} lines`);
  });
}
