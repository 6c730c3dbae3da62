import assert from "node:assert/strict";
import fc from "fast-check";
import { FlowError } from "../../src/flow/mod.ts";
import { check, edgesOf, report } from "./support.ts";

/** Each step is `id` or `id:type`, then any more keys as YAML. */
function flowOf(steps, edges) {
  const lines = steps.map((step) => {
    const [, id, type = "step", rest] = /^(\w+)(?::(\w+))? ?(.*)$/.exec(step);
    return `  - { id: ${id}, type: ${type}, ${rest} }`;
  });
  return `steps:\n${lines.join("\n")}\n${edges ? `edges: ${edges}` : ""}`;
}

const SHAPES = [
  ["steps form a chain between the standard streams", ["a", "b"], "stdin>a a>b b>stdout"],
  ["a chain starts at its source, wherever that is written", ["a", "in:inline", "o:out"], "in>a a>o"],
  ["a sink in the middle passes records on", ["o:out", "a", "p:out"], "stdin>o o>a a>p"],
  ["an error sink stays out of the chain", ["a errors_to: bad", "bad:out", "b"], "stdin>a a!>bad a>b b>stdout"],
  [
    "so do the steps that only an error path feeds",
    ["a errors_to: fix", "fix", "bad:out inputs: fix", "b"],
    "stdin>a a!>fix fix>bad a>b b>stdout",
  ],
  ["a sink for rejects leaves stdout to the rest", ["a:assert to: bad", "bad:out"], "stdin>a a?>bad a>stdout"],
  ["inputs make a tee", ["a", "b", "c inputs: a", "d"], "stdin>a a>b a>c c>d b>stdout d>stdout"],
  ["stdout takes every branch", ["s:switch to: [a, b]", "a", "b"], "stdin>s s?>a s?>b a>stdout b>stdout"],
  [
    "the step behind the targets gathers them",
    ["s:switch to: [a, b]", "a", "b", "c"],
    "stdin>s s?>a s?>b a>c b>c c>stdout",
  ],
  [
    "a branch goes on to its own sink",
    ["s:switch to: [a, b]", "a", "oa:out", "b", "b2", "ob:out"],
    "stdin>s s?>a s?>b a>oa b>b2 b2>ob",
  ],
  [
    "a last sink gathers long branches",
    ["s:switch to: [a, b]", "a", "a2", "b", "o:out"],
    "stdin>s s?>a s?>b a>a2 a2>o b>o",
  ],
  [
    "a sink as a target is a whole branch",
    ["s:switch to: [a, bad]", "a", "bad:out", "o:out"],
    "stdin>s s?>a s?>bad a>o",
  ],
  [
    "a join with inputs ends long branches",
    ["p:switch to: [a, b]", "a", "a2", "b", "b2", "j:join inputs: [a2, b2]", "c"],
    "stdin>p p?>a p?>b a>a2 b>b2 a2>j b2>j j>c c>stdout",
  ],
  [
    "a switch may stand in a branch",
    ["s:switch to: [t, c]", "t:switch to: [a, b]", "a", "b", "c", "d"],
    "stdin>s s?>t s?>c t?>a t?>b a>d b>d c>d d>stdout",
  ],
  ["a side source leaves stdin to the chain", ["ref:inline", "a", "j:join with: ref"], "stdin>a a>j ref+>j j>stdout"],
  ["a side input may branch off the chain", ["a", "sum", "j:join with: sum"], "stdin>a a>sum a>j sum+>j j>stdout"],
  [
    "a side source may be cleaned on its way",
    ["in:inline", "ref:inline", "clean inputs: ref", "j:join with: clean"],
    "in>j ref>clean clean+>j j>stdout",
  ],
  ["a file is a side source", ["j:join with: ref.csv"], "stdin>j j/with+>j j>stdout"],
  ["the chain goes on where sources meet", ["x:inline", "y:inline", "a inputs: [x, y]", "b"], "x>a y>a a>b b>stdout"],
  ["a body's end leads back", ["l:loop step: a", "a", "b inputs: a", "c"], "stdin>l l?>a a>b b<>l l>c c>stdout"],
  ["a loop may name its own end", ["x", "l:loop step: a, inputs: a", "a"], "stdin>x x>l l?>a a<>l l>stdout"],
  [
    "loops nest",
    ["l:loop step: m", "m:loop step: a", "a"],
    "stdin>l l?>m m?>a a<>m m<>l l>stdout",
  ],
  [
    "rejects and errors leave a loop",
    ["l:loop step: a", "a:assert to: no, errors_to: bad", "no:out", "bad:out"],
    "stdin>l l?>a a?>no a!>bad a<>l l>stdout",
  ],
  [
    "edges take every form",
    ["a", "b", "c", "d"],
    "stdin>a a>b b>c a>d b>d c>stdout d>stdout",
    "[[a, b, c], {from: [a, b], to: d}]",
  ],
  ["edges may name the standard streams", ["in:inline", "a"], "in>a stdin>a a>stdout", "[[in, a], [stdin, a, stdout]]"],
  [
    "with edges, a side source leaves stdin to the root",
    ["r:inline", "c", "j:join with: c"],
    "r>c c+>j stdin>j j>stdout",
    "[[r, c]]",
  ],
  [
    "an edge named twice counts once",
    ["a errors_to: bad", "s:switch inputs: a, to: o", "o:out", "bad:out"],
    "stdin>a a>s a!>bad s?>o",
    "[[a, s], [a, s], [s, o], [a, bad]]",
  ],
  [
    "edges may be drawn back to nested loops",
    ["l:loop step: m", "m:loop step: a", "a", "b"],
    "stdin>l l?>m m?>a a<>m m>b b<>l l>stdout",
    "[[a, m], [m, b], [b, l]]",
  ],
];

