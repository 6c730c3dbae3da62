import assert from "node:assert/strict";
import { parquetWriteBuffer } from "hyparquet-writer";
import { assertResumes, numbers, Project } from "../../checkpoint/support.ts";
import { archive } from "../../support/archives.ts";
import { scratch, shell, sohara } from "../../support/cli.ts";
import { hasDuckdb } from "../../support/duckdb.ts";
import { fileServer } from "../../support/file_server.ts";
import { workbook } from "../../support/workbooks.ts";

const parquet = (...data) => new Uint8Array(parquetWriteBuffer({ columnData: [{ name: "n", data }] }));
const under = (...folders) => Object.fromEntries(folders.map((folder, n) => [`in/${folder}/x.csv`, `n\n${n}\n`]));
const flowOf = (path, source, ...steps) =>
  `steps: [${[`{ kind: source, file: "${path}", ${source} }`, ...steps, "{ kind: sink, file: out.jsonl }"]}]`;
const recordsIn = (text) => text.split("\n").filter(Boolean).map((line) => JSON.parse(line));

async function read(files, { path = "in/**", source = "", where, steps = [] } = {}) {
  const filters = where ? [`{ filter: ${JSON.stringify(where)} }`] : [];
  using project = new Project(flowOf(path, source, ...filters, ...steps), files);
  return (await project.run()).error?.message ?? recordsIn(project.read("out.jsonl"));
}

const valuesOf = async (name, ...reading) => (await read(...reading)).map((record) => record[name]);

Deno.test("folders give columns to files of every format, also in an archive or on a server", async () => {
  const files = {
    "in/k=1/a.csv": "n\n1\n",
    "in/k=2/a.jsonl": '{"n":2}\n',
    "in/k=3/a.parquet": parquet(3),
    "in/k=4/a.xlsx": await workbook([["n"], [4]]),
    "in/k=5/a.zip": archive({ "a.csv": "n\n5\n" }),
    "in/z.zip": archive({ "k=6/a.csv": "n\n6\n" }),
  };
  assert.deepEqual(await read(files), [1, 2, 3, 4, 5, 6].map((n) => ({ n, k: n })));
  assert.deepEqual(await read(files, { source: "folder_columns: false" }), [1, 2, 3, 4, 5, 6].map((n) => ({ n })));
  await using server = await fileServer({ "/k%3Da%2520b/x.csv": "n\n1\n" });
  assert.deepEqual(await read({}, { path: `${server.url}/k%3Da%2520b/x.csv?sig=a/b=c/d` }), [{ n: 1, k: "a b" }]);
});

Deno.test("their values are decoded, and typed as a column of CSV is", async () => {
  const cases = [
    [["k=00501", "k=10001"], ["00501", "10001"]],
    [["k=-1.5", "k=2", "k=__HIVE_DEFAULT_PARTITION__"], [-1.5, 2, null]],
    [["k=false", "k=true"], [false, true]],
    [["k=2024-01-02 03%3A04%3A05"], ["2024-01-02 03:04:05"]],
    [["k=%", "k=", "k=_", "k=a%2Fb+%22%C3%A9%0A"], ["%", "", null, 'a/b+"é\n']],
    [["k=1", "k=2"], ["1", "2"], "types: { k: string }"],
    [["k=01", "k=02"], [1, 2], "types: { k: int }"],
    [["k=01"], [1], "schema: [{ name: k, type: int }]"],
    [["k=1", "k=2"], ["1", "2"], "infer: false"],
    [["k=1", "k=none"], [1, null], "nulls: [none]"],
    [["k=1", "k=2", "other"], [1, 2, null]],
    [["k=1/k=2"], [2]],
  ];
  for (const [folders, values, source] of cases) {
    assert.deepEqual(await valuesOf("k", under(...folders), { source }), values, `${folders}`);
  }
});

