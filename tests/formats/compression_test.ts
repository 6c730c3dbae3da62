import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { decoded } from "../../src/formats/blocks/byte_input.ts";
import { compress, compressor, decompressor } from "../../src/formats/compression/mod.ts";
import { ChunkedInput } from "../../src/storage/chunked_input.ts";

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

for (const codec of ["gzip", "zstd"]) {
  Deno.test(`${codec} from a pipe that pauses arrives whole in shared memory, at any alignment`, async () => {
    const parts = [2 ** 18, 700_001, 3, 2 ** 19].map((size) => randomBytes(size)), whole = Buffer.concat(parts);
    const raw = new ChunkedInput(async () => {
      await new Promise((resolve) => setTimeout(resolve, 20));
      return parts.length > 0 ? compress(codec, parts.shift()) : undefined;
    });
    const input = await decoded(raw, "stdin", codec), buffer = new Uint8Array(new SharedArrayBuffer(2 ** 21), 3);
    let filled = { count: 0, end: "stalled" };
    while (filled.end !== "ended") filled = await input.fill(buffer, filled.count, 1);
    assert.ok(whole.equals(buffer.slice(0, filled.count)));
  });
}
