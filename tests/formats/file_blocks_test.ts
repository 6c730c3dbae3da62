import assert from "node:assert/strict";
import { heap } from "../../src/bytes/arena.ts";
import { readBlocks } from "../../src/formats/blocks/file_blocks.ts";
import { ChunkedInput } from "../../src/storage/chunked_input.ts";
import { openLocalInput } from "../../src/storage/local/input.ts";
import { scratch } from "../support/cli.ts";
import { utf8 } from "../support/formats.ts";

async function blocksOf(input, from) {
  const blocks = await Array.fromAsync(readBlocks(input, { name: "in", options: {}, from, arena: () => heap }));
  input.close();
  return blocks.map(({ bytes, length, offset }) => [offset, new TextDecoder().decode(bytes.subarray(0, length))]);
}

Deno.test("reading on from a block gives the blocks of an unbroken read, with or without seeking", async () => {
  const lines = Array.from({ length: 30_000 }, (_, n) => `${n},${"x".repeat(100)}\n`).join("");
  for (const text of [lines, `\ufeff${lines}`]) {
    using folder = scratch({ "in.csv": text });
    const file = () => openLocalInput(folder.path("in.csv"));
    const chunks = () => {
      const left = [utf8(text)];
      return new ChunkedInput(() => Promise.resolve(left.pop()));
    };
    const whole = await blocksOf(await file(), 0);
    assert.equal(whole.map(([, block]) => block).join(""), lines);
    for (const [index, [offset]] of whole.entries()) {
      assert.deepEqual(await blocksOf(await file(), offset), whole.slice(index));
      assert.deepEqual(await blocksOf(chunks(), offset), whole.slice(index));
    }
  }
});

Deno.test("a busy pipe that pauses inside a record gives the whole records before it", async () => {
  const lines = "1,2\n".repeat(50_000), chunks = [lines, `${lines}3,`, "4\n"];
  const input = new ChunkedInput(async () => {
    await new Promise((resolve) => setTimeout(resolve, chunks.length < 3 ? 300 : 0));
    return chunks.length > 0 ? utf8(chunks.shift()) : undefined;
  });
  const blocks = (await blocksOf(input, 0)).map(([, text]) => text);
  assert.equal(blocks.join(""), `${lines}${lines}3,4\n`);
  assert.ok(blocks.every((text) => text.length < 10 || text.endsWith("\n")));
});
