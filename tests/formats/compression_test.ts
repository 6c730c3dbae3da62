import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { compress, compressor, decompressor } from "../../src/formats/compression/mod.ts";

const noise = () => randomBytes(2 ** 16);

for (const codec of ["gzip", "zstd"]) {
  for (const [make, chunk] of [[compressor, noise], [decompressor, () => compress(codec, noise())]]) {
    Deno.test(`the ${codec} ${make.name} takes no input far ahead of its reader`, async () => {
      let taken = 0;
      const input = new ReadableStream({ pull: (into) => ++taken > 1000 ? into.close() : into.enqueue(chunk()) });
      const reader = input.pipeThrough(make(codec)).getReader();
      await reader.read();
      await new Promise((resolve) => setTimeout(resolve, 200));
      await reader.cancel();
      assert.ok(taken < 100, `${taken} chunks`);
    });
  }
}
