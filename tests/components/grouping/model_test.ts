// Each step against a plain model, with batches cut at random and restarts from the store between them.

import assert from "node:assert/strict";
import fc from "fast-check";
import { Driver } from "./driver.ts";

const record = fc.record({
  k: fc.constantFrom("a", "b", "a long key of some words", 7, null),
  v: fc.option(fc.integer({ min: -9, max: 9 })),
  jitter: fc.integer({ min: -25, max: 5 }),
});
const round = fc.record({
  records: fc.array(record, { maxLength: 12 }),
  pause: fc.integer({ min: 0, max: 15 }),
  then: fc.constantFrom("go on", "commit", "restart"),
});

/** `model` gets every record with the time at which it was sent, and returns the expected output. */
function holds(definition, model) {
  return fc.assert(
    fc.asyncProperty(fc.array(round, { maxLength: 25, size: "max" }), async (rounds) => {
      const driver = await Driver.start({ ...definition, on_error: "continue" }), sent = [];
      for (const { records, pause, then } of rounds) {
        const timed = records.map(({ k, v, jitter }) => ({ k, v, t: iso(driver.now + jitter) }));
        sent.push(...timed.map((each) => ({ ...each, at: driver.now, record: each })));
        await driver.send(timed);
        await driver.wait(pause);
        if (then !== "go on") driver.commit();
        if (then === "restart") await driver.restart();
      }
      await driver.end();
      assert.deepEqual(driver.lines, model(sent, driver).map((each) => JSON.stringify(each)));
      if (definition.type !== "dedup") assert.deepEqual(driver.positions, [...driver.lines.keys()]);
    }),
    { seed: 1, numRuns: 60 },
  );
}

const iso = (time) => new Date(time).toISOString().replace(".000", "");

const reducers = ["sum", "avg", "min", "max", "first", "last", "collect", "count_distinct"];
const reduce = { n: "count", ...Object.fromEntries(reducers.map((name) => [name, `${name}(v)`])) };
const aggregate = (window) => ({ type: "aggregate", group_by: ["k"], reduce, ...window && { window } });

function result(records, bounds) {
  const values = records.map(({ v }) => v).filter((v) => v !== null);
  const sum = values.reduce((a, b) => a + b, 0), ifAny = (value) => values.length ? value : null;
  return {
    k: records[0].k,
    ...bounds && { window_start: bounds[0], window_end: bounds[1] },
    n: records.length,
    sum: ifAny(sum),
    avg: ifAny(sum / values.length),
    min: ifAny(Math.min(...values)),
    max: ifAny(Math.max(...values)),
    first: ifAny(values[0]),
    last: ifAny(values.at(-1)),
    collect: values,
    count_distinct: new Set(values).size,
  };
}

const byKey = (records) => [...Map.groupBy(records, ({ k }) => k).values()];

function timeWindows(records, timeOf, size, every) {
  const results = [];
  for (let start = -20 * every; start < 500; start += every) {
    const inside = records.filter((each) => timeOf(each) >= start && timeOf(each) < start + size);
    results.push(...byKey(inside).map((group) => result(group, [iso(start), iso(start + size)])));
  }
  return results;
}

Deno.test("aggregate without a window", () => holds(aggregate(), (sent) => byKey(sent).map((group) => result(group))));

for (const [size, every] of [[10, 10], [12, 4], [7, 3]]) {
  const span = { size: `${size}ms`, every: `${every}ms` };

  Deno.test(`aggregate by the clock, ${size} every ${every}`, () =>
    holds(aggregate(span), (sent) => timeWindows(sent, ({ at }) => at, size, every)));

  Deno.test(`aggregate by event time, ${size} every ${every}`, () =>
    holds(aggregate({ ...span, time: "t", lateness: "8ms" }), (sent, { errors }) => {
      let latest = -Infinity;
      const punctual = sent.filter(({ t }) => {
        const time = Date.parse(t);
        latest = Math.max(latest, time);
        let end = size - 20 * every;
        while (end <= time) end += every;
        return end + 8 > latest;
      });
      assert.equal(errors.length, sent.length - punctual.length);
      return timeWindows(punctual, ({ t }) => Date.parse(t), size, every);
    }));

  Deno.test(`aggregate by count, ${size} every ${every}`, () =>
    holds(aggregate({ size, every }), (sent) => {
      const windows = byKey(sent).flatMap((group) => {
        const own = [];
        for (let start = 0, end = 0; end < group.length; start += every) {
          end = Math.min(start + size, group.length);
          const order = end - start === size ? sent.indexOf(group[end - 1]) : sent.length + sent.indexOf(group[start]);
          own.push({ order, result: result(group.slice(start, end), [start, end]) });
        }
        return own;
      });
      return windows.sort((a, b) => a.order - b.order).map(({ result }) => result);
    }));
}

for (const within of [undefined, 20]) {
  const option = within && { within: `${within}ms` };

  Deno.test(`dedup, within ${within}`, () =>
    holds({ type: "dedup", keys: ["k", "v > 0"], ...option }, (sent) => {
      const seenAt = new Map();
      return sent.filter(({ k, v, at }) => {
        const key = `${k} ${v > 0}`;
        return !(at < seenAt.get(key) + (within ?? Infinity)) && seenAt.set(key, at);
      }).map(({ record }) => record);
    }));

  Deno.test(`batch, within ${within}`, () =>
    holds({ type: "batch", group_by: ["k"], size: 4, ...option }, (sent) => {
      const open = new Map(), results = [];
      const flush = (key) => {
        results.push({ items: open.get(key).map(({ record }) => record) });
        open.delete(key);
      };
      for (const each of sent) {
        for (const [key, [first]] of open) if (first.at + within <= each.at) flush(key);
        open.set(each.k, [...open.get(each.k) ?? [], each]);
        if (open.get(each.k).length === 4) flush(each.k);
      }
      for (const key of open.keys()) flush(key);
      return results;
    }));
}
