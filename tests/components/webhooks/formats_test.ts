import assert from "node:assert/strict";
import { parquetWriteBuffer } from "hyparquet-writer";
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
