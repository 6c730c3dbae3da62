import assert from "node:assert/strict";
import { Project } from "../checkpoint/support.ts";
import { archive } from "../support/archives.ts";

async function read(files, source = "") {
  const flow = `steps: [{ kind: source, file: "in/*", ${source} }, { kind: sink, file: out.jsonl }]`;
  using project = new Project(
    flow,
    Object.fromEntries(Object.entries(files).map(([name, text]) => [`in/${name}`, text])),
  );
  const { error } = await project.run({ threads: 2 });
  return error?.message ?? project.read("out.jsonl").trim().split("\n").map((line) => JSON.parse(line));
}

Deno.test("xml: files that are read together share their lists, objects and types, in any order", async () => {
  const rich = "<orders><order><t>a</t><t>b</t><sum cur='E'>1.5</sum><zip>007</zip></order></orders>";
  const plain = "<?xml version='1.0'?><orders><order><t>c</t><sum>10</sum><zip>123</zip></order></orders>";
  const wanted = [{ t: ["a", "b"], sum: { cur: "E", text: 1.5 }, zip: "007" }, {
    t: ["c"],
    sum: { text: 10 },
    zip: "123",
  }];
  assert.deepEqual(await read({ "a.xml": rich, "b.xml": plain, "c.xml": "<orders/>" }), wanted);
  assert.deepEqual(await read({ a: plain, b: rich }), wanted.toReversed());
  assert.deepEqual(await read({ "a.zip": archive({ "a.xml": rich, "b.xml": plain }) }, "record: order"), wanted);
});

Deno.test("xml: files with one root have one kind of record", async () => {
  const person = "<Person><id>1</id><phone n='1'/><phone n='2'/></Person>",
    exportOf = (inner) => `<export>${inner}</export>`;
  const files = { "a.xml": exportOf(person), "b.xml": exportOf(`${person}<Person><id>2</id></Person>`) };
  const more = { "c.xml": "<export/>", "d.xml": "<cars><car id='3'/></cars>" };
  assert.deepEqual((await read({ ...files, ...more })).map(({ id }) => id), [1, 1, 2, 3]);
  assert.match(await read({ ...files, "c.xml": exportOf("<Car id='3'/>") }), /have <Person> .* another has <Car>/);
});
