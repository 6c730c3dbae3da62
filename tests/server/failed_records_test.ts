// Records that fail inside steps with state, several to a round. The others must fare as if those had never come.
import fc from "fast-check";
import assert from "node:assert/strict";
import { eventually, recordsOf, serving } from "./support.ts";

/** Each fails for a record whose `v` is text. A record's time `t` grows by a second. */
const KEY = ["g", "v * 0"], SUM = { s: "sum(v)", ids: "collect(i)" };
const windowed = (window, more) => ({ type: "aggregate", group_by: "g", reduce: SUM, window, ...more });
const opened = (step) => [step, { type: "split", by: "items" }];
/** Otherwise the rest of the event would wait for the dead letter. */
const going = (step) => ({ ...step, on_error: "continue" });
const STEPS = {
  count: windowed({ size: 2 }),
  sliding: windowed({ size: 3, every: 1 }),
  time: windowed({ size: "5s", time: "t", lateness: "1h" }),
  timeless: windowed({ size: "5s", time: "v * 0 == 0 ? t : t", lateness: "1h" }, { reduce: { ids: "collect(i)" } }),
  conflict: windowed({ size: "1h", time: "t", lateness: "1m" }, {
    group_by: undefined,
    reduce: { most: "max(v)", ids: "collect(i)" },
  }),
  clock: opened({ type: "aggregate", group_by: KEY, reduce: { items: "collect($)" }, window: { size: "20ms" } }),
  total: going({ type: "aggregate", group_by: "g", reduce: SUM }),
  pivot: going({ type: "pivot", group_by: "i", on: "g", value: "sum(v)" }),
  size: { type: "batch", size: 3, group_by: KEY },
  within: opened({ type: "batch", within: "20ms", group_by: KEY }),
  event: going({ type: "batch", group_by: KEY }),
  dedup: { type: "dedup", keys: [...KEY, "i % 5"] },
  running: { type: "window", partition_by: "g", expr: { s: "sum(v)" } },
  fill: { type: "fill", fields: "gap", by: KEY },
  sort: going({ type: "sort", by: "v * 2" }),
  limit: going({ type: "limit", count: 5, by: KEY }),
};
/** These give their records in an order that depends on the clock. */
const UNORDERED = ["clock", "within"];

const flowOf = (name, steps) =>
  JSON.stringify({ triggers: [{ type: "manual" }], steps: [steps, { file: `${name}.jsonl` }].flat() });

Deno.test("a served record that fails in a step with state takes no other with it", async (t) => {
  const files = Object.entries(STEPS).flatMap(([name, steps]) =>
    [name, `${name}-clean`].map((flow) => [`${flow}.yaml`, flowOf(flow, steps)])
  );
  await using served = await serving(Object.fromEntries(files));
  const draw = fc.array(
    fc.record({ g: fc.nat(2), v: fc.oneof({ arbitrary: fc.nat(9), weight: 3 }, fc.constant("x")) }),
    {
      minLength: 2,
      maxLength: 20,
      size: "max",
    },
  );
  const start = Date.UTC(2020, 0), timeAt = (seconds) => new Date(start + 1000 * seconds).toISOString();
  let i = 0;
  const events = [[{ g: 0, v: 1 }], ...fc.sample(draw, { seed: 1, numRuns: 8 })].map((records) =>
    records.map(({ g, v }) => ({ i, g, v, t: timeAt(i), gap: i++ % 3 ? null : i }))
  );
  // The last event closes every window.
  events.push(Array.from({ length: 3 }, (_, at) => ({ i: i + at, g: at, v: 1, t: timeAt(2 * 3600), gap: 0 })));
  const isGood = ({ v }) => v !== "x", bad = events.flat().filter((record) => !isGood(record));
  assert.ok(bad.length > 10);

  for (const name of Object.keys(STEPS)) {
    await t.step(name, async () => {
      for (const records of events) {
        await Promise.all([served.submit(name, records), served.submit(`${name}-clean`, records.filter(isGood))]);
      }
      await Promise.all([served.send(name, []), served.send(`${name}-clean`, [])]);
      const letters = (await Array.fromAsync(served.server.flow(name).storedRecords.pages("dead"))).flat();
      assert.deepEqual(letters.map(({ record }) => record.get("i")).sort(), bad.map(({ i }) => i).sort());
      if (UNORDERED.includes(name)) {
        const expected = events.flat().filter(isGood), written = () => recordsOf(served, `${name}.jsonl`);
        return await eventually(() => assert.deepEqual(written().sort((a, b) => a.i - b.i), expected));
      }
      const expected = recordsOf(served, `${name}-clean.jsonl`);
      assert.ok(expected.length > 3 || name === "conflict");
      assert.deepEqual(recordsOf(served, `${name}.jsonl`), expected);
    });
  }
});
