import assert from "node:assert/strict";
import fc from "fast-check";
import { Batch } from "../../src/data/batch.ts";
import { ByteWriter } from "../../src/bytes/bytes.ts";
import { needleOf, ValueColumn } from "../../src/data/column.ts";
import { toJson } from "../../src/data/json_write.ts";
import { decode, encode } from "../support/formats.ts";

const runs = { seed: 20270102, numRuns: Number(Deno.env.get("SOHARA_PROPERTY_RUNS") ?? 600) };
const cutting = fc.record({ cuts: fc.array(fc.nat(), { maxLength: 8 }), alone: fc.boolean() });
const space = fc.constantFrom("", "", "", "", " ", "\t");
const name = fc.constantFrom(
  '"a"',
  '"b"',
  '"a long name"',
  '"fifteen letters"',
  '"fifteen letters+"',
  '"\\"\\n"',
  '"2"',
  '"é"',
  '"__proto__"',
  '"\\u0061"',
  '""',
);
const text = fc.string({
  unit: fc.constantFrom("a", "bcdef", "\\n", '\\"', "\\\\", "\\u00e9", "\\ud83d", "\\uDE00", "中", "😀", "}", ",", " "),
  maxLength: 5,
})
  .map((inner) => `"${inner}"`);
const scalar = fc.oneof(
  text,
  fc.constantFrom("0", "-0", "17", "1.10", "-2.5e-3", "1E9", "8202522731445525542", "true", "false", "null"),
);
const { object, value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    scalar,
    scalar,
    tie("object"),
    fc.array(tie("value"), { maxLength: 3 }).map((items) => `[${items}]`),
  ),
  object: fc.array(fc.tuple(space, name, space, tie("value")), { maxLength: 3 })
    .map((members) => `{${members.map(([before, name, after, value]) => `${before}${name}:${after}${value}`)}}`),
}));
const damage = (json) =>
  fc.tuple(fc.nat(), fc.constantFrom('"', ",", "}", "{", "0", ".", "e", "\\", "\x01", "-", "x", "", "", "\n"))
    .map(([at, insert]) => [...json].toSpliced(at % (json.length + 1), insert ? 0 : 1, insert).join(""));
// A line is often a damaged copy of one that came often enough to have its pattern compiled.
const lines = fc.array(
  fc.oneof(object, object, value).chain((json) =>
    fc.array(fc.oneof(fc.constant(json), damage(json)), { maxLength: 2 }).map((
      copies,
    ) => [...Array(copies.length === 2 ? 17 : 1).fill(json), ...copies])
  ),
  { maxLength: 5 },
).map((groups) => groups.flat());

const parsed = (records) => records.map((record) => JSON.parse(toJson(record)));

function parses(json) {
  try {
    JSON.parse(json);
    return true;
  } catch {
    return false;
  }
}

Deno.test("each line is accepted or rejected as by JSON.parse, however the input is cut", () => {
  fc.assert(
    fc.property(lines, fc.constantFrom("\n", "\r\n"), cutting, (given, newline, how) => {
      // A first line that goes on in the next would make the input a document.
      const input = ["0", ...given].join(newline);
      const numbered = input.split("\n").map((json, i) => ({ json, line: i + 1 })).filter(({ json }) => json.trim());
      const good = numbered.filter(({ json }) => parses(json));
      const read = decode("jsonl", input, how);
      assert.deepEqual(parsed(read.records), good.map(({ json }) => JSON.parse(json)));
      assert.deepEqual(read.lines, good.map(({ line }) => line));
      assert.deepEqual(
        read.errors.map((error) => Number(error.split(":")[1])),
        numbered.filter(({ json }) => !parses(json)).map(({ line }) => line),
      );
    }),
    runs,
  );
});

Deno.test("an array is accepted or rejected as by JSON.parse, however it is cut", () => {
  fc.assert(
    fc.property(lines, fc.constantFrom(",", ",\n  "), cutting, (items, separator, how) => {
      const input = `[${items.join(separator)}]`, read = decode("json", input, how);
      if (parses(input)) assert.deepEqual([parsed(read.records), read.errors], [JSON.parse(input), []]);
      else assert.equal(read.errors.length, 1);
    }),
    runs,
  );
});

