import assert from "node:assert/strict";
import fc from "fast-check";
import { runGraph } from "./support/graph.ts";
import { RandomGraph } from "./support/random_graph.ts";

const FIELDS = ["id", "a", "b", "t"];
const table = (delimiter) => (records) =>
  [FIELDS, ...records.map((record) => FIELDS.map((name) => record[name]))].map((row) => `${row.join(delimiter)}\n`)
    .join("");
const FORMATS = {
  csv: table(","),
  tsv: table("\t"),
  json: (records) => JSON.stringify(records, null, 1),
  jsonl: (records) => records.map((record) => `${JSON.stringify(record)}\n`).join(""),
};

const line = (record) => JSON.stringify(record, Object.keys(record).sort());

/** Each part of the input is a file, and so a batch or more, of its own. */
async function check(choices, parts, format, threads) {
  const { steps, edges, expected } = new RandomGraph(parts.flat(), choices);
  const files = Object.fromEntries(parts.map((part, index) => [`in${index}.${format}`, FORMATS[format](part)]));
  const source = { id: "in", kind: "source", type: "file", path: Object.keys(files) };
  const flow = {
    steps: [source, ...steps.map((step) => expected.has(step.id) ? { ...step, path: `${step.id}.jsonl` } : step)],
    edges,
  };
  try {
    const { written } = await runGraph(flow, {
      files,
      threads,
      read: Array.from(expected.keys(), (id) => `${id}.jsonl`),
    });
    for (const [id, { records, isOrdered }] of expected) {
      const actual = written[`${id}.jsonl`].split("\n").slice(0, -1).map((text) => line(JSON.parse(text)));
      const wanted = records.map(line);
      if (!isOrdered) { for (const lines of [actual, wanted]) lines.sort(); }
      const at = wanted.findIndex((text, index) => text !== actual[index]);
      assert.deepEqual([id, actual.length, actual[at]], [id, wanted.length, wanted[at]]);
    }
  } catch (cause) {
    throw new Error(`${cause.message}\nin ${JSON.stringify(flow)}`, { cause });
  }
}

const choices = (maxLength) => fc.array(fc.noBias(fc.nat(9999)), { minLength: 3, maxLength, size: "max" });
const format = fc.constantFrom(...Object.keys(FORMATS));

Deno.test("random graphs give what a record-by-record model gives, in every format and batching", async () => {
  const cells = fc.record({ a: fc.nat(5), b: fc.nat(5), t: fc.constantFrom("t0", "t1", "t2", "é", "a b") });
  const parts = fc.array(fc.array(cells, { maxLength: 8 }), { minLength: 1, maxLength: 4 }).map((parts) => {
    let id = 0;
    return parts.map((part) => part.map((cell) => ({ id: id++, ...cell })));
  });
  await fc.assert(
    fc.asyncProperty(choices(50), parts, format, (choices, parts, format) => check(choices, parts, format, 1)),
    { seed: Number(Deno.env.get("SEED") ?? 4), numRuns: Number(Deno.env.get("RUNS") ?? 200) },
  );
});

Deno.test("random graphs give the same on input large enough for several threads", async () => {
  const texts = Array.from({ length: 7 }, (_, n) => n < 3 ? `t${n}` : `t${n}`.padEnd(1200, "x"));
  const records = Array.from({ length: 30_000 }, (_, id) => ({ id, a: id * 7 % 6, b: id % 5, t: texts[id * 3 % 7] }));
  await fc.assert(
    fc.asyncProperty(
      choices(14),
      format,
      fc.constantFrom(2, 3),
      (choices, format, threads) => check(choices, [records], format, threads),
    ),
    { seed: Number(Deno.env.get("SEED") ?? 5), numRuns: Number(Deno.env.get("LARGE_RUNS") ?? 4), endOnFailure: true },
  );
});
