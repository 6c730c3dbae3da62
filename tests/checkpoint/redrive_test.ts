// Dead letters of a run that are retried after it.
import assert from "node:assert/strict";
import { chain, ServiceProject } from "../stored/support.ts";

const share = (divisor) => `{ id: share, type: map, expr: { share: "6 / ${divisor}" }, on_error: continue }`;
const INPUT = "n\n1\n0\n1\n";

for (const checkpoint of ["", "checkpoint: { every: 1 }\n"]) {
  Deno.test(`a join keeps a record's other copy for its dead letter ${checkpoint && "with checkpoints"}`, async () => {
    const flow = (divisor) =>
      checkpoint + chain(
        "{ id: fork, type: parallel, branches: [share, mark] }",
        share(divisor),
        "{ id: mark, type: map, expr: { marked: 'true' } }",
        "{ id: join, kind: control, type: join }",
      ) + "edges: [[in, fork], [share, join], [mark, join], [join, out]]";
    using project = await ServiceProject.ran(flow("n"), INPUT);
    project.write("flow.yaml", flow("2"));
    assert.deepEqual((await project.service.resolveDeadLetters({}, "retry")).counts, { retried: 1 });
    assert.equal(project.read("out.csv"), "n,share,marked\n1,6,true\n1,6,true\n0,3,true\n");
  });
}

for (
  const step of [
    "{ id: late, type: dedup, keys: n }",
    "{ id: late, type: aggregate, reduce: { total: sum(share) } }",
    "{ id: late, type: sort, by: n }",
    "{ id: late, type: limit, count: 5 }",
    "{ id: late, type: map, state: { seen: 0 }, expr: { state.seen: state.seen + 1 } }",
  ]
) {
  Deno.test(`a retry is refused where it would meet a step that has forgotten the run: ${step}`, async () => {
    using project = await ServiceProject.ran(chain(share("n"), step), INPUT);
    const written = project.read("out.csv");
    project.write("flow.yaml", chain(share("2"), step));
    const { problems: [{ why }] } = await project.service.resolveDeadLetters({}, "retry");
    assert.match(why, /step "late" needs all the records of a run.*run the flow again/);
    assert.deepEqual([project.read("out.csv"), (await project.deadLetters()).length], [written, 1]);
  });
}

Deno.test("a step that remembers does not hinder the retry of a record that failed behind it", async () => {
  using project = await ServiceProject.ran(chain("{ type: dedup }", share("n")), INPUT);
  project.write("flow.yaml", chain("{ type: dedup }", share("2")));
  await project.service.resolveDeadLetters({}, "retry");
  assert.equal(project.read("out.csv"), "n,share\n1,6\n0,3\n");
});

Deno.test("a retry into the table of a join is refused", async () => {
  const flow = (divisor) =>
    chain(share(divisor), "{ id: late, kind: transform, type: join, with: share, on: n }") +
    "edges: [[in, share], [in, late, out]]";
  using project = await ServiceProject.ran(flow("n"), INPUT);
  project.write("flow.yaml", flow("2"));
  const { problems: [{ why }] } = await project.service.resolveDeadLetters({}, "retry");
  assert.match(why, /table of step "late"/);
});
