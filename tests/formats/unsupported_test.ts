import assert from "node:assert/strict";
import { refuseInput, refuseOutputName } from "../../src/formats/unsupported.ts";
import { FORMATS } from "../../src/formats/mod.ts";
import { scratch, sohara } from "../support/cli.ts";

const bytesOf = (text) => Uint8Array.from(text, (character) => character.charCodeAt(0));

Deno.test("an output whose name promises another format is refused, and nothing is written", async () => {
  const names = { "r.XLS": /Excel/, "r.xml.gz": /XML/, "r.db": /SQLite/, "r.csv.bz2": /bzip2/, "r.tar.gz": /tar/ };
  for (const [name, cause] of Object.entries(names)) assert.throws(() => refuseOutputName(name, {}), cause);
  assert.throws(() => refuseOutputName("r.csv.xz", { format: "csv" }), /xz/);
  for (const name of ["out", "out.dat", "a.xml/b", "r.xml.csv", "-"]) refuseOutputName(name, {});
  refuseOutputName("r.xml", { format: "text" });

  using folder = scratch({ "copy.yaml": "steps: [{ type: filter, where: true }]" });
  const { code, stderr } = await sohara(["run", "copy.yaml", "-o", "r.xls"], { ...folder, stdin: "a\n1\n" });
  assert.match(stderr, /Excel workbook/);
  assert.deepEqual([code, [...Deno.readDirSync(folder.cwd)].length], [2, 1]);
});

Deno.test("input in another format is refused by that format's name", () => {
  const inputs = [
    ["name: a\ntags:\n  - b\n", /YAML/],
    ["<!DOCTYPE html>\n<p>Sign in", /is HTML/],
    [`${"a.csv".padEnd(257, "\0")}ustar  \0`, /tar archive/],
    ["BZh51AY&SY", /bzip2/],
    ["Obj\x01\x04", /Avro/],
    ["\x7fELF\x02\x01\x01\0", /not text/],
    ["- id: 1\n  name: a\n", /YAML/],
    ["| a | b |\n|---|---|\n", /Markdown/],
    ["2026-03-04 10:00:00,123 ERROR no\n  at main\n2026-03-04 10:00:01,000 INFO up\n", /is a log/],
  ];
  for (const [text, cause] of inputs) assert.throws(() => refuseInput("stdin", bytesOf(text), undefined), cause, text);
  assert.throws(() => refuseInput("a.csv", bytesOf("Mar  4 10:00:00 web sshd[1]: up\n"), "csv"), /format: syslog/);
  assert.throws(() => refuseInput("a.csv", bytesOf("<rows>\n  <row>1</row>"), "csv"), /is XML; set `format: xml`/);
  assert.throws(() => refuseInput("a.md", bytesOf("# Notes\n"), undefined), /Markdown/);
  assert.throws(() => refuseInput("a.tgz", bytesOf("\x1f\x8b\x08\0"), undefined), /tar archive/);
  assert.throws(() => refuseInput("a.yaml", bytesOf("a: 1\n"), undefined), /YAML/);
  assert.throws(() => refuseInput("a.csv", bytesOf("<html><p>"), "csv"), /HTML/);
});

Deno.test("tables that only resemble another format are read", () => {
  const tables = [
    "<TICKER>,<DATE>\nA,1\n",
    "<DATE>\t<OPEN>\n1\t2\n",
    "id,html\n1,<b>x</b>\n",
    "<b>x</b>,1\n",
    "Account: 12\nPeriod: May\n\nid,n\n1,2\n",
    "2026-03-04 10:00:00 Export\nid,n\n1,2\n",
    "2026-03-04 10:00:00 +0100,5\n",
    "2026-03-04 10:00:00\t5\n",
  ];
  for (const text of tables) refuseInput("export.xls", bytesOf(text), undefined);
  refuseInput("a.xml", bytesOf("<rows>\n<row/>"), "text");
});

Deno.test("a URL in place of a path is refused by its scheme", async () => {
  using folder = scratch({
    "copy.yaml": "steps: [{ type: filter, where: true }]",
    "up.yaml": 'steps: [{ kind: sink, type: file, path: "gs://b/${a}.csv" }]',
    "join.yaml": "steps: [{ type: join, with: gs://b/x.csv, on: a }]",
  });
  for (const args of [["up.yaml"], ["join.yaml"], ["copy.yaml", "gs://b/x.csv"], ["copy.yaml", "-o", "gs://b/x.csv"]]) {
    const { code, stderr } = await sohara(["run", ...args], { ...folder, stdin: "a\n1\n" });
    assert.deepEqual([code, /gs:\/\/ is not supported/.test(stderr)], [2, true], stderr);
  }
});

Deno.test("a format in the registry is not refused, by its name or by its first bytes", () => {
  const files = { "a.ini": "[a]\nb = 1\n", "a.avro": "Obj\x01\0", "a.kv": "at=info msg=a\nat=warn msg=b\n" };
  for (const [path, text] of Object.entries(files)) {
    const name = path.slice(2);
    assert.throws(() => refuseInput(path, bytesOf(text), undefined));
    FORMATS.push({ name, extensions: [name], writer() {} });
    try {
      refuseInput(path, bytesOf(text), name);
      refuseOutputName(path, {});
      assert.throws(() => refuseOutputName("a.toml", {}), /TOML/);
    } finally {
      FORMATS.pop();
    }
  }
});
