// Holds the reader and the writer to openpyxl and to LibreOffice.
import assert from "node:assert/strict";
import { scratch } from "../../support/cli.ts";
import { recordsOf, write } from "./support.ts";

function execute(program, args, cwd) {
  const { success, stdout, stderr } = new Deno.Command(program, { args, cwd }).outputSync();
  if (!success) throw new Error(new TextDecoder().decode(stderr));
  return new TextDecoder().decode(stdout);
}

function works(program, ...args) {
  try {
    return execute(program, args) !== undefined;
  } catch {
    return false;
  }
}

/** Debian's packages are for its own Python, which may not be the first on the PATH. */
const PYTHON = [Deno.env.get("PYTHON") ?? "python3", "/usr/bin/python3"].find((each) =>
  works(each, "-c", "import openpyxl")
);

function test(name, missing, fn) {
  Deno.test({ name: missing ? `${name} (skipped: ${missing} is not installed)` : name, ignore: !!missing, fn });
}

const NO_OPENPYXL = !PYTHON && Deno.env.get("CI") !== "true" && "openpyxl";
// It is too large to install for each run of CI.
const NO_LIBREOFFICE = !works("which", "soffice") && "LibreOffice";

const CSV = `id,zip,price,day,at,clock,ok,note
8202522731445525542,00501,1.10,2026-03-04,2026-03-04T10:00:00.250Z,09:05:00,true,=1+2
123,12345,123456789012,1900-03-01,2026-03-04T00:00:00,23:59:59,false," a ""b"" <&>
世界 😀"
`;

const RECORDS = [
  ["8202522731445525542", "00501", 1.1, "2026-03-04", "2026-03-04T10:00:00.250Z", "09:05:00", true, "=1+2"],
  ["123", "12345", 123456789012, "1900-03-01", "2026-03-04T00:00:00", "23:59:59", false, ' a "b" <&>\n世界 😀'],
];

test("openpyxl reads typed cells under a bold, frozen header", NO_OPENPYXL, async () => {
  const schema = [{ name: "day", type: "string" }];
  using folder = scratch({
    "a.xlsx": await write(CSV, { name: "in.csv", sheet: "R&D" }),
    "b.xlsx": await write(CSV, { name: "in.csv", schema }),
  });
  const script = `import json, openpyxl
s = openpyxl.load_workbook("a.xlsx")["R&D"]
print(json.dumps([
  [[c.data_type for c in row] for row in s], list(s.values)[1:], [c.font.b for c in s["A"]], s.freeze_panes,
  [s.column_dimensions[c].width for c in "AB"], openpyxl.load_workbook("b.xlsx", read_only=True).active["D2"].value,
], default=str))`;
  const [types, values, bold, frozen, widths, declared] = JSON.parse(execute(PYTHON, ["-c", script], folder.cwd));
  assert.deepEqual(types.map((row) => row.join("")), ["ssssssss", "ssndddbs", "ssndddbs"]);
  assert.deepEqual(values, [
    RECORDS[0].toSpliced(3, 2, "2026-03-04 00:00:00", "2026-03-04 10:00:00.250000"),
    RECORDS[1].toSpliced(3, 2, "1900-03-01 00:00:00", "2026-03-04 00:00:00"),
  ]);
  assert.deepEqual([bold, frozen, widths, declared], [[true, false, false], "A2", [21.5, 10.5], "2026-03-04"]);
});

test("what openpyxl writes is read, in both epochs", NO_OPENPYXL, async () => {
  using folder = scratch();
  const script = `import datetime as d, openpyxl
for year, epoch in [(1900, d.datetime(1899, 12, 30)), (1904, d.datetime(1904, 1, 1))]:
  book = openpyxl.Workbook(); book.epoch = epoch; s = book.active
  s.append(["Orders in March"]); s.merge_cells("A1:F1"); s.append([])
  s.append(["id", "zip", "day", "at", "took", "amount"])
  s.append(["007 😀", 501, d.date(2026, 3, 4), d.datetime(2026, 3, 4, 10, 0, 1), d.timedelta(hours=30), 19.9])
  s.append(["12", 12345, d.date(1999, 12, 31), d.time(9, 5), None, 100])
  s.append(["Total", None, None, None, None, "=SUM(F4:F5)"])
  s["B4"].number_format = s["B5"].number_format = "00000"
  book.save(f"{year}.xlsx")`;
  execute(PYTHON, ["-c", script], folder.cwd);
  for (const year of [1900, 1904]) {
    assert.deepEqual(await recordsOf(Deno.readFileSync(folder.path(`${year}.xlsx`))), [
      { id: "007 😀", zip: "00501", day: "2026-03-04", at: "2026-03-04T10:00:01", took: "30:00:00", amount: 19.9 },
      { id: "12", zip: "12345", day: "1999-12-31", at: "09:05:00", took: "", amount: 100 },
    ]);
  }
});

test("LibreOffice shows the cells as they were, and what it saves is read", NO_LIBREOFFICE, async () => {
  using folder = scratch({ "a.xlsx": await write(CSV, { name: "in.csv" }) });
  const profile = `-env:UserInstallation=file://${folder.cwd}/profile`;
  // The options ask for commas, double quotes and UTF-8.
  for (const to of ["csv:Text - txt - csv (StarCalc):44,34,76", "xlsx"]) {
    execute("soffice", [profile, "--headless", "--convert-to", to, "--outdir", "saved", "a.xlsx"], folder.cwd);
  }
  const shown = CSV.replace(/(?<=\d)T/g, " ").replace("0Z", "0 UTC").replace(
    /true|false/g,
    (each) => each.toUpperCase(),
  );
  assert.equal(folder.read("saved/a.csv"), shown);
  assert.deepEqual((await recordsOf(Deno.readFileSync(folder.path("saved/a.xlsx")))).map(Object.values), RECORDS);
});
