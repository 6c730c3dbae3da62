import assert from "node:assert/strict";
import { parseJson } from "../../src/data/json_read.ts";
import { administered } from "../server/admin/support.ts";
import { eventually, linesOf } from "../server/support.ts";
import { scratch, sohara } from "../support/cli.ts";

const nested = (depth) => "[".repeat(depth) + "]".repeat(depth);
/** As deep as a record may be. */
const DEEP = `{"a":${nested(255)}}`;

const STEPS = `
  - { id: check, type: assert, expect: "false", on_error: continue, inputs: [in] }
  - { id: deepen, type: map, expr: { a: "[[a]]" }, inputs: [in] }
  - { id: past, kind: sink, type: file, path: past.jsonl, on_error: continue }
  - { id: route, type: assert, expect: "false", errors_to: errors, inputs: [in] }
  - { id: review, type: approve, owners: [ana], allow_edit: a, notify_to: tell, inputs: [in] }
  - { id: hold, type: wait, signal: go }
  - { type: sort, by: "1" }
  - { id: out, kind: sink, type: file, path: out.jsonl, inputs: [sort, check, route] }
  - { id: tell, kind: sink, type: file, path: tell.jsonl }
  - { id: errors, kind: sink, type: file, path: errors.jsonl }
`;

async function workOn(folder) {
  const on = async (command, ...words) => {
    const { code, stdout, stderr } = await sohara([command, "a.yaml", ...words], { cwd: folder.cwd });
    assert.equal(code, 0, stderr);
    return stdout;
  };
  const letters = JSON.parse(await on("dead-letters", "--json"));
  assert.deepEqual(letters.map(({ record }) => JSON.stringify(record.a)), [nested(255), nested(257)]);
  assert.match(await on("dead-letters"), /past-.*\[\[\[/);
  assert.ok((await on("dead-letters", "--id", letters[1].id)).includes(nested(257)));
  assert.ok((await on("approvals", "--json")).includes(DEEP));
  await on("approve", "--as", "ana", "--edit", `a=${nested(254)}`);
  assert.ok((await on("approvals", "--decided", "--json")).includes(nested(255)));
  assert.ok((await on("signal", "--json")).includes(nested(254)));
  await on("signal", "go", "--payload", nested(255));
  // A server answers the signal first, and lets the whole event through the sort in its next commit.
  await eventually(() => assert.deepEqual(linesOf(folder, "out.jsonl"), [`{"a":${nested(254)}}`]));
  for (const name of ["tell.jsonl", "errors.jsonl"]) assert.ok(folder.read(name).includes(DEEP), name);
}

Deno.test("a record at the limit of nesting is listed, notified of, edited and signalled after a run", async () => {
  using folder = scratch({
    "a.yaml": `steps:\n  - { id: in, kind: source, type: file, path: in.jsonl }${STEPS}`,
    "in.jsonl": DEEP,
  });
  assert.match((await sohara(["run", "a.yaml"], folder)).stderr, /1 waiting.*2 dead letters/);
  await workOn(folder);
});

Deno.test("a record at the limit of nesting is listed, notified of, edited and signalled under serve", async () => {
  await using served = await administered({ "a.yaml": `triggers: [{ id: in, type: manual }]\nsteps:${STEPS}` });
  await served.submit("a", [parseJson(DEEP)]);
  await served.listed("dead-letters", 2);
  await eventually(() => assert.equal(linesOf(served, "tell.jsonl").length, 1));
  await workOn(served);
});
