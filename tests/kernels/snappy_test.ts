import assert from "node:assert/strict";
import fc from "fast-check";
import { snappyCompress, snappyUncompress } from "hysnappy";
import { ByteWriter } from "../../src/bytes/bytes.ts";
import { CODECS, compress, expand, expandElements } from "../../src/formats/parquet/codecs.ts";
import { SnappyWindow } from "../../src/formats/parquet/snappy_window.ts";
import { writeUnsigned } from "../../src/formats/parquet/thrift.ts";
import { kernels } from "../../src/kernels/built/snappy.ts";
import { addressOf, withScratch } from "../../src/kernels/memory.ts";
import { readAt } from "../../src/util/file_bytes.ts";
import { seeded } from "../../bench/data.ts";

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

Deno.test("values of any width that take their ends from their neighbours are valid Snappy", () => {
  const check = (width, opening, changes, skew) =>
    withScratch((arena) => {
      const value = new Uint8Array(width), bytes = [...opening];
      for (const places of changes) {
        for (const place of places) value[place % width]++;
        bytes.push(...value);
      }
      const from = addressOf(placed(bytes, skew, arena)), out = new ByteWriter(2 * bytes.length, arena);
      writeUnsigned(out, bytes.length);
      const size = kernels.compressFixed(from, from + bytes.length, width, addressOf(out.bytes) + out.at);
      assert.ok(size <= 1.5 * bytes.length + 8);
      assert.deepEqual([...snappyUncompress(out.bytes.slice(0, out.at + size), bytes.length)], bytes);
    });
  const changes = fc.array(fc.array(fc.noBias(fc.nat(63)), { maxLength: 4 }), { minLength: 1, size: "medium" });
  const property = fc.property(fc.integer({ min: 8, max: 64 }), fc.uint8Array(), changes, fc.nat(15), check);
  fc.assert(property, { seed: 1, numRuns: 500 });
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
      const out = room.subarray(64, 64 + size), { read, written } = expandElements(bytes, out, 0);
      assert.deepEqual(
        read === bytes.length && written === size ? out.slice() : undefined,
        wrongBy ? undefined : expected,
      );
      assert.ok([...room.subarray(0, 64), ...room.subarray(size + 128)].every((byte) => byte === 0xaa));
    });
  const seldom = (...others) => fc.constantFrom(0, 0, 0, 0, ...others);
  const opening = fc.uint8Array({ minLength: 60, maxLength: 99 }),
    elements = fc.array(element, { maxLength: 150, size: "max" });
  fc.assert(fc.property(opening, elements, seldom(1, 2), seldom(-40, -1, 1), check), { seed: 1, numRuns: 400 });
});

Deno.test("a window gives the bytes of a long page in any steps, also where a copy reaches far back", () => {
  const path = Deno.makeTempFileSync();
  const check = (seed, steps, ending) => {
    const random = seeded(seed), parts = [];
    // Noise makes literals of the greatest length, and few letters make short elements.
    for (let part = 0; part < 5; part++) {
      const letters = [1, 3, 256][random(3)];
      parts.push(Uint8Array.from({ length: 20_000 + random(130_000) }, () => random(letters)));
    }
    const start = Buffer.concat(parts), bytes = Buffer.concat([start, start.subarray(0, ending === "far" ? 64 : 0)]);
    // Both sizes take three bytes.
    const elements = snappyCompress(start).subarray(3, ending === "cut" ? -1 : undefined), page = new ByteWriter();
    writeUnsigned(page, bytes.length);
    page.append(elements);
    if (ending === "far") page.append(Uint8Array.of(0xff, ...new Uint8Array(Uint32Array.of(start.length).buffer)));
    Deno.writeFileSync(path, Buffer.concat([Buffer.from("PAR1"), page.written()]));
    using file = Deno.openSync(path);
    const window = new SnappyWindow(
      { readAt: (offset, bytes) => readAt(file, offset, bytes) },
      4,
      4 + page.at,
      bytes.length,
    );
    const readAll = () => {
      for (let offset = 0, index = 0; offset < bytes.length; index++) {
        const [count, skipped] = steps[index % steps.length], given = window.read(offset, count);
        assert.ok(given.length >= Math.min(count, bytes.length - offset));
        assert.ok(bytes.subarray(offset, offset + given.length).equals(given.slice()));
        offset += count + skipped;
      }
      window.read(bytes.length, 0);
    };
    if (ending === "cut") assert.throws(readAll, /not valid Snappy/);
    else readAll();
    window.close();
  };
  const step = fc.noBias(fc.tuple(fc.integer({ min: 5000, max: 90_000 }), fc.constantFrom(0, 0, 1, 150_000)));
  const endings = fc.constantFrom("usual", "far", "cut");
  fc.assert(fc.property(fc.nat(), fc.array(step, { minLength: 1 }), endings, check), { seed: 1, numRuns: 30 });
  Deno.removeSync(path);
});
