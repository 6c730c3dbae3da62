import assert from "node:assert/strict";
import { scratch, sohara } from "../support/cli.ts";
import { fileServer } from "../support/file_server.ts";
import { workbook } from "../support/workbooks.ts";

const CSV = "k,n\na,1\nb,2\n";

Deno.test("-o takes a template, unless something has that very name", async () => {
  using folder = scratch({ "in.csv": CSV, "${k}/old.csv": "" });
  for (const output of ["by/${k}.csv", "${k}/new.csv"]) await sohara(["convert", "in.csv", "-o", output], folder);
  assert.deepEqual(["by/a.csv", "by/b.csv", "${k}/new.csv"].map(folder.read), ["k,n\na,1\n", "k,n\nb,2\n", CSV]);
});

Deno.test("a scheme with one slash, and a sheet where there is none, are refused", async () => {
  using folder = scratch({ "in.csv": CSV, "more.csv": CSV });
  const stderrOf = async (...words) => (await sohara(["convert", "in.csv", ...words], folder)).stderr;
  assert.match(await stderrOf("-o", "s3:/lake/a.csv"), /write s3:\/\/ with two slashes/);
  await stderrOf("-o", "./s3:/lake/a.csv");
  assert.equal(folder.read("s3:/lake/a.csv"), CSV);
  assert.match(await stderrOf("-o", "x.csv", "--set", "stdout.sheet=${k}"), /`sheet` is for workbooks/);
  assert.match(await stderrOf("-o", "x.csv", "--set", "stdin.range=A1"), /"range" is for workbooks/);
  assert.match(await stderrOf("more.csv"), /in\.csv more\.csv -o out\.parquet/);
});

Deno.test("a pattern leaves out Excel's lock files", async () => {
  using folder = scratch({ "a.xlsx": await workbook([["n"], [1]]), "~$a.xlsx": "Ann" });
  assert.equal((await sohara(["convert", "*.xlsx", "--to", "jsonl"], folder)).stdout, '{"n":1}\n');
  assert.match((await sohara(["convert", "~$a.xlsx", "--to", "jsonl"], folder)).stderr, /is the lock file/);
});

Deno.test("a test fetches no URL, and shows none of its secrets", async () => {
  await using server = await fileServer({ "/a.csv": CSV });
  const url = `${server.url.replace("//", "//u:SECRET@")}/a.csv?sig=SECRET`;
  using folder = scratch({
    "flow.yaml": JSON.stringify({
      steps: [{ id: "j", join: { with: url, on: "k" } }],
      tests: [
        { input: url, expect: [] },
        { input: [{ k: "a" }], expect: [] },
        { input: { stdin: [{ k: "a" }], "j/with": [{ k: "a", n: 5 }] }, expect: [{ k: "a", n: 5 }] },
      ],
    }),
  });
  const { stdout, stderr } = await sohara(["test", "flow.yaml"], folder);
  assert.equal(stdout.match(/a test calls nothing/g).length, 2);
  assert.match(stdout, /give "j\/with" records[^]*1 passed, 2 failed/);
  assert.doesNotMatch(stdout + stderr, /SECRET/);
  assert.deepEqual(server.requests, []);
});
