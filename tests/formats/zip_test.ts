import assert from "node:assert/strict";
import { zipEntries } from "../../src/formats/zip/reader.ts";
import { zipOf } from "../../src/formats/zip/writer.ts";
import { ChunkedInput } from "../../src/storage/chunked_input.ts";
import { withRandomAccess } from "../../src/storage/streams.ts";

const bytesOf = (chunks) => new Response(ReadableStream.from(chunks)).bytes();
const archiveOf = (files) =>
  bytesOf(zipOf(Object.entries(files).map(([name, text]) => ({ name, chunks: [new TextEncoder().encode(text)] }))));

function open(bytes) {
  const chunks = [bytes];
  return withRandomAccess(new ChunkedInput(() => Promise.resolve(chunks.pop())));
}

async function filesIn(bytes) {
  using file = await open(bytes);
  const files = {};
  for (const { name, size, chunks } of await zipEntries(file, "a.zip")) {
    const unpacked = await bytesOf(chunks());
    assert.equal(size, unpacked.length);
    files[name] = new TextDecoder().decode(unpacked);
  }
  return files;
}

const FILES = { "a.csv": "a,b\n1,2\n".repeat(200_000), "empty": "", "ä/b.txt": "b" };

Deno.test("an archive gives back its files, and has the same bytes each time", async () => {
  assert.deepEqual(await filesIn(await archiveOf(FILES)), FILES);
  assert.deepEqual(await archiveOf(FILES), await archiveOf(FILES));
});

Deno.test("entries can be read side by side, and left unfinished", async () => {
  using file = await open(await archiveOf(FILES));
  const [entry] = await zipEntries(file, "a.zip"), readers = Array.from({ length: 40 }, () => entry.chunks());
  for (const reader of readers) assert.equal((await reader.next()).value[0], "a".charCodeAt(0));
  for (const reader of readers) await reader.return();
});

Deno.test("a damaged or cut archive gives an error that names it, and never other contents", async () => {
  const files = { "a.csv": "a,b\n1,2\n".repeat(20) }, bytes = await archiveOf(files);
  for (let at = 0; at < bytes.length; at++) {
    await assert.rejects(filesIn(bytes.slice(0, at)), /a\.zip is cut short or damaged/);
    const read = await filesIn(bytes.with(at, bytes[at] ^ 0x41)).catch((error) =>
      assert.match(error.message, /a\.zip/)
    );
    for (const text of Object.values(read ?? {})) assert.equal(text, files["a.csv"]);
  }
});

Deno.test("an entry can't unpack to more than it says", async () => {
  const bytes = await archiveOf({ a: "x".repeat(2 ** 24) }), directory = bytes.length - 22 - 46 - "a".length;
  new DataView(bytes.buffer).setUint32(directory + 24, 100, true);
  using file = await open(bytes);
  const [entry] = await zipEntries(file, "a.zip");
  assert.equal(entry.size, 100);
  await assert.rejects(entry.chunks().next(), /damaged/);
});
