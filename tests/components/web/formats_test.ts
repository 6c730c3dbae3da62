import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import { parquetWriteBuffer } from "hyparquet-writer";
import { archive } from "../../support/archives.ts";
import { raw, workbook, XLSX } from "../../support/workbooks.ts";
import { reply, run, server } from "./support.ts";

const ROWS = ['{"id":"007","n":1}', '{"id":"12","n":2}'];
const BOOK = await workbook([["id", "n"], ["007", 1], ["12", 2]]);
const PARQUET = parquetWriteBuffer({ columnData: [{ name: "id", data: ["007", "12"] }, { name: "n", data: [1, 2] }] });

/** As a source, which streams, and as a transform, which reads the reply whole. */
async function* bothWays(options) {
  yield await run([{ kind: "source", type: "http", ...options }]);
  yield await run([{ kind: "transform", type: "http", ...options }], [{}]);
}

Deno.test("a reply in a binary format is known by its type, its URL, its first bytes or `format`", async () => {
  const sheets = await workbook({ A: [["x"], [1]], B: [["skip", "id", "n"], [0, "007", 1], [0, "12", 2]] });
  const cases = [
    [BOOK, `${XLSX}; charset=iso-8859-1`, "/export"],
    [BOOK, "application/octet-stream", "/a.xlsx"],
    [BOOK, "application/vnd.ms-excel", "/export"],
    [sheets, XLSX, "/export", { sheet: "B", range: "B:C" }],
    [PARQUET, "application/octet-stream", "/a.parquet"],
    [PARQUET, "text/plain; charset=iso-8859-1", "/export", { format: "parquet" }],
  ];
  for (const [body, type, path, options] of cases) {
    await using api = server(() => reply(body, 200, { "content-type": type }));
    for await (const { out, error } of bothWays({ url: api.url + path, ...options })) {
      assert.deepEqual([error, out], [undefined, ROWS], type + path);
    }
  }
});

Deno.test("a workbook that is cut short, or too large once unpacked, fails its call", async () => {
  const repeated = await workbook([["v"], ...Array(100).fill([raw('t="s"><v>0</v>')])], {
    strings: [`<t>${"x".repeat(30_000)}</t>`],
  });
  await using api = server(({ path }) =>
    reply(path === "/cut" ? BOOK.slice(0, -9) : repeated, 200, { "content-type": XLSX })
  );
  for await (const { error } of bothWays({ url: `${api.url}/cut` })) {
    assert.match(String(error), /gave a reply that can't be read: it is cut short/);
  }
  const { error } = await run([{ kind: "transform", type: "http", url: api.url, max_size: "100KiB" }], [{}]);
  assert.match(String(error), /comes to over 819200 bytes once it is unpacked/);
});

Deno.test("a zip archive gives the records of its files, whatever the reply calls it", async () => {
  const zip = archive({ "b.parquet": PARQUET, "a.csv": Buffer.from("id,n\né,0\n", "latin1"), "README": "hello" });
  for (const [body, type] of [[zip, "application/zip"], [zip, "text/csv"], [gzipSync(zip), "application/json"]]) {
    await using api = server(() => reply(body, 200, { "content-type": type }));
    for await (const { out, error } of bothWays({ url: api.url, encoding: "latin1" })) {
      assert.deepEqual([error, out], [undefined, ['{"id":"é","n":0}', ...ROWS]], type);
    }
  }
  await using api = server(() => reply(archive({ "a.csv": "a,b\n1,2\n3,4,5\n6,7\n" })));
  for await (const { error } of bothWays({ url: api.url })) assert.match(error.message, /\/a\.csv:3/);
});
