import assert from "node:assert/strict";
import { scratch, sohara } from "../support/cli.ts";

async function draw(flow, format) {
  using folder = scratch({ "f.yaml": flow });
  const { stdout, stderr } = await sohara(["graph", "f.yaml", "--format", format], {
    ...folder,
    env: { KEY: "s3cret" },
  });
  assert.equal(stderr, "");
  return stdout;
}

Deno.test("the terminal drawing shows forks, joins, conditions, loops and errors", async () => {
  const flow = `
    steps:
      - { id: in, type: inline, records: [{ n: 1 }] }
      - { id: a, type: map, expr: { a: 1 }, errors_to: bad }
      - { id: b, type: filter, where: n > 0, name: 正の数 }
      - { id: both, kind: control, type: join }
      - { id: big, type: log }
      - { id: again, type: loop, while: n < 3, step: add, max_iterations: 5 }
      - { id: add, type: map, expr: { n: n + 1 } }
      - { id: out, type: noop }
      - { id: bad, type: log }
    edges: [[in, a, both], [in, b, both], { from: both, to: big, when: n > 9 }, [both, again, out]]`;
  assert.equal(
    await draw(flow, "text"),
    `\
○    in     inline  n
├─╮
│ ●  a      map     a  (on error → bad)
│ │
● │  b      filter  正の数
│ │
├─╯
◆    both   join
├─╮
│ ■  big    log     ← if n > 9
│
◆    again  loop    n < 3
├─╮
│ ■  out    noop
│
●    add    map     n  ← step  (next round → again)

■    bad    log
`,
  );
});

const AWKWARD = `
  steps:
    - { id: end, type: add_field, field: "\${env:KEY}", value: 1, errors_to: bad }
    - { id: f, type: filter, where: 'a < "\\\\"' }
    - { id: bad, type: log }`;

Deno.test("mermaid keeps labels as text, and secrets out", async () => {
  const drawing = await draw(AWKWARD, "mermaid");
  assert.ok(drawing.includes('s1["end (add_field)<br>***"]'), drawing);
  assert.ok(drawing.includes('["f (filter)<br>a #60; #34;#92;#92;#34;"]'), drawing);
  assert.match(drawing, /s1 -\.->\|"on error"\| s\d/);
});

Deno.test("dot keeps labels as text", async () => {
  const drawing = await draw(AWKWARD, "dot");
  assert.ok(drawing.includes(String.raw`"f" [shape=box, label="f (filter)\na < \"\\\\\""];`), drawing);
  assert.ok(drawing.includes('"end" -> "bad" [label="on error", style=dashed];'), drawing);
});

Deno.test("a trigger is labelled by its own options, and no step by a default", async () => {
  const flow = `
    triggers: [{ type: cron, expression: "@daily" }, { type: http, path: /orders }]
    steps: [{ kind: control, type: join, max_keys: 5 }, { type: dedup }]`;
  const drawing = await draw(flow, "text");
  for (const line of [/cron +@daily$/m, /http +\/orders$/m, /join +join$/m, /dedup +dedup$/m]) {
    assert.match(drawing, line);
  }
});
