import assert from "node:assert/strict";
import { scratch, sohara } from "../support/cli.ts";

async function run(steps, args, files = { "a.csv": "n,m\n1,1\n2,2\n3,3\nx,4\n5,5,5\n" }) {
  using folder = scratch({ ...files, "flow.yaml": `steps: [${steps}]` });
  return await sohara(["run", "flow.yaml", ...args], folder);
}

const source = (more = "") => `{ kind: source, type: file, path: a.csv, types: { m: int }, infer: false${more} }`;
const DOUBLE = "{ type: map, expr: { n: n * 2 }, on_error: continue }", LATER = "{ type: filter, where: m > 1 }";

Deno.test("rows behind a limit neither fail nor become dead letters", async () => {
  const limit = "{ type: limit, count: 2 }", lenient = source(", on_error: continue");
  const runs = [[[source()], ["--limit", "2"]], [[lenient, DOUBLE, LATER, limit], []], [[source(), LATER, limit], []]];
  for (const [steps, args] of runs) {
    const { code, stdout, stderr } = await run(steps, args);
    assert.deepEqual([code, stdout.split("\n").length - 1, stderr], [0, 2, ""], String(steps));
  }
});

Deno.test("a bad row before the limit is reached still counts", async () => {
  assert.equal((await run([source()], ["--limit", "5"])).code, 1);
  const { stderr } = await run([source(), DOUBLE, "{ type: limit, count: 4 }"], []);
  assert.match(stderr, /a\.csv:6/);
});

Deno.test("a bad row behind one source's limit does not keep the next source from being read", async () => {
  using folder = scratch({
    "a.csv": "n,m\n1,1\n2,2\n3,3,3\n",
    "b.csv": "n,m\n4,4\n",
    "flow.yaml": `
      steps:
        - { id: a, kind: source, type: file, path: a.csv }
        - { id: b, kind: source, type: file, path: b.csv }
        - { id: out, kind: sink, type: file, path: "-" }
      edges: [{ from: a, to: out }, { from: b, to: out }]`,
  });
  const { code, stdout } = await sohara(["run", "flow.yaml", "--limit", "1"], folder);
  assert.deepEqual([code, stdout], [0, '{"n":1,"m":1}\n{"n":4,"m":4}\n']);
});
