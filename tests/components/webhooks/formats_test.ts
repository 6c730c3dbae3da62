import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import { parquetWriteBuffer } from "hyparquet-writer";
import { archive } from "../../support/archives.ts";
import { workbook, XLSX } from "../../support/workbooks.ts";
import { assertRefused, hooked } from "./support.ts";

const ROW = '{"id":"007","n":1}', TABLE = [["id", "n"], ["007", 1]];

Deno.test("a workbook gives a record for each row, whatever a client calls it", async () => {
  await using app = await hooked("sheet: B");
  const book = await workbook({ A: [["x"], [1]], B: TABLE });
  const types = [
    `${XLSX}; charset=latin1`,
    "application/octet-stream",
    "application/x-www-form-urlencoded",
    "application/zip",
  ];
  for (const type of types) assert.equal((await app.post(book, type)).status, 202, type);
  await app.wrote(...types.map(() => ROW));
});

Deno.test("`format` and the options of a reader apply to every body", async () => {
  await using parquet = await hooked("format: parquet");
  await parquet.post(parquetWriteBuffer({ columnData: [{ name: "id", data: ["007"] }, { name: "n", data: [1] }] }));
  assertRefused(await parquet.post("{}"), 400, /the body/);
  await parquet.wrote(ROW);
  await using csv = await hooked("format: csv, columns: [id, n], delimiter: ':'");
  await csv.post("007:1\n", "text/plain");
  await csv.wrote(ROW);
});

Deno.test("a workbook that is damaged, in doubt or too large once unpacked stores nothing", async () => {
  await using app = await hooked("max_body: 10KiB");
  assertRefused(await app.post((await workbook(TABLE)).slice(0, -9), XLSX), 400, /the body is cut short/);
  assertRefused(await app.post(await workbook({ A: TABLE, B: TABLE }), XLSX), 400, /several sheets: "A", "B"/);
  assertRefused(await app.post(await workbook(TABLE, { strings: [" ".repeat(2 ** 20)] }), XLSX), 413, /unpacked/);
  assert.equal(await app.stored(), 0);
});

Deno.test("a zip archive or a compressed file needs no header that says so", async () => {
  await using app = await hooked("max_body: 10KiB");
  const zip = archive({ "a.csv": "id,n\n007,1\n", "b.xlsx": await workbook(TABLE), "__MACOSX/._a.csv": "\0" });
  assertRefused(await app.post(zip.slice(0, -9), "application/zip"), 400, /cut short/);
  assertRefused(await app.post(archive({ "a.jsonl": `${ROW}\n{` }), "application/zip"), 400, /body\/a.jsonl:2/);
  assertRefused(await app.post(archive({ "a.csv": "1\n".repeat(2 ** 18) }), "application/zip"), 413, /unpacked/);
  assertRefused(await app.post(archive({ "a.jsonl": ROW, "b.dat": ROW }), "application/zip"), 400, /may be data too/);
  assertRefused(await app.post(gzipSync(" ".repeat(2 ** 14)), "application/gzip"), 413, /unpacked/);
  for (const type of ["application/zip", "application/x-www-form-urlencoded"]) await app.post(zip, type);
  await app.post(gzipSync(ROW), "application/gzip");
  await app.post(gzipSync("id,n\n007,1\n"), "text/csv");
  await app.wrote(...Array(6).fill(ROW));
});
