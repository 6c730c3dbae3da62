import assert from "node:assert/strict";
import fc from "fast-check";
import { parquetWriteBuffer } from "hyparquet-writer";
import { heap } from "../../src/bytes/arena.ts";
import { Batch } from "../../src/data/batch.ts";
import { countedLineage } from "../../src/data/lineage.ts";
import { compile } from "../../src/expr/compile.ts";
import { parquetReader } from "../../src/formats/parquet/reader.ts";
import { boundsOf } from "../../src/formats/parquet/statistics.ts";
import { DOUBLE, INT, TEXT, TIMESTAMP } from "../../src/formats/parquet/types.ts";
import { LocalFile } from "../../src/storage/local/random_access.ts";
import { Project } from "../checkpoint/support.ts";
import { recorder, scope } from "../expr/support.ts";

const TIMES = ["2026-03-04T00:00:00Z", "2026-03-04T00:00:00.500Z", "2026-03-04T10:00:00Z", "2026-03-05T00:00:00Z"];
const TEXTS = ["", "a", "b", "12", "9", "2026-03-04", "é", "\uffee", "😀"];

/** Runs the steps between two files, and gives the outcome. */
function run(project, from, to, ...steps) {
  const all = [`{ kind: source, type: file, path: ${from} }`, ...steps, `{ kind: sink, type: file, path: ${to} }`];
  project.write("flow.yaml", `steps: [${all}]`);
  return project.run();
}

Deno.test("a condition gives the same rows and errors with the bounds of a file as without", async () => {
  const values = {
    n: ["INT64", [-1n, 0n, 9n, 12n, 20260304n, 2n ** 53n, 2n ** 53n + 1n]],
    x: ["DOUBLE", [-0, 0, 0.1, 9, NaN, Infinity]],
    s: ["STRING", TEXTS],
    t: ["TIMESTAMP", TIMES.map((time) => new Date(time))],
  };
  const columnOf = ([name, [type, own]]) => {
    const data = fc.sample(fc.noBias(fc.option(fc.constantFrom(...own), { freq: 4 })), { seed: 1, numRuns: 80 });
    return { name, type, data };
  };
  const theirs = new Uint8Array(
    parquetWriteBuffer({ columnData: Object.entries(values).map(columnOf), rowGroupSize: 2 }),
  );
  using project = new Project("", { "in.parquet": theirs });
  const lineage = countedLineage("in", 0, 0), batches = [];
  const addBatchesOf = async (name) => {
    using file = new LocalFile(Deno.openSync(project.path(name)));
    for await (const part of (await parquetReader.open(file, name)).parts(0, () => heap)) {
      batches.push(parquetReader.decode(part, lineage, heap));
    }
  };
  await addBatchesOf("in.parquet");
  // Sohara's own statistics, of one or a few rows.
  assert.ifError((await run(project, "in.parquet", "'out/${n}.parquet'")).error);
  assert.ifError((await run(project, "in.parquet", "'out/t${t}s${len(s)}.parquet'")).error);
  for (const { name } of Deno.readDirSync(project.path("out"))) await addBatchesOf(`out/${name}`);

  const quoted = [...TEXTS, ...TIMES, "2026-03", "2026-03-04T11:00:00+01:00", "2026-03-04 10:00:00", "10:00", "5%"];
  const constant = fc.constantFrom(
    "null",
    "true",
    "0",
    "0.1",
    "9",
    "12.0",
    "20260304",
    "9007199254740993",
    ...quoted.map((text) => `"${text}"`),
  );
  const field = fc.constantFrom(...Object.keys(values)), operator = fc.constantFrom("==", "!=", "<", "<=", ">", ">=");
  const { condition } = fc.letrec((tie) => ({
    condition: fc.oneof(
      { maxDepth: 2 },
      fc.tuple(field, operator, constant, fc.boolean()).map(([a, op, b, swap]) =>
        swap ? `${b} ${op} ${a}` : `${a} ${op} ${b}`
      ),
      fc.tuple(field, fc.array(constant, { maxLength: 3 })).map(([a, list]) => `${a} in [${list}]`),
      fc.tuple(tie("condition"), fc.constantFrom("and", "or", "and not"), tie("condition")).map(([a, op, b]) =>
        `(${a}) ${op} (${b})`
      ),
    ),
  }));
  const plain = batches.map((batch) => Batch.of(batch.records(), lineage));
  for (const name in values) assert.ok(batches.some((batch) => batch.column(name).bounds?.range), name);
  const check = (source) => {
    const compiled = compile({ source }, scope);
    const outcomeOn = (batch) => {
      const report = recorder(), { matched, unmatched, unmatchedCount } = compiled.partition(batch, report);
      return [[...matched.rows], [...unmatched().rows], unmatchedCount, report.failures];
    };
    batches.forEach((batch, index) => assert.deepEqual(outcomeOn(batch), outcomeOn(plain[index])));
  };
  fc.assert(fc.property(fc.noBias(condition), check), { seed: 1, numRuns: 600 });
});

