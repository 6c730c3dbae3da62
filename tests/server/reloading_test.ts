import assert from "node:assert/strict";
import { Topic } from "../../src/contracts/topic.ts";
import { serve } from "../../src/mod.ts";
import { callingSink, eventually, holds, recordsOf, serving } from "./support.ts";

const flow = (sink, trigger = "type: manual") => `triggers: [{ ${trigger} }]\nsteps: [{ kind: sink, ${sink} }]`;
const OUT = "type: file, path: out.jsonl";

/** A sink whose calls hang until the test is over. */
function hanging() {
  const called = Promise.withResolvers(), answer = Promise.withResolvers();
  const steps = [callingSink(() => (called.resolve(), answer.promise))];
  return { steps, called: called.promise, [Symbol.dispose]: () => answer.resolve() };
}

for (const change of ["pause", "reload", "removal"]) {
  Deno.test(`a flow's ${change} behind a hanging call holds up no other flow's changes`, async () => {
    const sink = hanging();
    await using served = await serving({ "a.yaml": flow("type: call"), "b.yaml": flow(OUT) }, { steps: sink.steps });
    using _answered = sink;
    const a = served.server.flow("a"), halt = a.halt.bind(a), isHalting = Promise.withResolvers();
    // It waits for the call for as long as the test takes, however busy the machine is.
    a.halt = () => (isHalting.resolve(), halt(600_000));
    await served.submit("a", [1]);
    await sink.called;
    if (change === "pause") served.server.controlPlane.setPaused(true, "a");
    else if (change === "reload") served.write("a.yaml", flow("type: call, concurrency: 2"));
    else Deno.removeSync(served.path("a.yaml"));
    await isHalting.promise;

    await served.server.controlPlane.setPaused(true, "b");
    await served.server.controlPlane.declareTrigger("b", { id: "more", type: "manual" });
    served.write("b.yaml", flow("type: file, path: new.jsonl"));
    await served.hasLogged(/reloaded .*b.yaml/);
    await served.server.controlPlane.setPaused(false, "b");
    await served.submit("b", [2], { trigger: "more" });
    await holds(served, "new.jsonl", [2]);
  });
}

Deno.test("a trigger that gets a new id neither misses changes nor reads messages again", async () => {
  const files = (id) => ({
    "changes.yaml": flow("type: file, path: changes.jsonl", `id: ${id}, type: state, scope: s`),
    "jobs.yaml": flow("type: file, path: jobs.jsonl", `id: ${id}, type: queue, topic: t`),
  });
  await using served = await serving({
    ...files("old"),
    "idle.yaml": flow("type: noop", "type: queue, topic: t, enabled: false"),
    "in.yaml": `${flow("type: state, scope: s, key: '${n}' }, { kind: sink, type: queue, topic: t")}`,
  });
  await served.send("in", [{ n: 1 }]);
  await holds(served, "jobs.jsonl", [{ n: 1 }]);
  for (const name of ["changes", "jobs"]) await served.server.controlPlane.setPaused(true, name);
  await served.send("in", [{ n: 2 }]);
  for (const [name, text] of Object.entries(files("new"))) served.write(name, text);
  await served.restart();
  await served.server.controlPlane.setPaused(false);
  await holds(served, "jobs.jsonl", [{ n: 1 }, { n: 2 }]);
  await eventually(() => assert.deepEqual(recordsOf(served, "changes.jsonl").map(({ key }) => key), ["1", "2"]));
});

Deno.test("a copy of a flow's file takes over once the original is deleted", async () => {
  const text = `name: a\n${flow(OUT)}`;
  await using served = await serving({ "old.yaml": text });
  served.write("new.yaml", text);
  await served.hasLogged(/both named "a"/);
  await served.server.controlPlane.setPaused(true);
  await served.submit("a", [1]);
  Deno.removeSync(served.path("old.yaml"));
  await served.hasLogged(/1 of its events wait for a flow with `name: a`[^]*loaded .*new.yaml/);
  await served.server.controlPlane.setPaused(false);
  await holds(served, "out.jsonl", [1]);
});

Deno.test("a group that one node has left does not outlive the other's last round", async () => {
  const reading = flow("type: noop", "type: manual }, { type: queue, topic: t");
  await using served = await serving({
    "in.yaml": flow("type: queue, topic: t"),
    "a.yaml": reading,
    "second/a.yaml": reading,
  });
  const { store } = served.server.services, groups = () => Topic.named("t").groups(store);
  await served.send("a", [0]);
  const second = await serve(served.path("second"), { data: served.path(".sohara"), admin: "off", log() {} });
  try {
    served.write("second/a.yaml", flow("type: noop"));
    await eventually(async () => assert.deepEqual(await groups(), []));
    await served.send("in", [1]);
    await eventually(async () => assert.equal((await groups()).length, 1));
    served.write("a.yaml", flow("type: noop"));
    await eventually(async () => assert.deepEqual(await groups(), []));
  } finally {
    await second.stop();
  }
});

Deno.test("an event of a trigger that another node has just added waits until this one has the trigger", async () => {
  await using served = await serving({ "a.yaml": flow(OUT) });
  await served.send("a", [0]);
  const second = await serve(served.cwd, { admin: "off", log() {} }), here = served.server.flow("a");
  const apply = here.apply.bind(here), hasHeard = Promise.withResolvers();
  here.apply = (...args) => hasHeard.promise.then(() => apply(...args));
  try {
    await second.server.controlPlane.declareTrigger("a", { id: "more", type: "manual" });
    const there = second.server.flow("a");
    const { ending } = await there.submit(there.trigger("more"), { records: [1], waitFor: 500 });
    assert.equal((await ending).is, "timeout");
    hasHeard.resolve();
    await holds(served, "out.jsonl", [0, 1]);
  } finally {
    hasHeard.resolve();
    await second.stop();
  }
});
