import assert from "node:assert/strict";
import fc from "fast-check";
import { snappyCompress, snappyUncompress } from "hysnappy";
import { CODECS, compress, expand } from "../../src/formats/parquet/codecs.ts";
import { kernels } from "../../src/kernels/built/snappy.ts";
import { addressOf, bytesAt, withScratch } from "../../src/kernels/memory.ts";

/** Patterns of any length, repeated any number of times. */
const data = fc.array(fc.tuple(fc.uint8Array({ max: 3, maxLength: 80, size: "max" }), fc.nat(40)), { maxLength: 40 })
  .map((parts) =>
    Uint8Array.from(parts.flatMap(([pattern, times]) => Array(1 + times % 7 * times).fill([...pattern]).flat()))
  );

function placed(bytes, skew, arena) {
  const copy = arena.bytes(skew + bytes.length).subarray(skew);
  copy.set(bytes);
  return copy;
}

Deno.test("integers that take their upper bytes from their neighbours are valid Snappy", () => {
  const integer = fc.tuple(fc.bigInt(-(2n ** 63n), 2n ** 63n), fc.bigInt(24n, 64n)).map(([bits, shift]) =>
    bits >> shift
  );
  const check = (opening, integers, skew) =>
    withScratch((arena) => {
      const bytes = Uint8Array.from([...opening, ...new Uint8Array(BigInt64Array.from(integers).buffer)]);
      const packed = compress("snappy", placed(bytes, skew, arena), arena, true);
      assert.deepEqual(snappyUncompress(packed.slice(), bytes.length), bytes);
    });
  const integers = fc.array(integer, { minLength: 1, size: "medium" });
  fc.assert(fc.property(fc.uint8Array(), integers, fc.nat(15), check), { seed: 1, numRuns: 300 });
});

Deno.test("Snappy agrees with another implementation in both directions, at any alignment", () => {
  const check = (given, noise, skew) =>
    withScratch((arena) => {
      const bytes = Uint8Array.from([...noise, ...given, ...noise]),
        ours = compress("snappy", placed(bytes, skew, arena), arena);
      assert.deepEqual(snappyUncompress(ours.slice(), bytes.length), bytes);
      for (const packed of [ours, placed(snappyCompress(bytes), skew, arena)]) {
        assert.deepEqual(expand(CODECS.snappy, packed, bytes.length, arena).slice(), bytes);
      }
    });
  const noise = fc.uint8Array({ minLength: 1, maxLength: 3000, size: "max" });
  fc.assert(fc.property(data, noise, fc.nat(15), check), { seed: 1, numRuns: 100 });
});

/** The output of the elements, or `undefined` if they are not sound. */
function expanded(bytes) {
  const out = [];
  let at = 0;
  const number = (size) => bytes.subarray(at, at += size).reduceRight((sum, byte) => 256 * sum + byte, 0);
  while (at < bytes.length) {
    const tag = number(1), kind = tag % 4, upper = tag >> 2;
    if (kind === 0) {
      const length = 1 + (upper < 60 ? upper : number(upper - 59));
      out.push(...bytes.subarray(at, at += length));
    } else {
      const distance = kind === 1 ? 256 * (tag >> 5) + number(1) : number(kind === 2 ? 2 : 4);
      if (distance === 0 || distance > out.length) return undefined;
      for (let left = kind === 1 ? 4 + upper % 8 : upper + 1; left > 0; left--) out.push(out[out.length - distance]);
    }
  }
  return at === bytes.length ? Uint8Array.from(out) : undefined;
}

Deno.test("any elements are expanded as the format says or refused, and nothing is written past the padding", () => {
  const distance = fc.integer({ min: 1, max: 70 }),
    element = fc.oneof(
      {
        weight: 9,
        arbitrary: fc.uint8Array({ minLength: 1, maxLength: 60, size: "max" }).map((b) => [b.length - 1 << 2, ...b]),
      },
      { weight: 9, arbitrary: fc.tuple(fc.nat(7), distance).map(([length, near]) => [1 | length << 2, near]) },
      { weight: 9, arbitrary: fc.tuple(fc.nat(63), distance).map(([length, near]) => [2 | length << 2, near, 0]) },
      {
        weight: 3,
        arbitrary: fc.tuple(fc.nat(63), distance).map(([length, near]) => [3 | length << 2, near, 0, 0, 0]),
      },
      { weight: 1, arbitrary: fc.array(fc.nat(255), { maxLength: 3 }) },
    );
  const check = (opening, elements, cut, wrongBy) =>
    withScratch((arena) => {
      const all = [60 << 2, opening.length - 1, ...opening, ...elements.flat()];
      const bytes = placed(all.slice(0, all.length - cut), cut, arena), expected = expanded(bytes);
      const size = Math.max((expected?.length ?? 500) + wrongBy, 0), room = arena.bytes(size + 256).fill(0xaa);
      const from = addressOf(bytes), to = addressOf(room) + 64;
      const isSound = kernels.expand(from, from + bytes.length, to, to + size, arena.reserve(4096));
      assert.deepEqual(isSound ? bytesAt(to, size).slice() : undefined, wrongBy ? undefined : expected);
      assert.ok([...room.subarray(0, 64), ...room.subarray(size + 128)].every((byte) => byte === 0xaa));
    });
  const seldom = (...others) => fc.constantFrom(0, 0, 0, 0, ...others);
  const opening = fc.uint8Array({ minLength: 60, maxLength: 99 }),
    elements = fc.array(element, { maxLength: 150, size: "max" });
  fc.assert(fc.property(opening, elements, seldom(1, 2), seldom(-40, -1, 1), check), { seed: 1, numRuns: 400 });
});