// Enough records of one make for each level to be learned, with members left out at random, and then some that differ.
const { make } = fc.letrec((tie) => ({
  make: fc.oneof(
    { maxDepth: 3, depthSize: "large" },
    fc.array(scalar, { minLength: 1, maxLength: 2 }).map((values) => (random) => values[random(values.length)]),
    fc.tuple(tie("make"), space).map(([item, gap]) => (random) => {
      return `[${gap}${Array.from({ length: random(4) }, () => item(random)).join(`,${gap}`)}]`;
    }),
    fc.tuple(fc.array(fc.tuple(name, tie("make")), { maxLength: 4 }), space, fc.constantFrom(0, 0, 0, 13))
      .map(([members, gap, padding]) => (random) => {
        const present = members.filter(() => random(8) > 0).map(([name, value]) => `${name}:${gap}${value(random)}`);
        const more = Array.from({ length: padding }, (_, i) => `"p${i}":${i}`);
        return `{${[...more, ...present].join(`,${gap}`)}${gap}}`;
      }),
  ),
}));
const learnedLines = fc.tuple(make, fc.integer()).chain(([make, seed]) => {
  const random = (count) => ((seed = Math.imul(seed, 1103515245) + 12345) >>> 16) % count;
  const given = Array.from({ length: 160 }, () => `{"a":${make(random)}}`);
  const odd = fc.oneof(fc.constantFrom(...given).chain(damage), value.map((json) => `{"a":${json}}`));
  return fc.array(odd, { minLength: 20, maxLength: 20 }).map((
    odd,
  ) => [...given, ...odd.flatMap((json, i) => [json, given[i]])]);
});

/** Checks a column, and the columns of all that lies within its values. */
function assertParts(batch, column, values) {
  assert.deepEqual(Array.from(batch.rows, (row) => toJson(column.value(row))), values.map(toJson));
  const out = new ByteWriter(), last = batch.rows.length - 1;
  column.writeJson(batch.rows[last], out, false);
  assert.doesNotMatch(new TextDecoder().decode(out.written()).replace(/"(\\.|[^"\\])*"/g, ""), /\s/);
  const model = new ValueColumn(values), parts = (of) => values.map((_, row) => of.value(row));
  for (const key of new Set(values.flatMap((value) => value instanceof Map ? [...value.keys()] : []))) {
    if (!/^p1?[1-9]$/.test(key)) assertParts(batch, column.child(key), parts(model.child(key)));
  }
  if (!values.some((value) => Array.isArray(value) || (value instanceof Map && value.has("2")))) return;
  for (const position of [0, 2, -1]) assertParts(batch, column.item(position), parts(model.item(position)));
}

Deno.test("nested values that have been learned are checked as by JSON.parse, and their parts are found", () => {
  fc.assert(
    fc.property(learnedLines, cutting, (given, how) => {
      const input = given.join("\n"), all = input.split("\n").filter((json) => json.trim()), good = all.filter(parses);
      const { batches, records, errors } = decode("jsonl", input, how);
      assert.deepEqual([parsed(records), errors.length], [
        good.map((json) => JSON.parse(json)),
        all.length - good.length,
      ]);
      for (const batch of batches.filter(({ size }) => size > 0)) {
        assertParts(batch, batch.column("a"), batch.records().map((record) => record?.get?.("a") ?? null));
      }
    }),
    { ...runs, numRuns: runs.numRuns / 4 },
  );
});

Deno.test("JSON that stays bytes acts as its values would", async () => {
  const written = (column, method, row) => {
    const out = new ByteWriter();
    column[method](row, out, false);
    return out.written();
  };
  await fc.assert(
    fc.asyncProperty(fc.array(object, { minLength: 1, maxLength: 5 }), async (given) => {
      const { batches: [batch], records } = decode("jsonl", Array(33).fill(given).flat().join("\n"));
      const plain = Batch.of(records, batch.lineage);
      for (const pick of [(of) => of.column("a"), (of) => of.column("a").child("b"), (of) => of.whole().child("é")]) {
        for (const row of batch.rows.slice(-given.length)) {
          const column = pick(batch),
            model = new ValueColumn(Array.from(batch.rows, (each) => pick(plain).value(each)));
          for (const method of ["value", "number", "isNull"]) assert.deepEqual(column[method](row), model[method](row));
          for (const text of ["a", "", "\n", "bcdefa"]) {
            assert.equal(column.isText(row, needleOf(text)), model.value(row) === text);
          }
          assert.deepEqual(written(column, "writeKey", row), written(model, "writeKey", row));
          if (typeof model.value(row) === "string") {
            assert.deepEqual(written(column, "writeText", row), written(model, "writeText", row));
          }
        }
      }
      const scalars = (of) => of.project(new Map(["a", "b"].map((name) => [name, of.column(name)])));
      const cells = async (of) =>
        decode("csv", await encode("csv", [scalars(of)]), { infer: false, delimiter: ",", skip_rows: 0 }).records;
      if (!given.join().match(/[[{].*[[{]/)) assert.deepEqual(await cells(batch), await cells(plain));
      for (const edit of [(of) => of, (of) => of.renamed("a", "b").with("z", of.column("2"))]) {
        assert.deepEqual(
          decode("jsonl", await encode("jsonl", [edit(batch)])).records.map(toJson),
          edit(plain).records().map(toJson),
        );
      }
    }),
    runs,
  );
});
