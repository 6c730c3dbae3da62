import assert from "node:assert/strict";
import fc from "fast-check";
import { matchPattern } from "../../../src/expr/field_pattern.ts";
import { scratch, sohara } from "../../support/cli.ts";
import { run } from "./support.ts";

const TABLE = "id,price_a,price_b,note\n1,1.50,2,x\n2,1.5,2,y\n3,,4,z\n";
const SPARSE = '{"id":1,"p_a":1}\n{"id":2}\n{"p_b":3,"id":3,"p_a":4}\n{"id":4,"p_*":5,"p_a":6}\n';
const csv = async (steps, input = TABLE) => (await run([steps].flat(), input, { to: "csv" })).out.join(" ");
const json = async (steps) => (await run([steps].flat(), SPARSE)).out.join(" ").replaceAll('"', "");

Deno.test("a pattern matches what its regular expression does, and its parts give back the name", () => {
  const text = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 6 });
  const patterns = text("a", "b", "*").filter((pattern) => pattern.includes("*"));
  fc.assert(
    fc.property(patterns, text("a", "b"), (pattern, name) => {
      const expected = new RegExp(`^${pattern.replaceAll("*", "(.*?)")}$`).exec(name)?.slice(1);
      assert.deepEqual(matchPattern(pattern, name), expected);
    }),
    { seed: 1, numRuns: 2000 },
  );
});

Deno.test("select, drop and rename take patterns", async () => {
  assert.equal(await csv({ select: ["price_b", "*"] }), "price_b,id,price_a,note 2,1,1.50,x 2,2,1.5,y 4,3,,z");
  assert.equal(await csv({ drop: "price_*" }), "id,note 1,x 2,y 3,z");
  assert.match(
    await csv({ rename: { "*_*": "*.*", price_b: "note", note: "price_b" } }),
    /^id,price.a,note,price_b 1,1.50,2,x/,
  );
  await assert.rejects(csv({ drop: "cost_*" }), /no column matches "cost_\*". The columns are: id, price_a/);
  await assert.rejects(csv({ rename: { "*_a": "*", "*_b": "*" } }), /price_a and price_b can't both be renamed price/);
});

Deno.test("each record is matched by itself, and a field of the pattern's name wins", async () => {
  assert.equal(await json({ select: "p_*" }), "{p_a:1} {} {p_b:3,p_a:4} {p_*:5}");
  assert.equal(await json({ drop: "p_*" }), "{id:1} {id:2} {id:3} {id:4,p_a:6}");
  assert.equal(await json({ select: '$["p_*"]' }), "{p_*:null} {p_*:null} {p_*:null} {p_*:5}");
  assert.equal(await json({ rename: { "p_*": "*" } }), "{id:1,a:1} {id:2} {b:3,id:3,a:4} {id:4,*:5,p_a:6}");
  assert.equal(await json([{ select: "p_*" }, { filter: "p_a > 0" }]), "{p_a:1} {p_b:3,p_a:4}");
});

Deno.test("columns that have a * are still named, set and grouped by", async () => {
  const steps = [{ map: { "*Due": "1" }, rename: { "*Name": "*Who" } }, { aggregate: { group_by: ["*Who", "*Due"] } }];
  assert.equal(await csv(steps, "*Name,FirstName\na,b\na,c\n"), "*Who,*Due a,1");
});

Deno.test("an expression sets each field that matches, and a record fails once", async () => {
  assert.equal(
    await csv({ map: { "price_*": "_ * id + price_b" } }),
    "id,price_a,price_b,note 1,3.5,4,x 2,5,6,y 3,,16,z",
  );
  assert.equal(
    await json({ map: { "p_*": "(_ ?? 0) + id" } }),
    "{id:1,p_a:2} {id:2} {p_b:6,id:3,p_a:7} {id:4,p_*:9,p_a:6}",
  );
  const { out, bad } = await run([{ map: { "*": "_ * 2" }, errors_to: "bad" }], '{"a":"x","b":"y"}\n{"a":1}\n', {
    also: ["bad"],
  });
  assert.deepEqual(out, ['{"a":2}']);
  assert.match(bad.join("\n"), /^\{"error":"for a, .*"record":\{"a":"x","b":"y"\}\}$/);
});

Deno.test("keys take patterns", async () => {
  assert.equal(await csv([{ dedup: "price_*" }, { select: "id" }]), "id 1 3");
  assert.equal(
    await csv({ aggregate: { group_by: "price_*", reduce: { n: "count" } } }),
    "price_a,price_b,n 1.50,2,2 ,4,1",
  );
  assert.equal(await csv({ aggregate: { group_by: "id*price_b" } }), "id*price_b 2 4 12");
});

Deno.test("a sink's columns take patterns, also for fields that come late", async () => {
  using folder = scratch({ "a.jsonl": '{"id":1,"x":0}\n', "b.jsonl": '{"p_a":2,"id":2,"x":0}\n' });
  await sohara(["convert", "a.jsonl", "b.jsonl", "-o", "out.csv", "--set", "stdout.columns=id,p_*"], folder);
  assert.equal(folder.read("out.csv"), "id,p_a\n1,\n2,2\n");
});
