import fc from "fast-check";
import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import { BrokerDecoder } from "../../../src/components/brokers/decoder.ts";
import { toPlain } from "../../../src/data/value.ts";
import { messageIds } from "../../../src/messaging/delivery_id.ts";
import { decodeEnvelope, encodeEnvelope } from "../../../src/stored/stored_form.ts";
import { readAll, setUp, SINK, SOURCE } from "./support.ts";

Deno.test("a body may be pretty-printed, empty or a tombstone, or have several records", async () => {
  const bodies = ['{\r\n "a": [1,\n 2]\n}\n', '{"b":1}\n{"b":2}{"b":3}', "", { body: null }, " \n", "[1,2]", "\ufeff7"];
  const { out, bad } = await readAll(bodies, {}, [{ type: "map", expr: { $: '[$, meta("id"), meta("tombstone")]' } }]);
  assert.deepEqual(bad, []);
  assert.deepEqual(out, [
    [{ a: [1, 2] }, "in:in-0-0", null],
    ...[1, 2, 3].map((b) => [{ b }, `in:in-0-1/${b - 1}`, null]),
    [{}, "in:in-0-2", null],
    [{}, "in:in-0-3", true],
    [{}, "in:in-0-4", null],
    [[1, 2], "in:in-0-5", null],
    [7, "in:in-0-6", null],
  ]);
});

Deno.test("no body runs into the next, and one with a bad part gives no record", async () => {
  for (
    const halves of [['{"a":', "1}"], ["[1,", "2]"], ['"a', 'b"'], ['{"a":1}\n{"a":', '2}\n{"a":3}'], ["555-1234"]]
  ) {
    const { out, bad } = await readAll(["1", ...halves, "2"]);
    assert.deepEqual([out, bad.map(({ raw }) => raw)], [[1, 2], halves]);
  }
  const { out } = await readAll([" ", "1\n2"], {}, [{ type: "map", expr: { $: '[$, meta("offset")]' } }]);
  assert.deepEqual(out, [[{}, 0], [1, 1], [2, 1]]);
});

Deno.test("bodies are read together as JSON.parse reads each alone", async () => {
  const values = fc.constantFrom({ a: 1, b: { c: [1, "x\n"] } }, [{}, []], "é", 12, null, { "": true });
  const regular = values.map((value) => JSON.stringify(value)),
    pretty = values.map((each) => JSON.stringify(each, null, 1));
  const cut = fc.tuple(fc.oneof(regular, pretty), fc.nat()).map(([text, at]) => text.slice(0, 1 + at % text.length));
  const batches = fc.oneof(fc.array(regular), fc.array(fc.oneof({ arbitrary: regular, weight: 4 }, pretty, cut)));
  const decoder = new BrokerDecoder({ body: "auto" }, { step: { id: "in" } });
  const isReadAlike = async (texts) => {
    const { batch, rejects } = await decoder.decode(batchOf(texts.map((text) => new TextEncoder().encode(text))));
    const found = [];
    for (const row of batch.rows) found[batch.lineage(row).metadata.get("offset")] = toPlain(batch.record(row));
    for (const { provenance, raw } of rejects) found[provenance.metadata.get("offset")] = { raw };
    assert.equal(batch.size + rejects.length, texts.length);
    assert.deepEqual(found, texts.map(parsed), JSON.stringify(texts));
  };
  await fc.assert(fc.asyncProperty(batches, isReadAlike), { seed: 20, numRuns: 500 });
});

function parsed(raw) {
  try {
    return JSON.parse(raw);
  } catch {
    return { raw };
  }
}

const decoderOf = (options) => new BrokerDecoder({ body: "auto", ...options }, { step: { id: "in" } });

function batchOf(bodies) {
  return {
    ...{
      partition: "in/0",
      size: bodies.length,
      bodyOf: (index) => bodies[index],
      idOf: (index) => `in-${index}`,
      timeOf: () => 0,
    },
    ...{ keyOf() {}, headerOf() {}, detailsOf: (offset) => ({ topic: "in", offset, headers: [] }) },
  };
}

Deno.test("a dead letter keeps the exact bytes, which other options can read", async () => {
  const bodies = [Uint8Array.of(0x22, 0xe9, 0x22), new TextEncoder().encode("\ufeffnot\0json\r\n")];
  const { rejects } = await decoderOf({}).decode(batchOf(bodies));
  const letters = rejects.map((reject) => decodeEnvelope(encodeEnvelope({ ...reject, record: null })));
  for (const [index, letter] of letters.entries()) {
    const { batch } = await decoderOf({ body: "raw" }).decodeAgain(letter);
    assert.deepEqual(Uint8Array.fromBase64(batch.record(0).get("base64")), bodies[index]);
    assert.equal(batch.lineage(0).position, `in-${index}`);
    const [again] = (await decoderOf({}).decodeAgain(letter)).rejects;
    assert.deepEqual([again.raw, again.provenance.metadata], [letter.raw, letter.provenance.metadata]);
  }
  assert.deepEqual((await decoderOf({ encoding: "windows-1252" }).decodeAgain(letters[0])).batch.records(), ["é"]);
});

