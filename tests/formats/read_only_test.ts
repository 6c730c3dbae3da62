// The contract suite makes its inputs with a format's writer. This holds the formats that have none to the same.
import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import { namesOf, READABLE_FORMATS } from "../../src/formats/mod.ts";
import { Project } from "../checkpoint/support.ts";
import { reply, run, server } from "../components/web/support.ts";
import { assertRefused, hooked } from "../components/webhooks/support.ts";
import { scratch, sohara, spawnSohara } from "../support/cli.ts";

const PAD = "x".repeat(400);

/** Each gives a record whose `field` is its number. */
const SAMPLES = [
  { format: "xml", field: "n", open: "<a xmlns='u'>\n", close: "</a>", line: (n) => `<b n="${n}">\n<p>${PAD}</p></b>` },
  { format: "access", field: "bytes", line: (n) => `h - - [10/Oct/2000:13:55:36 -0700] "GET /${PAD}" 200 ${n}` },
  { format: "syslog", field: "pid", line: (n) => `Oct  1 22:14:15 h a[${n}]: ${PAD}` },
  { format: "logfmt", field: "n", line: (n) => `n=${n} p=${PAD}` },
  {
    format: "pattern",
    field: "n",
    pattern: "^(?<n>\\d+) (?<p>.*)",
    multiline: true,
    line: (n) => `${n} a\n ${PAD}\n b`,
  },
  { format: "fixed", field: "n", widths: { n: 6, p: 400 }, line: (n) => String(n).padStart(6) + PAD },
];

const numbers = (count) => Array.from({ length: count }, (_, n) => n);
const linesOf = (records) => records.map((n) => `{"n":${n}}\n`).join("");

Deno.test("every format without a writer has a sample", () => {
  assert.deepEqual(SAMPLES.map(({ format }) => format), namesOf(READABLE_FORMATS.filter(({ writer }) => !writer)));
});

for (const { field, open = "", close = "", line, ...options } of SAMPLES) {
  const textOf = (count) => open + numbers(count).map((n) => `${line(n)}\n`).join("") + close;
  const source = (path) => ({ kind: "source", type: "file", path, ...options }),
    numbered = { map: { $: `{n: ${field}}` } };

  Deno.test(`${options.format}: a run that is resumed reads each record once, and goes on near where it was`, async () => {
    const text = textOf(8000);
    for (const [path, bytes] of [["in", text], ["in.gz", gzipSync(text)]]) {
      const steps = [source(path), numbered, { type: "trap" }, { file: "out.jsonl" }];
      using project = new Project(JSON.stringify({ checkpoint: { every: 500 }, steps }), { [path]: bytes });
      project.stopAt(6000);
      assert.match((await project.run({ resume: true })).error.message, /stopped/);
      let first;
      project.trap = (record) => void (first ??= record.get("n"));
      assert.ifError((await project.run({ resume: true })).error);
      assert.ok(first >= 5000, `it started over at ${first}`);
      assert.equal(project.read("out.jsonl"), linesOf(numbers(8000)));
    }
  });

  Deno.test(`${options.format}: it is read from a reply, and as a join's table`, async () => {
    await using api = server(() => reply(textOf(3), 200, { "content-type": "text/plain" }));
    for (const [kind, records] of [["source"], ["transform", [{}]]]) {
      const { out, error } = await run([{ kind, type: "http", url: api.url, ...options }, numbered], records);
      assert.deepEqual([error, out], [undefined, ['{"n":0}', '{"n":1}', '{"n":2}']]);
    }
    const join = { with: options.pattern || options.widths ? "table" : "./in.dat", on: field, how: "inner" };
    const steps = [
      ...join.with === "table" ? [{ id: "table", ...source("in.dat") }] : [],
      { kind: "source", type: "inline", records: [{ [field]: 1 }, { [field]: 5 }] },
      { join },
      numbered,
      { file: "out.jsonl" },
    ];
    using project = new Project(JSON.stringify({ steps }), { "in.dat": textOf(3) });
    assert.ifError((await project.run()).error);
    assert.equal(project.read("out.jsonl"), linesOf([1]));
  });
}

