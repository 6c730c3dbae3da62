import fc from "fast-check";
import assert from "node:assert/strict";
import { CHANGES } from "../../../src/messaging/shared_state.ts";
import { Flow } from "../../../src/mod.ts";
import { openStore } from "../../../src/store/mod.ts";
import { eventually, recordsOf, serving } from "../../server/support.ts";

const writer = (more = "") =>
  `triggers: [{ type: manual }]\nsteps: [{ type: state, scope: s, key: "\${key}", ${more} }]`;
const watcher = (name, more = "") =>
  `triggers: [{ type: state, scope: s, ${more} }]\nsteps: [{ type: file, path: ${name}.jsonl }]`;
const changesIn = (served, name, expected) =>
  eventually(() => {
    const changes = recordsOf(served, `${name}.jsonl`);
    assert.deepEqual(changes.map(({ event, key, changed }) => `${event} ${key} ${changed}`.trim()), expected);
    return changes;
  });
const run = async (store, steps, input) => (await (await Flow.from(`steps: [${steps}]`)).run(input, { store })).records;

Deno.test("a state trigger gets the changes that it asks for, in order, and none for a write that changes nothing", async () => {
  await using served = await serving({
    "merge.yaml": writer("op: merge, value: value"),
    "delete.yaml": writer("op: delete"),
    "all.yaml": watcher("all"),
    "some.yaml": watcher("some", "events: [updated, deleted], fields: [link.up], key: a"),
  });
  const values = [{ link: { up: 1, at: 1 } }, { link: { at: 1, up: 1 } }, { link: { up: 1, at: 2 } }, { n: 1 }, {
    link: { up: "1" },
  }];
  await served.send("merge", values.map((value) => ({ key: "a", value })));
  await served.send("delete", [{ key: "b" }, { key: "a" }]);
  await changesIn(served, "all", [
    "created a link",
    "updated a link",
    "updated a n",
    "updated a link",
    "deleted a link,n",
  ]);
  const [updated] = await changesIn(served, "some", ["updated a link", "deleted a link,n"]);
  assert.deepEqual([updated.old, updated.new], [{ link: { up: 1, at: 2 }, n: 1 }, { link: { up: "1" }, n: 1 }]);
});

Deno.test("a write renews the ttl, and expiry fires deleted", async () => {
  let offset = 0;
  const clock = {
    now: () => Date.now() + offset,
    at(time, callback) {
      const timer = setInterval(() => clock.now() >= time && (clearInterval(timer), callback()), 5);
      return () => clearInterval(timer);
    },
  };
  await using served = await serving({ "set.yaml": writer("value: 1, ttl: 1h"), "all.yaml": watcher("all") }, {
    clock,
  });
  await served.send("set", [{ key: "a" }, { key: "b" }]);
  offset += 40 * 60_000;
  await served.send("set", [{ key: "a" }]);
  offset += 40 * 60_000;
  await changesIn(served, "all", ["created a", "created b", "deleted b"]);
  offset += 40 * 60_000;
  await changesIn(served, "all", ["created a", "created b", "deleted b", "deleted a"]);
});

Deno.test("flows that add to one key at once lose no increment, and no change is kept that nobody follows", async () => {
  await using served = await serving({
    "a.yaml": writer("op: increment"),
    "b.yaml": writer("op: increment, value: 2"),
  });
  const { store } = served.server.services,
    sending = async (flow) => {
      for (let count = 0; count < 50; count++) await served.send(flow, [{ key: "k" }]);
    };
  await Promise.all([
    sending("a"),
    sending("b"),
    run(store, "{ kind: sink, type: state, scope: s, key: k, op: increment }", [{}]),
  ]);
  assert.deepEqual(await run(store, "{ kind: source, type: state, scope: s }"), [{ key: "k", value: 151 }]);
  assert.equal((await store.bounds(CHANGES.log)).end, 0);
});

Deno.test("a write that can't be made fails its record alone, and says why", async () => {
  await using served = await serving({ "a.yaml": writer("op: increment, value: by") });
  const { store } = served.server.services;
  await served.send("a", [{ key: "k", by: { n: 1 } }, { key: "k", by: 1 }, { by: 1 }, {
    key: "k",
    by: { n: 2, m: 1 },
  }]);
  await served.hasLogged(
    /the key "k" of "s": can't add 1 to \{"n":1\}.*\n.*`key` is empty, as \$\{key\} gives nothing/,
  );
  assert.deepEqual(await run(store, "{ kind: source, type: state, scope: s }"), [{ key: "k", value: { n: 3, m: 1 } }]);
});

Deno.test("a lookup sees just what it would if records went through one at a time", async () => {
  const lookup = (key, as) => `{ type: lookup, scope: s, key: "\${${key}}", as: ${as} }`;
  const add = `{ kind: sink, type: state, scope: s, key: "\${key}", op: increment }`;
  const key = fc.constantFrom("a", "b", "c");
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.record({ key, other: key }), { maxLength: 20 }),
      fc.constantFrom("key", "other"),
      async (records, read) => {
        const store = await openStore({ name: "memory" }), counts = {};
        const expected = records.map((record) => {
          const before = counts[record[read]] ?? null;
          return { ...record, before, after: counts[record.key] = (counts[record.key] ?? 0) + 1 };
        });
        const flow = await Flow.from(
          `steps: [${lookup(read, "before")}, ${add}, ${lookup("key", "after")}, { type: collect }]`,
        );
        assert.deepEqual((await flow.run(records, { store })).collected.get("collect") ?? [], expected);
        const counted = await Flow.from(
          `steps: [${add.replace("scope: s", "scope: t")}, ${
            lookup("key", "n").replace("scope: s", "scope: t")
          }, { type: collect }]`,
        );
        const numbers = (await counted.run(records, { store })).collected.get("collect") ?? [];
        assert.deepEqual(numbers.map(({ n }) => n), expected.map(({ after }) => after));
        await store.close();
      },
    ),
    { seed: 5, numRuns: 25 },
  );
});
