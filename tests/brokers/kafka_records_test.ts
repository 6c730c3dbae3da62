// What needs no broker: record batches, against the client library's own codec, and the sharing of partitions.

import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { createRecordsBatch, murmur2, Reader, readRecordsBatch } from "@platformatic/kafka";
import fc from "fast-check";
import { assign } from "../../src/brokers/kafka/assignor.ts";
import { COMPRESSIONS } from "../../src/brokers/kafka/options.ts";
import { Partitioner } from "../../src/brokers/kafka/partitioner.ts";
import { readBatches } from "../../src/brokers/kafka/record_reader.ts";
import { RecordWriter } from "../../src/brokers/kafka/record_writer.ts";
import { shownBytes } from "../../src/brokers/shown_bytes.ts";

const holds = (...args) => fc.assert(fc.property(...args), { seed: 1, numRuns: 150 });
const text = fc.string({ unit: "grapheme", maxLength: 90, size: "max" });
const messages = fc.array(
  fc.record({
    key: fc.option(text, { nil: undefined }),
    body: fc.option(fc.uint8Array({ maxLength: 300, size: "max" })),
    headers: fc.dictionary(fc.stringMatching(/^[a-z]{1,8}$/), text, { maxKeys: 3, noNullPrototype: true }),
    // The library writes a larger difference of times wrongly.
    time: fc.integer({ min: 2 ** 40, max: 2 ** 40 + 2 ** 30 - 1 }),
  }),
  { minLength: 1, maxLength: 8 },
);
const bytesOf = (given) => given === null || given === undefined ? null : Buffer.from(given);
const headersOf = (headers) => Object.entries(headers).map((pair) => pair.map(bytesOf));
const ALL = { from: 0, to: Infinity, budget: Infinity };

/** As a broker would hold it. */
function batchOf(list, offset, compression = "none") {
  const given = list.map(({ key, body, headers = {}, time = 0 }) => (
    { key: bytesOf(key), value: bytesOf(body), headers: new Map(headersOf(headers)), timestamp: BigInt(time) }
  ));
  const { buffer } = createRecordsBatch(given, { compression });
  buffer.writeBigInt64BE(BigInt(offset));
  return buffer;
}

Deno.test("kafka: the library reads the batches that we write, and hashes keys alike", () => {
  holds(messages, fc.constantFrom(...COMPRESSIONS), fc.nat(1500), (list, compression, limit) => {
    const given = list.map((message, index) => ({ ...message, id: `id${index}` }));
    const sequence = { producerId: 7n, producerEpoch: 1, next: 9 };
    const { bytes, count } = new RecordWriter(compression).write(given, [...given.keys()], {
      limit,
      time: 5,
      sequence,
    });
    assert.ok(count === 1 || compression !== "none" || bytes.length <= limit);
    assert.deepEqual(
      readRecordsBatch(Reader.from(Buffer.from(bytes))).records.map(({ key, value, headers }) => [key, value, headers]),
      given.slice(0, count).map((
        { key, body, headers, id },
      ) => [bytesOf(key), bytesOf(body), headersOf({ ...headers, "sohara-id": id })]),
    );
    for (const message of given.filter(({ key }) => key !== undefined)) {
      const partition = new Partitioner().partitionOf(message, { leaders: Array(1009) });
      assert.equal(partition, (murmur2(message.key) & 0x7fffffff) % 1009);
    }
  });
});

Deno.test("kafka: a header is written as the bytes that meta() shows", () => {
  const lookalikes = ["base64:?", "base64:YQ=="].map((text) => new TextEncoder().encode(text));
  holds(fc.oneof(fc.uint8Array(), fc.constantFrom(...lookalikes)), (value) => {
    const message = { body: null, headers: { bin: shownBytes(value) }, id: "a" };
    const sequence = { producerId: 7n, producerEpoch: 1, next: 9 };
    const { bytes } = new RecordWriter("none").write([message], [0], { limit: 1000, time: 5, sequence });
    const [{ headers: [[, written]] }] = readRecordsBatch(Reader.from(Buffer.from(bytes))).records;
    assert.deepEqual(written, Buffer.from(value));
  });
});