Deno.test("a name that only has `=` in it is no column, and nor is a folder that the flow lies in", async () => {
  for (const folders of [["Plan = final"], ["a=b=c"], ["=x"], ["1+1=2"], ["YWJjZGU="], ["jan", "rev=2"]]) {
    assert.deepEqual(await read(under(...folders)), folders.map((_, n) => ({ n })), `${folders}`);
  }
  assert.deepEqual(await read({ "in/k=1.csv": "n\n1\n" }), [{ n: 1 }]);
  using folder = scratch({ "job=7/flow.yaml": flowOf("k=1/x.csv", ""), "job=7/k=1/x.csv": "n\n1\n" });
  await sohara(["run", "job=7/flow.yaml"], folder);
  assert.equal(folder.read("job=7/out.jsonl"), '{"n":1,"k":1}\n');
});

Deno.test("a record that has the field keeps its own value, and a filter goes by that", async () => {
  const mixed = { "in/k=1/a.csv": "K,n\n9,1\n", "in/k=2/b.csv": "n\n2\n", "in/k=3/c.jsonl": '{"k":8}\n{"n":3}\n' };
  assert.deepEqual(await read(mixed), [{ K: 9, n: 1 }, { n: 2, K: 2 }, { k: 8 }, { n: 3, k: 3 }]);
  const times = {
    "in/at=2024-01-01/x.csv": "at\n2024-01-01T10:00\n",
    "in/at=2024-01-02/x.csv": "at\n2024-01-02T10:00\n",
  };
  assert.deepEqual(await valuesOf("at", times, { where: "at > '2024-01-02T09:00'" }), ["2024-01-02T10:00"]);
});

Deno.test("what a templated path wrote is read back as it was, and skipped by its folders", async () => {
  const keys = ["DE", "FR", "a b", "a/b", "50%25", "_", "", null, "NULL", "a=b"];
  const written = keys.map((k, n) => ({ k, n }));
  using project = new Project('steps: [{ kind: source, file: all.jsonl }, { kind: sink, file: "in/k=${k}/x.jsonl" }]');
  project.write("all.jsonl", written.map((record) => JSON.stringify(record)).join("\n"));
  assert.ifError((await project.run()).error);
  const back = async (where) => {
    project.write("flow.yaml", flowOf("in/**", "", `{ filter: ${JSON.stringify(where)} }`, "{ sort: n }"));
    assert.ifError((await project.run()).error);
    return recordsIn(project.read("out.jsonl"));
  };
  assert.deepEqual(await back("true"), written);
  for (const record of written) assert.deepEqual(await back(`k == ${JSON.stringify(record.k)}`), [record]);
  project.write("in/k=FR/x.jsonl", "\0");
  assert.deepEqual(await back("k == 'DE'"), [written[0]]);
});

Deno.test("a filter leaves files unopened, and gives what it gives on all of them", async () => {
  const places = [2023, 2024, "__HIVE_DEFAULT_PARTITION__"].flatMap((y) => ["02", "11"].map((m) => `y=${y}/m=${m}`));
  const files = under(...places.map((place, n) => `${place}/day=2024-01-0${n + 1}/ok=${n % 2 === 0}/c=${"ab"[n % 2]}`));
  const conditions = [
    ["y == 2024", [2, 3]],
    ["y == '2024'", [2, 3]],
    ["y != 2024", [0, 1, 4, 5]],
    ["y == null", [4, 5]],
    ["not (y < 2024)", [2, 3, 4, 5]],
    ["m >= 3 and 2023 < y", [3]],
    ["m in ['02']", [0, 2, 4]],
    ["n >= 0 and day > '2024-01-04'", [4, 5]],
    ["ok == false or y == 2023", [0, 1, 3, 5]],
    ["c > 'a'", [1, 3, 5]],
  ];
  for (const [where, kept] of conditions) {
    const others = Object.keys(files).filter((_, n) => !kept.includes(n)).map((name) => [name, "\0"]);
    assert.deepEqual(await valuesOf("n", { ...files, ...Object.fromEntries(others) }, { where }), kept, where);
    // What comes out of a sort has no bounds, so each record is judged by itself.
    assert.deepEqual(await valuesOf("n", files, { steps: ["{ sort: n }", `{ filter: "${where}" }`] }), kept, where);
  }
  assert.deepEqual(await valuesOf("n", files, { where: "y == 2023 or n == 5" }), [0, 1, 5]);
  assert.deepEqual(await read(files, { where: "y == 1" }), []);
  assert.match(await read(files, { where: "y == 1 and nn > 0" }), /no column "nn"/);
});

