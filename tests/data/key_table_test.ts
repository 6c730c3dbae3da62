import assert from "node:assert/strict";
import fc from "fast-check";
import { heap } from "../../src/bytes/arena.ts";
import { ByteWriter } from "../../src/bytes/bytes.ts";
import { checkMemory } from "../../src/contracts/memory_limits.ts";
import { KeyTable } from "../../src/data/key_table.ts";
import { hashed } from "../../src/data/keys.ts";
import { KernelArena } from "../../src/kernels/memory.ts";

/** The texts as keys, with other bytes behind the last. */
function keysOfTexts(texts, arena = heap) {
  const out = new ByteWriter(0, arena), bounds = new Uint32Array(texts.length + 1);
  texts.forEach((text, index) => {
    out.text(text);
    bounds[index + 1] = out.at;
  });
  out.bytes.fill(0x61, out.at);
  return hashed(out.view, bounds, texts.length, arena);
}

function idsOf(table, method, keys) {
  const ids = new Int32Array(keys.count);
  table[method](keys, ids);
  return [...ids];
}

const text = (id, table) => new TextDecoder().decode(table.key(id).slice());

/** Keys of every length up to beyond two vectors, which differ in a single place. */
const key = fc.tuple(fc.nat(70), fc.nat(70)).map(([length, place]) =>
  Array.from({ length }, (_, at) => at === place ? "b" : "a").join("")
);

Deno.test("a key table numbers distinct keys in the order first seen, even when every hash collides", () => {
  const batches = fc.array(fc.array(key, { maxLength: 300, size: "max" }), { maxLength: 4 });
  fc.assert(
    fc.property(batches, fc.boolean(), fc.boolean(), (given, collides, isInside) => {
      const table = new KeyTable(), model = [], arena = new KernelArena();
      for (const texts of given) {
        const keys = keysOfTexts(texts, isInside ? arena : heap);
        if (collides) keys.hashes.fill(-7);
        assert.deepEqual(idsOf(table, "findAll", keys), texts.map((each) => model.indexOf(each)));
        for (const each of texts) if (!model.includes(each)) model.push(each);
        assert.deepEqual(idsOf(table, "addAll", keys), texts.map((each) => model.indexOf(each)));
      }
      assert.deepEqual(model.map((_, id) => text(id, table)), model);
      arena.reset();
    }),
    { seed: 1 },
  );
});

Deno.test("a deleted key is gone, leaves the others in reach, and comes back under a new id", () => {
  fc.assert(
    fc.property(fc.array(fc.nat(60), { maxLength: 600, size: "max" }), (numbers) => {
      const texts = numbers.map((number) => "k".repeat(number)), keys = keysOfTexts(texts), { view, bounds } = keys;
      const table = new KeyTable(), ids = new Map();
      texts.forEach((each, index) => {
        assert.equal(table.find(view, bounds[index], bounds[index + 1]), ids.get(each) ?? -1);
        if (ids.has(each)) {
          table.delete(ids.get(each));
          ids.delete(each);
        } else {
          ids.set(each, table.size);
          assert.equal(table.add(view, bounds[index], bounds[index + 1]), ids.get(each));
        }
      });
      assert.deepEqual(idsOf(table, "findAll", keys), texts.map((each) => ids.get(each) ?? -1));
    }),
    { seed: 1 },
  );
});

Deno.test("a key table keeps its keys as it outgrows its thread's memory, and starts again when cleared", () => {
  const table = new KeyTable(), arena = new KernelArena(), { buffer: threadMemory } = arena.bytes(1);
  // Keys get longer and then shorter, so the table's parts move both ways.
  const nameOf = (id) => `${id}`.padEnd(id >= 100_000 && id < 150_000 ? 150 : 1, ".");
  for (let start = 0; start < 400_000; start += 10_000) {
    const ids = Array.from({ length: 20_000 }, (_, i) => i % 2 ? (start + (i >> 1)) >> 1 : start + (i >> 1));
    assert.deepEqual(idsOf(table, "addAll", keysOfTexts(ids.map(nameOf), arena)), ids);
    arena.reset();
  }
  assert.deepEqual([0, 120_000, 399_999].map((id) => text(id, table)), [0, 120_000, 399_999].map(nameOf));
  assert.notEqual(table.view.buffer, threadMemory);
  table.clear();
  assert.deepEqual(idsOf(table, "addAll", keysOfTexts(["7", "0", "7"])), [0, 1, 0]);
});

Deno.test("each memory limit names its option", () => {
  const limits = { max_keys: 1000, max_memory: 2 ** 20 };
  checkMemory(limits, 1000, 2 ** 20, "or keep less");
  assert.throws(() => checkMemory(limits, 1001, 0, "or keep less"), /1,000 keys.*max_keys on this step, or keep less/);
  assert.throws(() => checkMemory(limits, 1, 2 ** 21, "or keep less"), /1 MiB.*max_memory/);
});