Deno.test("bodies go through the formats, and may be compressed", async () => {
  const read = async (bodies, options) => (await readAll(bodies, options)).out;
  assert.deepEqual(await read([gzipSync('{"a":1}'), "2"]), [{ a: 1 }, 2]);
  assert.deepEqual(await read(["a,b\n1,x\n2,y", gzipSync("a\n3\n")], { format: "csv" }), [
    ...[{ a: 1, b: "x" }, { a: 2, b: "y" }, { a: 3 }],
  ]);
  assert.deepEqual(await read(["1,x", "2,y"], { format: "csv", columns: ["a", "b"] }), [{ a: 1, b: "x" }, {
    a: 2,
    b: "y",
  }]);
  assert.deepEqual(await read(["<order><id>x</id></order>"], { format: "xml" }), [{ id: "x" }]);
  assert.deepEqual(await read(["a\nb"], { format: "text" }), [{ line: "a" }, { line: "b" }]);
  assert.deepEqual(await read(["a\nb", ""], { body: "text" }), [{ text: "a\nb" }, { text: "" }]);
  for (const [format, body] of [["json", gzipSync("1").subarray(0, 12)], ["csv", 'a,b\n1,"x'], ["parquet", "PAR1"]]) {
    const { out, bad } = await readAll([body], { format });
    assert.deepEqual([out, bad.length], [[], 1], format);
  }
});

Deno.test("compressed bodies can't fill the memory, alone or together", async () => {
  const spaces = (mebibytes) => gzipSync(new Uint8Array(mebibytes * 2 ** 20).fill(0x20), { level: 1 }),
    large = spaces(64);
  const decoder = new BrokerDecoder({ body: "text" }, { step: { id: "in" } });
  const { batch, rejects } = await decoder.decode(batchOf([spaces(65), large, large, large, gzipSync("x")]));
  assert.deepEqual([batch.size, rejects.map(({ provenance }) => provenance.position)], [3, ["in-0", "in-3"]]);
});

Deno.test("meta() has the message's key, headers, place and time", async () => {
  const message = { body: "1", key: "k", headers: { "Content-Type": "x" }, time: 86_400_000 };
  const paths = ["key", "headers.Content-Type", "topic", "partition", "offset", "timestamp"];
  const { out } = await readAll([message, { body: "2", key: Uint8Array.of(0xff), partition: 0 }], {}, [
    { type: "map", expr: { $: `[${paths.map((path) => `meta("${path}")`)}]` } },
  ]);
  assert.deepEqual(out[0], ["k", "x", "in", 0, 0, "1970-01-02T00:00:00.000Z"]);
  assert.equal(out[1][0], "base64:/w==");
});

Deno.test("what one format writes as bodies, it reads back", async () => {
  for (const [options, body] of [[{}, '{\n"a": 1.50,\n"b": [\n"x"]}'], [{ body: "raw" }, Uint8Array.of(0xff, 0x0a)]]) {
    using world = setUp([body]);
    await world.run([{ ...SOURCE, ...options }, { ...SINK, ...options }]);
    const [{ bytes, body: text }] = world.broker.read("out");
    assert.deepEqual(...options.body ? [bytes, body] : [text, '{"a":1.50,"b":["x"]}']);
  }
  for (const [format, bodies] of [["csv", ['a,b\n1,"x\ny"\n', "a,b\n2,z\n"]], ["text", ["one", "two"]]]) {
    using world = setUp(bodies);
    await world.run([{ ...SOURCE, format }, { ...SINK, format }]);
    assert.deepEqual(world.broker.read("out").map(({ body }) => body), bodies);
  }
});

Deno.test("a record's message has the same id when it is sent at once as when it has been stored", async () => {
  const context = { plan: { name: "a", edges: [], steps: [] }, step: { id: "out" }, runId: "run" };
  const bodies = ["1", "2\n3", "4"].map((text) => new TextEncoder().encode(text)), numbers = [9, 10, 2 ** 40];
  for (const prefix of ["in-0-", "a:b/c%-", "é-", "a b-", "x".repeat(134), "x".repeat(149), "x".repeat(249)]) {
    const ids = { idOf: (at) => prefix + numbers[at], idPrefixOf: () => prefix, idNumberOf: (at) => numbers[at] };
    const { batch } = await decoderOf({}).decode({ ...batchOf(bodies), ...ids });
    const idsBy = (lineage) => {
      const idOf = messageIds(batch, "in", context);
      return Array.from(batch.rows, (row) => idOf(row, lineage(row)));
    };
    const sent = idsBy(batch.lineage.withoutMetadata);
    assert.deepEqual(sent, idsBy((row) => ({ ...batch.lineage(row) })));
    assert.equal(new Set(sent).size, 4);
  }
});
