import assert from "node:assert/strict";
import fc from "fast-check";
import { heap } from "../../src/bytes/arena.ts";
import { mergeRuns } from "../../src/components/tables/run_merge.ts";
import { arrange } from "../../src/components/tables/sort_keys.ts";
import { Batch } from "../../src/data/batch.ts";
import { countedLineage } from "../../src/data/lineage.ts";
import { pack } from "../../src/formats/packed/pack.ts";
import { unpack } from "../../src/formats/packed/unpack.ts";
import { KernelArena, withScratch } from "../../src/kernels/memory.ts";
import { convertFile } from "../support/graph.ts";

/** Words that share long beginnings, and end at every place of a vector. */
const word = fc.tuple(fc.nat(40), fc.string({ unit: fc.constantFrom(..."abZé"), maxLength: 3 })).map(([length, end]) =>
  "w".repeat(length) + end
);
const number = fc.oneof(fc.integer({ min: -3, max: 3 }), fc.integer().map((n) => n / 100));
const row = fc.record({ t: word, n: fc.option(number), pad: fc.nat(300).map((length) => "p".repeat(length)) });
const directions = fc.tuple(fc.constantFrom(1, -1), fc.constantFrom(1, -1));

const ordered = (rows, [first, second]) =>
  rows.toSorted((a, b) =>
    !a.t - !b.t || (a.t < b.t ? -first : a.t > b.t ? first : 0) || Number(a.n === null) - Number(b.n === null) ||
    (a.n - b.n) * second
  );

Deno.test("sorted runs merge in a stable order, through buffers and into chunks of any size", () => {
  const batches = fc.array(fc.array(row, { maxLength: 80, size: "max" }), { minLength: 1, maxLength: 7 });
  fc.assert(
    fc.property(
      batches,
      directions,
      fc.nat(4000),
      fc.nat(4000),
      fc.boolean(),
      (given, signs, chunkBytes, readBytes, isInside) => {
        let kinds;
        const runs = given.map((rows) => {
          const batch = Batch.of(rows.map((each) => new Map(Object.entries(each))), countedLineage("in", 0, 0));
          const by = ["t", "n"].map((name, i) => ({ column: batch.column(name), isDescending: signs[i] < 0 }));
          const packed = withScratch((scratch) => pack(batch, arrange(batch, by, scratch))), { bytes } = packed;
          if (rows.length > 0) kinds = packed.kinds;
          return { length: bytes.length, read: (at, target) => target.set(bytes.subarray(at, at + target.length)) };
        });
        const arena = new KernelArena(),
          chunks = [...mergeRuns(runs, chunkBytes, () => isInside ? arena : heap, readBytes)];
        const merged = chunks.flatMap((bytes) => bytes.length > 0 ? unpack({ kinds, bytes }).records() : []);
        assert.deepEqual(
          merged.map((record) => ({ ...Object.fromEntries(record) })),
          ordered(given.flat(), signs).map((each) => ({ ...each })),
        );
        arena.reset();
      },
    ),
    { seed: 1 },
  );
});

Deno.test("rows of CSV, whose keys kernels write, sort as plain comparisons order them", async () => {
  const csvOf = (rows) => `t,n,pad\n${rows.map(({ t, n, pad }) => `${t},${n ?? ""},${pad}\n`).join("")}`;
  await fc.assert(
    fc.asyncProperty(fc.array(row, { maxLength: 200, size: "max" }), directions, async (rows, signs) => {
      const by = ["t", "n"].map((name, i) => (signs[i] < 0 ? "-" : "") + name),
        all = [{ t: "w", n: 1.5, pad: "p" }, ...rows];
      assert.equal(await convertFile({ "in.csv": csvOf(all) }, [{ type: "sort", by }]), csvOf(ordered(all, signs)));
    }),
    { seed: 1, numRuns: 40 },
  );
});
