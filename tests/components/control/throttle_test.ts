import assert from "node:assert/strict";
import { holds, serving } from "../../server/support.ts";
import { chain, runGraph } from "../../support/graph.ts";

/** The seconds at which the records leave a throttle, on a clock that jumps to whatever is waited for. */
async function departures(count, rate, more = []) {
  let time = 0;
  const clock = {
    now: () => time,
    at(when, callback) {
      const timer = setTimeout(() => {
        time = Math.max(time, when);
        callback();
      });
      return () => clearTimeout(timer);
    },
  };
  const steps = [{ type: "throttle", rate }, { type: "map", expr: { at: "now()" } }, ...more];
  const { out } = await runGraph(chain(Array(count).fill({}), steps, 500), { clock });
  return { seconds: out.map(({ at }) => Date.parse(at) / 1000), end: time / 1000 };
}

Deno.test("records leave evenly spaced, the first at once", async () => {
  assert.deepEqual((await departures(3, "2/m")).seconds, [0, 30, 60]);
  assert.deepEqual((await departures(3, "5 / 10s")).seconds, [0, 2, 4]);
  assert.deepEqual((await departures(2, "1/hour")).seconds, [0, 3600]);
});

Deno.test("a rate finer than the timers is still reached, across batches", async () => {
  const { seconds } = await departures(2001, "20000/s");
  assert.ok(seconds.length === 2001 && Math.abs(seconds.at(-1) - 0.1) < 0.006, String(seconds.at(-1)));
});

Deno.test("a limit behind a throttle ends the run without waiting for the rest", async () => {
  assert.ok((await departures(400, "1/s", [{ type: "limit", count: 3 }])).end <= 4);
});

Deno.test("a rate may be written in words", async () => {
  assert.deepEqual((await departures(2, "10 per second")).seconds, [0, 0.1]);
  assert.deepEqual((await departures(2, "5/2 minutes")).seconds, [0, 24]);
});

Deno.test("a bad rate fails the check", async () => {
  for (const rate of ["100", "0/s", "5/fortnight", "fast"]) {
    await assert.rejects(departures(1, rate), /is not a rate|100\/m/);
  }
});

Deno.test("after a restart the next record waits by the new rate, not the old", async () => {
  const flow = (rate) =>
    `triggers: [{ type: manual }]\nsteps: [{ type: throttle, rate: ${rate} }, { type: file, path: out.jsonl }]`;
  await using served = await serving({ "a.yaml": flow("1/d") });
  await served.send("a", [1]);
  served.write("a.yaml", flow("100/s"));
  await served.restart();
  await served.submit("a", [2]);
  await holds(served, "out.jsonl", [1, 2]);
});