Deno.test("a quiet pipe gives its records as they come, and one of several lines whole", async () => {
  const cases = [
    [["--from", "xml"], "<items><item><n>1</n></item>", '{"n":1}\n'],
    [["--from", "text", "--set", "stdin.multiline=true"], "a\n b\n", '{"line":"a\\n b"}\n'],
  ];
  await Promise.all(cases.map(async ([flags, text, wanted]) => {
    await using child = spawnSohara(["convert", "--to", "jsonl", ...flags]);
    const input = child.stdin.getWriter(), output = child.stdout.getReader();
    await input.write(new TextEncoder().encode(text));
    assert.equal(new TextDecoder().decode((await output.read()).value), wanted);
    await Promise.all([input.close(), output.cancel(), child.stderr.cancel()]);
  }));
});

const LATIN1 = Uint8Array.from(
  '<?xml version="1.0" encoding="ISO-8859-1"?><a><b>\xe9</b></a>',
  (each) => each.charCodeAt(0),
);

Deno.test("xml: the declared encoding counts, and an option that only one format has chooses it", async () => {
  const utf16 = '<?xml version="1.0" encoding="utf-16"?><a><b>é</b></a>';
  using folder = scratch({
    "1.xml": LATIN1,
    "2.xml": Buffer.from(`\ufeff${utf16}`, "utf16le"),
    "3.xml": utf16,
    "a.log": "é\n",
  });
  const [xml, log] = await Promise.all([
    sohara(["convert", "1.xml", "2.xml", "3.xml", "--to", "jsonl"], folder),
    sohara(["convert", "a.log", "--to", "jsonl", "--set", "stdin.pattern=^(?<b>.*)"], folder),
  ]);
  assert.equal(xml.stdout + log.stdout, '{"b":"é"}\n'.repeat(4));
});

Deno.test("a reply that is read whole stays text unless a format is asked for", async () => {
  const bodies = { "/a.xml": ["<a><b>1</b></a>", "application/xml"], "/log": ["a=1 b=2", "text/plain"] };
  await using api = server(({ path }) => {
    const [body, type] = bodies[path] ?? [LATIN1, path === "/named" ? "text/xml; charset=iso-8859-1" : "text/xml"];
    return reply(body, 200, { "content-type": type });
  });
  const call = (path, more) => ({ kind: "transform", type: "http", url: api.url + path, ...more });
  for (const [path, [body]] of Object.entries(bodies)) {
    assert.deepEqual((await run([call(path, { as: "r" })], [{}])).out, [JSON.stringify({ r: body })]);
  }
  for (const path of ["/named", "/declared"]) {
    assert.deepEqual((await run([call(path, { record: "a" })], [{}])).out, ['{"b":"é"}']);
    assert.deepEqual((await run([call(path, { kind: "source" })])).out, ['{"b":"é"}']);
  }
});

Deno.test("nothing of a posted document is skipped, and a form stays a form", async () => {
  await using app = await hooked();
  await app.post("<order id='7'><l n='1' m='1'/><l n='2' m='2'/></order>", "application/xml");
  await app.post("<orders><order id='1'/><order id='2'/></orders>", "application/x-www-form-urlencoded");
  await app.post(LATIN1, "application/soap+xml");
  await app.post("a=1 b=2", "application/x-www-form-urlencoded");
  await app.post("a=1 b=2", "text/plain");
  assertRefused(await app.post("<a><b></a>", "text/xml"), 400, /<b> is still open/);
  await app.wrote(
    '{"id":7,"l":[{"n":1,"m":1},{"n":2,"m":2}]}',
    '{"id":1}',
    '{"id":2}',
    '{"b":"é"}',
    '{"a":"1 b=2"}',
    '{"a":1,"b":2}',
  );
});
