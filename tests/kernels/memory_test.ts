import assert from "node:assert/strict";
import fc from "fast-check";
import { PADDING } from "../../src/bytes/bytes.ts";
import { addressOf, copyInside, fillInside, isInside, KernelArena, withScratch } from "../../src/kernels/memory.ts";

Deno.test("arrays and their padding never overlap, however arenas are filled and reset", () => {
  const size = fc.oneof(fc.nat(300), fc.nat(600_000), fc.nat(9_000_000));
  const action = fc.tuple(fc.nat(3), fc.option(size, { freq: 4 }));
  fc.assert(
    fc.property(fc.array(action, { maxLength: 40 }), (actions) => {
      const arenas = Array.from({ length: 4 }, () => new KernelArena()), held = arenas.map(() => []);
      for (const [index, size] of actions) {
        if (size === null) arenas[index].reset(), held[index] = [];
        else held[index].push(arenas[index].bytes(size));
        const arrays = held.flat().sort((a, b) => a.byteOffset - b.byteOffset);
        arrays.forEach((array, i) =>
          assert.ok(array.byteOffset + array.length + PADDING <= (arrays[i + 1]?.byteOffset ?? array.buffer.byteLength))
        );
      }
      for (const arena of arenas) arena.reset();
    }),
    { seed: 1 },
  );
});

Deno.test("freed memory is used again, and growth leaves arrays valid", () => {
  const arena = new KernelArena(), early = arena.int32(3);
  early.set([1, 2, 3]);
  const sizes = [1, 2, 3].map(() => withScratch((scratch) => scratch.bytes(2 ** 28).buffer.byteLength));
  assert.equal(new Set(sizes).size, 1);
  const copy = arena.int32(3);
  copyInside(early, copy);
  assert.deepEqual([...copy], [1, 2, 3]);
});

Deno.test("a need for more than 4 GiB is a clear error", () => {
  assert.throws(() => new KernelArena().reserve(2 ** 32), /limit of 4 GiB/);
});

Deno.test("an array is imported only from outside", () => {
  const arena = new KernelArena(), outside = Float64Array.of(1, 2, 3).subarray(1), inside = arena.import(outside);
  assert.deepEqual([isInside(outside), isInside(inside), [...inside]], [false, true, [2, 3]]);
  assert.equal(arena.import(inside), inside);
  assert.throws(() => addressOf(outside), /outside of its memory/);
});

Deno.test("copying and filling touch just their bytes, at every alignment and length", () => {
  const arena = new KernelArena(), from = arena.import(Uint8Array.from({ length: 128 }, (_, i) => i + 1));
  const to = arena.bytes(128);
  for (let start = 0; start < 16; start++) {
    for (let end = start; end < 100; end++) {
      copyInside(from.subarray(start, end), to.fill(0).subarray(start));
      assert.deepEqual([...to], Array.from(from, (byte, at) => at >= start && at < end ? byte : 0));
      fillInside(to.subarray(start, end), 255);
      assert.deepEqual([...to], Array.from(from, (_, at) => at >= start && at < end ? 255 : 0));
    }
  }
});

Deno.test("an arena's memory is freed when neither it nor an array of it is left", async () => {
  const program = `
    import { KernelArena } from "${import.meta.resolve("../../src/kernels/memory.ts")}";
    const [kept, dropped] = (() => [new KernelArena().bytes(9).subarray(1), new KernelArena().reserve(9)])();
    const held = [];
    do {
      gc();
      await new Promise((resolve) => setTimeout(resolve));
    } while (held.push(new KernelArena().bytes(9)) < 100 && held.at(-1).byteOffset > dropped);
    console.log(held.at(-1).byteOffset === dropped, kept.length);`;
  const { stdout } = await new Deno.Command(Deno.execPath(), {
    args: ["eval", "--v8-flags=--expose-gc", program],
    env: { NO_COLOR: "1" },
  }).output();
  assert.equal(new TextDecoder().decode(stdout), "true 8\n");
});
