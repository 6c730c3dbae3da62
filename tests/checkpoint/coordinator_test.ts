import assert from "node:assert/strict";
import { defineStep } from "../../src/contracts/step_type.ts";
import { Batch } from "../../src/data/batch.ts";
import { countedLineage } from "../../src/data/lineage.ts";
import { eventually, serving } from "../server/support.ts";
import { Project } from "./support.ts";

/** A source of two pieces and a two-phase sink, which log each call. The one named in `failsAt` throws, once. */
function probes() {
  const log = { calls: [], failsAt: undefined };
  const note = (call) => {
    log.calls.push(call);
    if (call !== log.failsAt) return;
    log.failsAt = undefined;
    throw new Error("stopped");
  };
  const common = { type: "probe", summary: "", example: "", options: {} };
  const source = defineStep({
    ...common,
    kind: "source",
    create: () => ({
      *read({ position = 0 }) {
        for (let n = position; n < 2; n++) {
          yield { batch: Batch.of([new Map([["n", n]])], countedLineage("in", n, n)), position: n + 1 };
        }
      },
      acknowledge: (position) => note(`acknowledge ${position}`),
    }),
  });
  const sink = defineStep({
    ...common,
    kind: "sink",
    create() {
      let written = 0;
      return {
        process: (batch) => void (batch.size > 0 && note(`write ${written += batch.size}`)),
        recover: (position) => note(`recover ${written = position ?? 0}`),
        prepareCommit: () => (note(`prepare ${written}`), written),
        commit: () => note(`commit ${written}`),
        abort: () => note("abort"),
      };
    },
  });
  return { log, source, sink };
}

const STEPS = "steps: [{ kind: source, type: probe }, { kind: sink, type: probe }]";

function probed(flow) {
  const { log, source, sink } = probes(), project = new Project(flow);
  project.registry.register(source).register(sink);
  /** The calls of one run. */
  project.calls = async (options, failsAt) => {
    log.failsAt = failsAt;
    assert.equal((await project.run(options)).status, failsAt ? "failed" : "succeeded");
    return log.calls.splice(0).join(", ");
  };
  return project;
}

Deno.test("a run without checkpoints only commits, and then acknowledges", async () => {
  using project = probed(STEPS);
  assert.equal(await project.calls(), "recover 0, write 1, write 2, commit 2, acknowledge 2");
  assert.equal(await project.calls({}, "commit 2"), "recover 0, write 1, write 2, commit 2, abort");
});

Deno.test("a run with checkpoints prepares at each, commits once, and recovers to the last", async () => {
  using project = probed(`checkpoint: { every: 1 }\n${STEPS}`);
  assert.equal(await project.calls({}, "write 2"), "recover 0, prepare 0, write 1, prepare 1, write 2, abort");
  assert.equal(
    await project.calls({ resume: true }),
    "recover 1, prepare 1, write 2, prepare 2, prepare 2, commit 2, acknowledge 2",
  );
});

for (const call of ["commit 2", "acknowledge 2"]) {
  Deno.test(`a run that stopped at "${call}" reads nothing more, and repeats the commit`, async () => {
    using project = probed(`checkpoint: { interval: 1h }\n${STEPS}`);
    await project.calls({}, call);
    assert.equal(await project.calls(), "recover 2, prepare 2, prepare 2, commit 2, acknowledge 2");
  });
}

Deno.test("a queue's messages are taken by the run that completes a stopped commit", async () => {
  using project = probed("steps: [{ type: inline, records: [{ n: 1 }] }, { kind: sink, type: queue, topic: t }]");
  await project.run();
  const reader = "steps: [{ kind: source, type: queue, topic: t }, { kind: sink, type: probe }]";
  project.write("flow.yaml", `checkpoint: { interval: 1h }\n${reader}`);
  await project.calls({}, "commit 1");
  await project.calls();
  assert.equal((await project.run()).read, 0);
});

Deno.test("a server commits after each checkpoint, and acknowledges each position once", async () => {
  const { log, source, sink } = probes();
  const flow = `triggers: [{ id: t, type: manual }]
steps: [{ id: in, kind: source, type: probe }, { kind: sink, type: probe, inputs: [in, t] }]`;
  await using _served = await serving({ "flow.yaml": flow }, { steps: [source, sink] });
  await eventually(() => assert.ok(log.calls.includes("acknowledge 2")));
  const round = (n) => `write ${n}, prepare ${n}, commit ${n}, acknowledge ${n}`;
  assert.match(
    log.calls.join(", "),
    new RegExp(`^recover 0, prepare 0, commit 0, ${round(1)}, ${round(2)}(, prepare 2|, commit 2)*$`),
  );
});
