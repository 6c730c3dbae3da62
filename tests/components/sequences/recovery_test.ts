// Results depend neither on stops and restarts nor on threads.

import assert from "node:assert/strict";
import { assertResumes } from "../../checkpoint/support.ts";
import { scratch, sohara } from "../../support/cli.ts";
import { Driver } from "../grouping/driver.ts";

const EARLIER = {
  change: "p - lag(p, 2)",
  run: "sum(p)",
  most: "max(n % 7)",
  kinds: "count_distinct(gap)",
  mean: "moving(avg(p), 3)",
  lately: "moving(max(p), '4s', 1700000000 + n)",
};

const STREAMING = {
  "a streaming window": { type: "window", partition_by: "k", expr: EARLIER },
  "a sample of a fraction": { type: "sample", fraction: 0.5, seed: 4 },
  "a fill": { type: "fill", fields: "gap", by: "k" },
};

const WHOLE = {
  "a sorted window": {
    type: "window",
    partition_by: "k",
    order_by: "-gap",
    expr: { r: "rank()", next: "lead(p)", share: "n / total(n)", label: "'${k}-${count()}'" },
  },
  "a limit by key": { type: "limit", count: 4, by: "k" },
  "a tail": { type: "tail", count: 4, by: "k" },
  "a sample of a count": { type: "sample", count: 5, seed: 4 },
};

const recordAt = (n) => ({ n, k: n * 7 % 3, p: `${n % 11}.${n % 7}0`, gap: n % 4 ? "" : `g${n % 5}` });
const records = (from, count) => Array.from({ length: count }, (_, i) => recordAt(from + i));
const csv = (records) => `n,k,p,gap\n${records.map((record) => `${Object.values(record)}\n`).join("")}`;

for (const [name, step] of Object.entries({ ...STREAMING, ...WHOLE })) {
  Deno.test(`${name} resumes to the output of an unbroken run`, async () => {
    const files = { "in.csv": csv(records(0, 20)) };
    const steps = [{ type: "file", path: "in.csv" }, { type: "trap" }, step, { type: "file", path: "out.csv" }];
    await assertResumes(JSON.stringify(steps), files);
  });
}

/** The lines that come of these events, with a commit and a restart after each. */
async function served(step, events) {
  const driver = await Driver.start(step, "serve");
  for (const event of events) {
    await driver.send(event);
    await driver.endEvent();
    driver.commit();
    await driver.restart();
  }
  return driver.lines;
}

const EVENTS = [records(0, 7), records(7, 1), [], records(8, 22)];

Deno.test("a streaming step's state outlives events and restarts", async () => {
  for (const step of Object.values(STREAMING)) {
    assert.deepEqual(await served(step, EVENTS), await served(step, [EVENTS.flat()]));
  }
});

Deno.test("the other steps take each event by itself", async () => {
  for (const step of [...Object.values(WHOLE), STREAMING["a streaming window"]]) {
    const own = step.type === "window" ? { ...step, per_event: true } : step;
    const alone = await Promise.all(EVENTS.map((event) => served(own, [event])));
    assert.deepEqual(await served(own, EVENTS), alone.flat());
  }
});

Deno.test("stored state fits other expressions around the calls, and refuses other calls", async () => {
  const driver = await Driver.start({ type: "window", expr: { x: "sum(n)" } }, "serve");
  await driver.send([{ n: 2 }]);
  driver.commit();
  await driver.restart({ type: "window", expr: { y: "10 * sum(n)" } });
  await driver.send([{ n: 3 }]);
  assert.deepEqual(driver.records.at(-1), { n: 3, y: 50 });
  await assert.rejects(driver.restart({ type: "window", expr: { y: "max(n)" } }), /give the step a new id/);
});

Deno.test("threads change no result of a sorted window, nor which records fail", async () => {
  const wide = records(0, 60_000).map((record) => ({ ...record, gap: record.gap + "x".repeat(150) }));
  const { expr, ...window } = WHOLE["a sorted window"];
  const step = { ...window, expr: { ...expr, odd: "1 / (row_number() - 9000)" }, errors_to: "bad" };
  const sinks = [{ type: "file", path: "out.csv" }, { id: "bad", type: "file", path: "bad.csv", columns: ["record"] }];
  using folder = scratch({ "in.csv": csv(wide), "flow.yaml": JSON.stringify({ steps: [step, ...sinks] }) });
  const outputs = [];
  for (const threads of ["1", "3"]) {
    const { code, stderr } = await sohara(["run", "flow.yaml", "in.csv", "--threads", threads], folder);
    assert.equal(code, 0, stderr);
    outputs.push(folder.read("out.csv") + folder.read("bad.csv"));
  }
  assert.deepEqual(folder.read("bad.csv").match(/(?<=""k"":)\d/g).sort(), ["0", "1", "2"]);
  assert.ok(outputs[0] === outputs[1]);
});
