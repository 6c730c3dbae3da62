import assert from "node:assert/strict";
import { isUtf8 as reference } from "node:buffer";
import fc from "fast-check";
import { countByte, isUtf8 } from "../../src/kernels/search.ts";
import { KernelArena } from "../../src/kernels/memory.ts";

const numRuns = Number(Deno.env.get("SOHARA_PROPERTY_RUNS") ?? 600);
const arena = new KernelArena(), buffer = arena.bytes(512);

/** The first and last byte of each class that UTF-8 tells apart. */
const EDGES = [0, 0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0, 0xc1, 0xc2, 0xdf, 0xe0, 0xe1, 0xec, 0xed, 0xee, 0xef]
  .concat([0xf0, 0xf1, 0xf3, 0xf4, 0xf5, 0xff]);

Deno.test("each sequence of up to four bytes is judged as Node judges it, across the ends of vectors and of the input", () => {
  let count = 0;
  const check = (sequence) => {
    const at = [0, 13, 14, 15, 61, 62, 63, 64, 126][count++ % 9], end = at + sequence.length + [0, 1, 0, 70][count % 4];
    buffer.fill(0x61, 0, end).fill(0x80, end, end + 4).set(sequence, at);
    assert.equal(isUtf8(buffer, 0, end), reference(Uint8Array.from(sequence)), `${sequence} at ${at}`);
    if (sequence.length < 3 || (sequence.length === 3 && sequence[0] >= 0xf0)) {
      for (const byte of EDGES) check([...sequence, byte]);
    }
  };
  check([]);
});

Deno.test("every range of a text is valid just if it cuts no character", () => {
  fc.assert(
    fc.property(fc.string({ unit: "binary", maxLength: 60, size: "max" }), fc.nat(15), (text, start) => {
      const bytes = new TextEncoder().encode(text);
      buffer.set(bytes);
      for (let end = start; end <= bytes.length; end++) {
        const expected = reference(bytes.subarray(start, end));
        assert.deepEqual([isUtf8(buffer, start, end), isUtf8(bytes, start, end)], [expected, expected]);
      }
    }),
    { seed: 1, numRuns: numRuns / 4 },
  );
});

Deno.test("a byte is counted at every alignment and length", () => {
  buffer.set(Array.from(buffer, (_, at) => at * at % 7 === 2 ? 0xff : at % 3));
  for (let start = 0; start < 17; start++) {
    for (let end = start; end < 200; end++) {
      const expected = buffer.subarray(start, end).filter((byte) => byte === 0xff).length;
      assert.equal(countByte(buffer, start, end, 0xff), expected);
    }
  }
});