Deno.test("row groups that a filter drops are not decoded, and are counted as filtered", async () => {
  const columnData = [{ name: "n", type: "INT32", data: Array.from({ length: 400 }, (_, index) => index + 1) }];
  const file = new Uint8Array(parquetWriteBuffer({ columnData, rowGroupSize: 100 }));
  using project = new Project("", { "in.parquet": file.fill(0xff, 4, 40) });
  const steps = ["{ id: keep, type: filter, where: n > 398 }", "{ type: map, expr: { m: n + 1 } }"];
  const outcome = await run(project, "in.parquet", "out.csv", ...steps);
  assert.ifError(outcome.error);
  assert.equal(project.read("out.csv"), "n,m\n399,400\n400,401\n");
  const { processed, filtered } = outcome.steps.get("keep");
  assert.deepEqual([processed, filtered], [400, 398]);
  const { error } = await run(project, "in.parquet", "out.csv", "{ type: filter, where: n % 2 == 0 }");
  assert.match(error.message, /damaged: the column "n" in rows 1 to/);
});

Deno.test("a flow gives the same results and counts whether or not its input has statistics", async () => {
  const column = (name, type, value) => ({ name, type, data: Array.from({ length: 60 }, (_, row) => value(row)) });
  const columnData = [column("n", "INT32", (n) => n), column("s", "STRING", (n) => n % 9 ? `s${n % 4}` : null)];
  const late = "{ id: late, type: filter, where: n >= 45 }";
  const flows = [
    [late, "{ type: sort, by: [s, n] }"],
    [late, "{ type: aggregate, group_by: [s], reduce: { total: sum(n) } }"],
    [late, "{ type: dedup, keys: [s] }", "{ type: map, expr: { t: upper(s), u: s.x } }"],
    ["{ type: filter, where: n < 45, invert: true }", "{ type: limit, count: 3 }"],
    ["{ type: filter, where: n > 99 }"],
    ['{ type: map, when: "n in [3, 50]", expr: { m: n * 2 } }'],
    ["{ type: filter, where: s > 1 and n > 50, on_error: continue }"],
    [late, "{ kind: sink, type: file, path: out.parquet }"],
    [
      "{ type: filter, where: n >= 45, id: late, inputs: [file] }",
      "{ kind: sink, type: file, path: out.jsonl }",
      "{ type: filter, where: n < 5, inputs: [file] }",
    ],
  ];
  for (const steps of flows) {
    const outcomes = [];
    for (const statistics of [true, false]) {
      const file = new Uint8Array(parquetWriteBuffer({ columnData, rowGroupSize: 10, statistics }));
      using project = new Project("", { "in.parquet": file });
      const outcome = await run(project, "in.parquet, id: file", "out.csv", ...steps);
      assert.ifError(outcome.error);
      outcomes.push([
        project.outputs(),
        Array.from(outcome.steps.values(), (counts) => ({ ...counts, milliseconds: 0 })),
      ]);
    }
    assert.deepEqual(...outcomes);
  }
});

Deno.test("the pages of a row group whose values are not needed are not read", async () => {
  const columnData = [{ name: "n", type: "INT32", data: [1, 2, 3, 4] }];
  using project = new Project("", {
    "in.parquet": new Uint8Array(parquetWriteBuffer({ columnData, rowGroupSize: 2 })),
  });
  using file = new LocalFile(Deno.openSync(project.path("in.parquet")));
  const condition = compile({ source: "n > 2" }, scope);
  const needsValues = (part) => condition.verdict(parquetReader.decode(part, undefined, heap)) !== false;
  const parts = (await parquetReader.open(file, "in.parquet")).parts(0, () => heap, needsValues);
  const counts = await Array.fromAsync(parts, ({ rowCount, columns }) => [rowCount, columns[0].chunks.length]);
  assert.deepEqual(counts, [[2, 0], [2, 1]]);
});

Deno.test("statistics that are absent, cut within a character, NaN or malformed give no bounds", () => {
  const bytes = (array) => new Uint8Array(array.buffer),
    of = (type, min, max, nullCount) => boundsOf(type, { min, max, nullCount, rowCount: 5 });
  assert.deepEqual(of(TEXT, Uint8Array.of(97), Uint8Array.of(98)), {
    mayHaveNulls: true,
    range: { kind: "text", min: "a", max: "b" },
  });
  assert.deepEqual(of(INT, undefined, undefined, 5), { mayHaveNulls: true });
  assert.equal(of(INT, undefined, undefined, 4), undefined);
  assert.equal(of(TEXT, Uint8Array.of(97), Uint8Array.of(0xc3), 0), undefined);
  assert.equal(of(DOUBLE, bytes(Float64Array.of(1)), bytes(Float64Array.of(NaN)), 0), undefined);
  assert.equal(of(INT, bytes(Int32Array.of(1)), bytes(Int32Array.of(2)), 0), undefined);
  assert.equal(of(TIMESTAMP, bytes(BigInt64Array.of(0n)), bytes(BigInt64Array.of(2n ** 63n - 1n)), 0), undefined);
});