Deno.test("kafka: each message keeps its time, however far apart they are", () => {
  const time = fc.option(fc.oneof(fc.nat(200), fc.integer({ min: 0, max: 2 ** 48 })), { nil: undefined });
  holds(fc.array(time, { minLength: 1 }), (times) => {
    const given = times.map((time) => ({ body: null, id: "id", time })), expected = times.map((time) => time ?? 5);
    const settings = { limit: Infinity, time: 5.5, sequence: { producerId: 7n, producerEpoch: 1, next: 9 } };
    const { bytes } = new RecordWriter("none").write(given, [...given.keys()], settings);
    assert.deepEqual(readBatches(bytes, [], ALL).records.times, expected);
    assert.equal(Number(readRecordsBatch(Reader.from(Buffer.from(bytes))).maxTimestamp), Math.max(...expected));
  });
});

Deno.test("kafka: we read the library's batches from any offset, and leave a batch that is cut short", () => {
  holds(
    messages,
    messages,
    fc.constantFrom(...COMPRESSIONS),
    fc.nat(),
    fc.nat(),
    (one, two, compression, skip, cut) => {
      const all = [...one, ...two], from = skip % one.length, last = batchOf(one, all.length);
      const batches = [batchOf(one, 0, compression), batchOf(two, one.length), last.subarray(0, cut % last.length)];
      const { records, next } = readBatches(Buffer.concat(batches), [], { ...ALL, from });
      assert.equal(next, all.length);
      assert.deepEqual(
        records.offsets.map((offset, at) => [
          ...[offset, records.times[at], bytesOf(records.keyOf(at)), bytesOf(records.bodyOf(at))],
          records.headersOf(at).map((pair) => pair.map(bytesOf)),
        ]),
        all.map(({ key, body, headers, time }, at) => [at, time, bytesOf(key), bytesOf(body), headersOf(headers)])
          .slice(from),
      );
    },
  );
});

Deno.test("kafka: a damaged batch is reported by itself, between those that are read", () => {
  const batches = [0, 2, 4].map((offset) => batchOf([{ body: "a" }, { body: "b" }], offset));
  batches[1][batches[1].length - 2] ^= 1;
  const reads = [0, 1, 2].map((at) => readBatches(Buffer.concat(batches.slice(at)), [], { ...ALL, from: 2 * at }));
  assert.deepEqual(reads.map(({ records, next, damage }) => [records.offsets, next, damage]), [
    [[0, 1], 2, undefined],
    [[], 4, "its checksum is wrong"],
    [[4, 5], 6, undefined],
  ]);
});

Deno.test("kafka: two rounds share partitions evenly, and none has two readers or moves without need", () => {
  const groups = fc.array(fc.uniqueArray(fc.nat(7), { minLength: 1 }), { minLength: 1 });
  holds(fc.integer({ min: 1, max: 40 }), groups, (count, history) => {
    let shares = new Map();
    for (const members of history.map((ids) => ids.map(String))) {
      const before = shares;
      for (const generation of [1, 2]) {
        const claims = members.map((member) => ({ member, owned: shares.get(member) ?? [], generation }));
        shares = assign(count, claims);
        for (const { member, owned } of claims) {
          assert.ok(
            owned.every((partition) => [...shares].every(([m, own]) => m === member || !own.includes(partition))),
          );
        }
      }
      assert.deepEqual([...shares.values()].flat().sort((a, b) => a - b), [...Array(count).keys()]);
      for (const [member, own] of shares) {
        assert.ok(Math.abs(own.length - count / members.length) < 1);
        const old = before.get(member) ?? [];
        assert.equal(own.filter((partition) => old.includes(partition)).length, Math.min(own.length, old.length));
      }
    }
  });
});