for (const [title, steps, expected, edges] of SHAPES) {
  Deno.test(title, async () => {
    const { plan, warnings } = await check(flowOf(steps, edges));
    assert.equal(edgesOf(plan), expected.split(" ").sort().join(" "));
    assert.deepEqual(warnings, []);
  });
}

Deno.test("either of two conditions on one edge will do", async () => {
  const edges = "[{from: a, to: b, when: x > 1}, {from: a, to: b, when: y}]";
  const { plan } = await check(flowOf(["a", "b inputs: a"], edges));
  assert.deepEqual(plan.edges.find(({ to }) => to === "b").when, { source: "(x > 1) or (y)" });
});

Deno.test("a body stands right behind its loop, and its side inputs before", async () => {
  const { plan } = await check(
    flowOf(["l:loop step: j", "after", "ref:inline", "b inputs: j", "j:join with: ref"], "[[l, after]]"),
  );
  assert.deepEqual(plan.steps.map(({ id }) => id), ["stdin", "ref", "l", "j", "b", "after", "stdout"]);
});

Deno.test("a sink that nothing reaches is left out, so that it empties no file", async () => {
  const { plan, warnings } = await check(flowOf(["a", "o:out", "idle:file kind: sink, path: x.csv"], "[[a, o]]"));
  assert.deepEqual(plan.steps.map(({ id }) => id), ["stdin", "a", "o"]);
  assert.deepEqual(warnings.map(({ step }) => step), ["idle"]);
});

const KINDS = [
  [["x:file path: a.csv", "y:file path: b.csv"], "x:source y:sink"],
  [["a", "x:file path: a.csv", "y:file path: b.csv"], "x:sink y:sink"],
  [["a errors_to: x", "x:file path: a.csv"], "x:sink"],
  [["a", "x:file path: a.csv", "y:join with: x"], "x:source y:transform"],
  [["x:file path: a.csv", "y:file path: b.csv", "a inputs: [x, y]"], "x:source y:source"],
  [["x:file path: a.csv, append: true"], "x:sink"],
  [["s:switch to: [a, b]", "a", "b", "x:join"], "x:control"],
  [['x:http url: "/${id}"', "a"], "x:transform"],
  [["in:inline", "x:http url: /", "y:http url: /, as: reply"], "x:transform y:transform"],
];

Deno.test("position and options tell the kind", async () => {
  for (const [steps, expected] of KINDS) {
    const { plan } = await check(flowOf(steps));
    const kinds = plan.steps.filter(({ id }) => /^[xy]$/.test(id)).map(({ id, kind }) => `${id}:${kind}`);
    assert.equal(kinds.join(" "), expected, steps.join(" / "));
  }
  assert.match(await report(check(flowOf(["x:file path: a.csv"]))), /could be a source or a sink/);
});

Deno.test("any graph is refused, or comes out in order with every step fed", async () => {
  const id = fc.constantFrom("s0", "s1", "s2", "s3", "s4");
  const step = fc.tuple(
    fc.oneof(
      fc.record({ type: fc.constantFrom("step", "step", "inline", "out") }),
      fc.record({ type: fc.constant("switch"), to: fc.array(id, { minLength: 1, maxLength: 2 }) }),
      fc.record({ type: fc.constant("loop"), step: id }),
      fc.record({ type: fc.constant("join"), with: id }),
      fc.record({ type: fc.constant("subflow"), flow: fc.constant([{ type: "step" }]) }),
    ),
    fc.oneof({ arbitrary: fc.constant({}), weight: 6 }, fc.record({ inputs: id }), fc.record({ errors_to: id })),
  );
  const flows = fc.tuple(fc.array(step, { minLength: 5, maxLength: 5 }), fc.array(fc.tuple(id, id), { maxLength: 3 }));
  let accepted = 0;
  await fc.assert(
    fc.asyncProperty(flows, async ([steps, edges]) => {
      const flow = { steps: steps.map(([own, common], i) => ({ id: `s${i}`, ...own, ...common })), edges };
      const { plan } = await check(flow).catch((error) => error instanceof FlowError ? {} : Promise.reject(error));
      if (!plan) return;
      accepted++;
      const ids = plan.steps.map(({ id }) => id);
      for (const { from, to, role } of plan.edges) {
        assert.ok(ids.includes(from) && ids.includes(to));
        assert.equal(ids.indexOf(from) < ids.indexOf(to), role !== "back");
      }
      for (const { id, kind, errorsTo, options } of plan.steps) {
        assert.equal(plan.edges.some(({ to }) => to === id), kind !== "source");
        for (const named of [errorsTo, options.with, options.step, options.to].flat()) {
          assert.ok(named === undefined || ids.includes(named), `${id} names ${named}`);
        }
      }
    }),
    { seed: 7, numRuns: 2000 },
  );
  assert.ok(accepted > 50, `only ${accepted} graphs were accepted`);
});
