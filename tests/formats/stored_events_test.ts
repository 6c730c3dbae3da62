import assert from "node:assert/strict";
import fc from "fast-check";
import { ByteWriter } from "../../src/bytes/bytes.ts";
import { encodeValueAsText } from "../../src/data/codec.ts";
import { toJson } from "../../src/data/json_write.ts";
import { Decimal } from "../../src/data/number.ts";
import { jsonEncoder } from "../../src/formats/json/encoder.ts";
import { EventReader } from "../../src/formats/json/events.ts";
import { EventWriter, StoredEvent } from "../../src/messaging/event.ts";
import { utf8 } from "../support/formats.ts";

const decode = (bytes) => new TextDecoder().decode(bytes);

const NAMES = ["a", "b", "1d"];
const decimal = fc.tuple(fc.bigInt({ min: -(10n ** 20n), max: 10n ** 20n }), fc.nat(4)).map((parts) =>
  new Decimal(...parts)
);
const scalar = fc.oneof(decimal, fc.integer(), fc.constantFrom(null, true, 1e21, "", "5d", '"1d', "\\", '2d\\"3d'));
const objectOf = (value) =>
  fc.array(fc.tuple(fc.constantFrom(...NAMES), value), { maxLength: 3 }).map((all) => new Map(all));
const nested = (value) => fc.oneof(scalar, objectOf(value), fc.array(value, { maxLength: 2 }));

const read = (records) =>
  new EventReader("t").read(
    new EventWriter().add({ time: 0 }, records).entries().map((bytes) => new StoredEvent(bytes, 0)),
  );
const childOf = (value, name) => value instanceof Map ? value.get(name) ?? null : null;

Deno.test("the records of an event keep their decimals, wherever those lie", () => {
  const property = fc.property(fc.array(nested(nested(nested(scalar))), { minLength: 1, maxLength: 40 }), (records) => {
    const { batch } = read(records);
    const compare = (column, values) =>
      values.forEach((value, row) => {
        const out = new ByteWriter();
        column.writeJson(row, out, true);
        assert.equal(decode(out.written()), encodeValueAsText(value));
        assert.equal(encodeValueAsText(column.value(row)), encodeValueAsText(value));
      });
    compare(batch.whole(), records);
    for (const name of NAMES) {
      const members = records.map((record) => childOf(record, name));
      compare(batch.column(name), members);
      compare(batch.column(name).child("a"), members.map((member) => childOf(member, "a")));
      compare(batch.column(name).item(0), members.map((member) => Array.isArray(member) ? member[0] ?? null : null));
    }
    assert.equal(decode(jsonEncoder(false).encode(batch, {})), records.map((record) => `${toJson(record)}\n`).join(""));
  });
  fc.assert(property, { seed: 20270104, numRuns: 150 });
});

Deno.test("a line that only looks like a decimal is rejected, and the others are read", () => {
  const { batch, rejects } = read(utf8('{"a":1.50d}\n{"a":1e9999d}\n{"a":"open\n{"a":2dd}\n{"a":3d}\n'));
  assert.deepEqual(Array.from(batch.rows, (row) => encodeValueAsText(batch.record(row))), ['{"a":1.50d}', '{"a":3d}']);
  assert.equal(rejects.length, 3);
});
