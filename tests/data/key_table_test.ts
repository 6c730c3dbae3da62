import assert from "node:assert/strict";
import fc from "fast-check";
import { Batch } from "../../src/data/batch.ts";
import { keysOf, KeyTable } from "../../src/data/key_table.ts";
import { checkMemory } from "../../src/contracts/memory_limits.ts";
import { countedLineage } from "../../src/data/lineage.ts";

function keysOfValues(values) {
  const batch = Batch.of(values, countedLineage("in", 0, 0));
  return keysOf(batch, [batch.whole()]);
}

Deno.test("a key table numbers distinct keys in the order first seen, even when every hash collides", () => {
  const texts = fc.array(fc.string({ unit: fc.constantFrom("a", "b", "é"), maxLength: 9 }), { maxLength: 300 });
  fc.assert(
    fc.property(texts, fc.boolean(), (values, collides) => {
      const keys = structuredClone(keysOfValues(values));
      if (collides) keys.hashes.fill(-7);
      const table = new KeyTable(), model = [];
      values.forEach((value, index) => {
        assert.equal(table.find(keys, index), model.indexOf(value));
        if (!model.includes(value)) model.push(value);
        assert.equal(table.add(keys, index), model.indexOf(value));
      });
      assert.deepEqual(model.map((_, id) => new TextDecoder().decode(table.key(id).subarray(0, -1))), model);
    }),
    { seed: 1 },
  );
});

Deno.test("a key table grows, and starts again when cleared", () => {
  const keys = keysOfValues(Array.from({ length: 50_000 }, (_, index) => index % 20_000));
  const table = new KeyTable();
  for (let index = 0; index < keys.count; index++) assert.equal(table.add(keys, index), index % 20_000);
  table.clear();
  assert.equal(table.find(keys, 7), -1);
  assert.equal(table.add(keys, 7), 0);
});

Deno.test("each memory limit names its option", () => {
  const limits = { max_keys: 1000, max_memory: 2 ** 20 };
  checkMemory(limits, 1000, 2 ** 20, "or keep less");
  assert.throws(() => checkMemory(limits, 1001, 0, "or keep less"), /1,000 keys.*max_keys on this step, or keep less/);
  assert.throws(() => checkMemory(limits, 1, 2 ** 21, "or keep less"), /1 MiB.*max_memory/);
});

Deno.test("a deleted key is gone, leaves the others in reach, and comes back under a new id", () => {
  fc.assert(
    fc.property(fc.array(fc.nat(40), { maxLength: 400, size: "max" }), (values) => {
      const keys = keysOfValues(values);
      const table = new KeyTable(), ids = new Map();
      values.forEach((value, index) => {
        assert.equal(table.find(keys, index), ids.get(value) ?? -1);
        if (ids.has(value)) {
          table.delete(ids.get(value));
          ids.delete(value);
        } else {
          ids.set(value, table.size);
          assert.equal(table.add(keys, index), ids.get(value));
        }
      });
    }),
    { seed: 1 },
  );
});