Deno.test("a run resumes among skipped files", async () => {
  const files = {
    "in/k=1/x.csv": numbers(9),
    "in/k=2/x.csv": "\0",
    "in/k=3/x.parquet": parquet(10, 11, 12, 13, 14, 15, 16),
  };
  const steps = '[{ kind: source, file: "in/*/*" }, { filter: k != 2 }, { type: trap }, { kind: sink, file: out.csv }]';
  await assertResumes(steps, files);
});

Deno.test("other threads add the same columns", async () => {
  const large = `n,pad\n${`1,${"x".repeat(97)}\n`.repeat(60_000)}`;
  using project = new Project(
    flowOf("in/*/*", "", "{ aggregate: { group_by: k, reduce: { n: sum(n) } } }"),
    { "in/k=007/x.csv": large, "in/k=1/x.parquet": parquet(5), "in/k=2/x.csv": large },
  );
  assert.ifError((await project.run({ threads: 2 })).error);
  assert.deepEqual(recordsIn(project.read("out.jsonl")), [{ k: "007", n: 60_000 }, { k: "1", n: 5 }, {
    k: "2",
    n: 60_000,
  }]);
});

Deno.test({ name: "what DuckDB has partitioned is read as DuckDB reads it", ignore: !hasDuckdb }, async () => {
  const table = `select n, 2022 + n % 2 as year, date '2024-01-01' + (n % 3)::int as day,
    ['00501', '10001'][1 + n % 2] as zip, ['a/b c+%', 'é=', null, '', 'x'][1 + n % 5] as label from range(30) t(n)`;
  for (const format of ["csv", "parquet"]) {
    const script = `copy (${table}) to 'in' (format ${format}, partition_by (day, label, year, zip));
      copy (from 'in/**/*.${format}' where year > 2022 order by n) to 'theirs.jsonl'`;
    using project = new Project(flowOf("in/**", "", "{ filter: year > 2022 }", "{ sort: n }"), { "q.sql": script });
    assert.equal((await shell("duckdb < q.sql", { cwd: project.folder })).stderr, "");
    assert.ifError((await project.run()).error);
    assert.equal(project.read("out.jsonl"), project.read("theirs.jsonl"));
  }
});

Deno.test("a value that only its folder keeps comes back, and other names stay plain", async () => {
  const keys = ["a/b", "x=y", "a\\b", "50%", "50%25", "5% a/b", "NULL", "_", "../..", "New York", "é:1", null];
  const sink = '{ kind: sink, file: "in/k=${k}/${dir}/n=${dir}.csv", columns: [n] }';
  using project = new Project(`steps: [{ kind: source, file: all.jsonl }, ${sink}]`);
  project.write("all.jsonl", keys.map((k, n) => JSON.stringify({ k, n, dir: "%41" })).join("\n"));
  assert.ifError((await project.run()).error);
  for (const name of ["50%", "New York", "é:1", "a%2Fb", "_"]) assert.ok(project.read(`in/k=${name}/%41/n=%41.csv`));
  project.write("flow.yaml", flowOf("in/**", "", "{ sort: n }"));
  assert.ifError((await project.run()).error);
  assert.deepEqual(recordsIn(project.read("out.jsonl")), keys.map((k, n) => ({ n, k })));
});
