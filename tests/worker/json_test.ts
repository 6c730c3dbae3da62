import assert from "node:assert/strict";
import fc from "fast-check";
import { LongNumber, parse, stringify } from "../../src/worker/json.ts";

Deno.test("only numbers that would be rounded are given as something else", () => {
  const json =
    '[9007199254740991,9007199254740993,0.30000000000000004,0.12345678901234567891,1e400,1e-400,1.50,1E3,":12345678901234567890"]';
  assert.deepEqual(parse(json), [
    9007199254740991,
    9007199254740993n,
    0.30000000000000004,
    ...["0.12345678901234567891", "1e400", "1e-400"].map((text) => new LongNumber(text)),
    1.5,
    1000,
    ":12345678901234567890",
  ]);
  assert.equal(JSON.stringify(new LongNumber("1e400")), '"1e400"');
  assert.throws(() => new LongNumber('1,"admin":true'), /no JSON number/);
});

Deno.test("any JSON comes back as it was, with long numbers beside any text", () => {
  const long = fc.oneof(
    fc.bigInt({ min: 2n ** 53n, max: 10n ** 40n }).chain((n) => fc.constantFrom(`${n}`, `-${n}`)),
    fc.bigInt({ min: 10n ** 19n, max: 10n ** 40n }).map((n) => `0.${n}1`),
  );
  const text = fc.string({ unit: fc.constantFrom('"', "\\", ":", ",", "12345678901234567890", "e", "é") });
  const part = fc.oneof(long, fc.json({ maxDepth: 2 }), text.map((each) => JSON.stringify(each)));
  fc.assert(
    fc.property(fc.array(fc.tuple(text, part)), (members) => {
      const json = `[${members.map(([name, value]) => `{${JSON.stringify(`_${name}`)}:${value}}`)}]`;
      assert.equal(stringify(parse(json)), json);
    }),
    { seed: 21, numRuns: 1000 },
  );
});

Deno.test("nothing is written as null or {} that is neither", () => {
  const lost = [
    NaN,
    undefined,
    () => {},
    new Date(NaN),
    new Map(),
    Promise.resolve(),
    new Error(),
    new Float32Array(1),
  ];
  for (const each of lost) assert.throws(() => stringify({ id: 1n, list: [each] }), /list\[0\] is .* JSON can't hold/);
  const kept = {
    gone: undefined,
    at: new Date(0),
    own: new (class {
      n = 1;
    })(),
    constructor: null,
  };
  assert.equal(stringify(kept), '{"at":"1970-01-01T00:00:00.000Z","own":{"n":1},"constructor":null}');
});
