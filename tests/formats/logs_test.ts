import assert from "node:assert/strict";
import fc from "fast-check";
import { toPlain } from "../../src/data/value.ts";
import { yearsUpTo } from "../../src/formats/logs/times.ts";
import { formatOfSignature } from "../../src/formats/sniff.ts";
import { decode, encode, readerOf, utf8 } from "../support/formats.ts";

/** The records without their nulls. */
function read(format, text, options) {
  const { records, errors } = decode(format, text, options);
  assert.deepEqual(errors, []);
  return records.map((record) =>
    Object.fromEntries(Object.entries(toPlain(record)).filter(([, value]) => value !== null))
  );
}

const OPENING = "::1 - - [10/Oct/2000:13:55:36 -0700]", SEEN = { client: "::1", time: "2000-10-10T13:55:36-07:00" };

Deno.test("access: common and combined lines, and what servers really log", () => {
  const get = { method: "GET", path: "/", protocol: "HTTP/1.1" };
  const cases = [
    ['"GET / HTTP/1.1" 200 23', { ...get, status: 200, bytes: 23 }],
    ['"GET / HTTP/1.1" 304 - "http://a/" "b \\"c\\" \\xc3\\xa9"', {
      ...get,
      status: 304,
      referer: "http://a/",
      user_agent: 'b "c" é',
    }],
    ['"GET / HTTP/1.1" 200 0 "-" "-" "10.0.0.1" 0.004', { ...get, status: 200, bytes: 0, extra: '"10.0.0.1" 0.004' }],
    ['"GET / HTTP/1.1" 200 0 1234', { ...get, status: 200, bytes: 0, extra: "1234" }],
    ['"GET /a b HTTP/1.1" 400 0', { ...get, path: "/a b", status: 400, bytes: 0 }],
    ['"GET /old" 200 0', { method: "GET", path: "/old", status: 200, bytes: 0 }],
    ['"\\x16\\x03\\x01" 400 0', { path: "\\x16\\x03\\x01", status: 400, bytes: 0 }],
    ['"-" 408 -', { status: 408 }],
  ];
  const text = cases.map(([rest]) => `${OPENING} ${rest}`).join("\r\n");
  assert.deepEqual(read("access", text), cases.map(([, fields]) => ({ ...SEEN, ...fields })));
  assert.equal(read("access", 'h - Ada L [29/Feb/2024:00:00:00 +0000] "-" 1 1')[0].user, "Ada L");
  assert.equal(read("access", text, { types: new Map([["status", "string"]]) })[0].status, "200");
});

Deno.test("syslog: both RFCs, and the files of rsyslog", () => {
  const time = "2025-10-01T22:14:15";
  const cases = [
    ["<34>Oct  1 22:14:15 box su: 'su' failed", {
      time,
      host: "box",
      app: "su",
      facility: "auth",
      severity: "crit",
      message: "'su' failed",
    }],
    ["Oct  1 22:14:15 box postfix/smtp[12]: a: b", {
      time,
      host: "box",
      app: "postfix/smtp",
      pid: 12,
      message: "a: b",
    }],
    ["Oct 01 22:14:15 box last message repeated 2 times", {
      time,
      host: "box",
      message: "last message repeated 2 times",
    }],
    ["Oct  1 22:14:15 cron[7]:", { time, app: "cron", pid: 7, message: "" }],
    [`${time}.123456+02:00 fe80::1 kernel: [ 1.5] up`, {
      time: `${time}.123456+02:00`,
      host: "fe80::1",
      app: "kernel",
      message: "[ 1.5] up",
    }],
    [`${time}+0200 box (sd-pam)[3]: x`, { time: `${time}+02:00`, host: "box", app: "(sd-pam)", pid: 3, message: "x" }],
    [`<165>1 ${time}.003Z box app w1 ID47 [a@1 k="\\"\\]" k="2"][b] \ufeffé`, {
      time: `${time}.003Z`,
      host: "box",
      app: "app",
      pid: "w1",
      facility: "local4",
      severity: "notice",
      msgid: "ID47",
      data: { "a@1": { k: ['"]', "2"] }, b: {} },
      message: "é",
    }],
    ["<0>1 - - - - - -", { facility: "kern", severity: "emerg", message: "" }],
    ["Jan  1 00:00:00 box a: next year", { time: "2026-01-01T00:00:00", host: "box", app: "a", message: "next year" }],
  ];
  assert.deepEqual(
    read("syslog", cases.map(([line]) => line).join("\n"), { year: 2025 }),
    cases.map(([, fields]) => fields),
  );
});

Deno.test("a day without a year is the last one that has come", () => {
  const yearOf = yearsUpTo(Date.UTC(2027, 0, 4));
  assert.deepEqual([[1, 4], [1, 5], [12, 31], [2, 1], [2, 29]].map((day) => yearOf(...day)), [
    2027,
    2027,
    2026,
    2026,
    2024,
  ]);
  assert.equal(yearsUpTo(Date.UTC(2026, 11, 31, 23))(1, 1), 2027);
});

Deno.test("logfmt: keys may differ from line to line, and are typed as columns", async () => {
  const { batches } = decode(
    "logfmt",
    'n=1.10 zip=007 msg="a \\"b\\"\\n\\u00e9" ok\nzip=12 n= url=/a?b=c é=x t=1 t=2\n',
  );
  assert.equal(
    await encode("jsonl", batches),
    '{"n":1.10,"zip":"007","msg":"a \\"b\\"\\né","ok":true}\n{"zip":"12","n":null,"url":"/a?b=c","é":"x","t":[1,2]}\n',
  );
});

Deno.test("logfmt: any pairs come back", async () => {
  const records = fc.array(
    fc.dictionary(fc.stringMatching(/^[a-f]{1,2}$/), fc.string({ unit: "grapheme" }), {
      minKeys: 1,
      noNullPrototype: true,
    }),
    { minLength: 12 },
  );
  for (const wanted of fc.sample(records, { seed: 1, numRuns: 30 })) {
    const lines = wanted.map((record) =>
      Object.entries(record).map(([key, value]) => `${key}=${JSON.stringify(value)}`).join(" ")
    );
    const { batches } = decode("logfmt", lines.join("\n"), { infer: false });
    assert.equal(await encode("jsonl", batches), wanted.map((record) => `${JSON.stringify(record)}\n`).join(""));
  }
});

Deno.test("pattern: groups are typed columns, and times are ISO 8601", () => {
  const pattern = String.raw`^\[(?<time>.*?)\] (?:id=(?<id>\d+)|#(?<id>\d+))(?: (?<ms>[\d.]+)ms)?(?: (?<note>.*))?`;
  const text =
    "[2026-01-02 03:04:05,678] id=01 1.5ms é\n[Fri Jan 02 03:04:05.1 2026] #2\n[2026/01/02 03:04:05 UTC] #3 2ms";
  assert.deepEqual(read("pattern", text, { pattern }), [
    { time: "2026-01-02T03:04:05.678", id: "01", ms: 1.5, note: "é" },
    { time: "2026-01-02T03:04:05.1", id: "2" },
    { time: "2026-01-02T03:04:05Z", id: "3", ms: 2 },
  ]);
  assert.equal(
    read("pattern", text, { pattern, types: new Map([["time", "string"]]) })[0].time,
    "2026-01-02 03:04:05,678",
  );
  assert.throws(() => decode("pattern", text), /needs the option `pattern`/);
});

Deno.test("pattern: one that backtracks without end still gives its answers", () => {
  const { records, errors } = decode("pattern", `ab\n${"a".repeat(60)}!\naab`, { pattern: "^(?<x>(a+)+)b$" });
  assert.deepEqual([records.map((record) => record.get("x")), errors.length], [["a", "aa"], 1]);
});

Deno.test("fixed: columns by their widths, by a ruler, or by the spaces that all lines share", () => {
  const wanted = [{ id: "007", name: "Zoë Müller", n: 5 }, { id: "012", name: "Al" }];
  const packed = "007Zoë Müller  5\n012Al\n";
  const cases = [
    [packed, { widths: new Map([["id", 3], ["name", 10], ["n", 3]]) }],
    [packed, { widths: [3, 10, 3], columns: ["id", "name", "n"] }],
    [`a\n\nid name        n\n${packed}`, { widths: [3, 10, 3], skip_rows: 2 }],
    ["id   name         n\n007  Zoë Müller   5\n012  Al\n"],
    ["Stock\n\nid   name       n\n---- ---------- ---\n007  Zoë Müller   5\n\fid   name       n\n---- ---------- ---\n012  Al\n"],
    ["007  Zoë Müller   5\n012  Alexander\n".replace("Alexander", "Al"), {
      widths: [5, 10, 4],
      columns: ["id", "name", "n"],
    }],
  ];
  for (const [text, options] of cases) assert.deepEqual(read("fixed", text, options), wanted, text);
  assert.deepEqual(read("fixed", "Size Mounted on\n  12 /a\n   3 /b\n"), [{ Size: 12, "Mounted on": "/a" }, {
    Size: 3,
    "Mounted on": "/b",
  }]);
  assert.throws(() => decode("fixed", "a    b    c\n1234567   8\n"), /Set `widths`/);
});

Deno.test("a line that does not fit fails alone, with its number", () => {
  const cases = [
    ["access", `${OPENING} "-" 200 1`, [
      "junk",
      `${OPENING} "GET /`,
      `${OPENING} "-" ok 1`,
      `${OPENING} "-" 200 1 "a" "cut`,
      'h - - [31/Feb/2000:13:55:36 -0700] "-" 1 1',
    ]],
    ["syslog", "Oct  1 22:14:15 h a: b", [
      "junk",
      "<999>Oct  1 22:14:15 h a: b",
      "Oct 32 22:14:15 h a: b",
      '<1>1 - - - - - [a k="1',
    ]],
    ["logfmt", "a=1", ["just some words", 'a="open', "=1", 'a="b"c', "12:00 a=1"]],
    ["pattern", "1", ["x"], { pattern: "^(?<n>\\d+)$" }],
    ["fixed", "123", ["1234"], { widths: [1, 2], header: false }],
  ];
  for (const [format, good, bad, options] of cases) {
    for (const line of [...bad.map(utf8), Uint8Array.of(...utf8(good.slice(0, -1)), 0xe9)]) {
      const { records, lines, errors } = decode(
        format,
        Uint8Array.of(...utf8(`${good}\n\n`), ...line, ...utf8(`\n${good}`)),
        options,
      );
      assert.deepEqual(
        [lines, errors.map((error) => error.slice(0, 5))],
        [[1, 4], ["in:3:"]],
        new TextDecoder().decode(line),
      );
      assert.deepEqual(records[0], records[1]);
    }
  }
});

const TRACE = "java.io.IOException: no\n\tat a.B(B.java:1)\n\nCaused by: x";

Deno.test("multiline: the further lines join the message, however lines end", () => {
  const pattern = String.raw`^(?<message>[a-z]+) (?<n>\d)`;
  const cases = [
    ["text", ["one", "two"], { multiline: true }, "line"],
    ["text", ["one", "two"], { multiline: "^(one|two)" }, "line"],
    ["syslog", ["Oct  1 22:14:15 h a: one", "Oct  1 22:14:15 h a: two"], { multiline: true }, "message"],
    ["pattern", ["one 1", "two 2"], { pattern, multiline: true }, "message"],
    ["pattern", ["1 one", "2 two"], { pattern: String.raw`(?s)^\d (?<all>.*)`, multiline: "^\\d" }, "all"],
  ];
  for (const [format, [one, two], options, field] of cases) {
    for (const end of ["\n", "\r\n", "\r"]) {
      const text = `${one}\n${TRACE}\n\n${two}\n`.replaceAll("\n", end);
      assert.deepEqual(read(format, text, options).map((record) => record[field]), [`one\n${TRACE}`, "two"], format);
      assert.deepEqual(decode(format, text, options).lines, [1, 7]);
    }
  }
  assert.match(decode("pattern", `${TRACE}\none 1`, { pattern, multiline: true }).errors.join(), /^in:1: /);
});

Deno.test("multiline: a block is cut before its last record", () => {
  const cut = readerOf("syslog", { multiline: true }).cutter(new Uint8Array());
  const record = `Oct  1 22:14:15 h a: b\n${"\tat x\n".repeat(2000)}`;
  assert.deepEqual([record, record + record, `${record + record}Oct  1`].map((text) => cut(utf8(text))), [
    0,
    record.length,
    record.length,
  ]);
});

Deno.test("records do not depend on how the input is cut, and damage spoils only its line", () => {
  const samples = [
    ["access", `${OPENING} "GET /é HTTP/1.1" 200 1 "-" "\\"a"`],
    ["syslog", '<1>1 2026-01-02T03:04:05Z h a 1 - [a k="v"] é'],
    ["syslog", "Oct  1 22:14:15 h a[1]: é", { year: 2020 }],
    ["logfmt", 'a=1 b="é \\"" c'],
    ["pattern", "12 é", { pattern: "^(?<n>\\d+) (?<t>.*)" }],
    ["fixed", "12 é", { widths: [2, 2], header: false }],
  ];
  fc.assert(
    fc.property(
      fc.constantFrom(...samples),
      fc.array(fc.nat()),
      fc.nat(),
      fc.constantFrom(...' "\\[]=<1x', ""),
      ([format, line, options], places, at, slip) => {
        const damaged = line.slice(0, at % line.length) + (slip && slip + line.slice(at % line.length + 1));
        const bytes = utf8(`${line}\r\n${line}\r\n${damaged || "?"}\r\n${line}\r\n`), first = utf8(line).length + 2;
        const cuts = [first, ...places.map((place) => first + place % (bytes.length - first))],
          fixed = { ...options, infer: false };
        const whole = decode(format, bytes, fixed),
          cut = decode(format, bytes, { ...fixed, cuts, stalls: true, alone: true });
        assert.deepEqual([cut.records, cut.lines, cut.errors], [whole.records, whole.lines, whole.errors]);
        assert.deepEqual([whole.records.length + whole.errors.length, whole.records.at(-1)], [4, whole.records[0]]);
      },
    ),
    { seed: 1, numRuns: 400 },
  );
});

Deno.test("the usual logs are known by their first line", () => {
  const cases = [
    [`${OPENING} "GET /`, "access"],
    ["Mar  4 10:00:00 web sshd[1]: up\n", "syslog"],
    ["<34>1 2026-03-04T10:00:00Z web app - - - up\n", "syslog"],
    ["2026-03-04T10:00:00.123+01:00 web app: up\n", "syslog"],
    ['level=info msg="a b"', "logfmt"],
    ["2026-03-04T10:00:00+01:00 INFO main: up\n", undefined],
    ["sep=; a=b\n", undefined],
  ];
  assert.deepEqual(cases.map(([text]) => [text, formatOfSignature(utf8(text))]), cases);
});

Deno.test("access: a virtual host and a list of proxies have their own fields, and other extra ones fail", () => {
  const lineOf = (parties) => `${parties} [10/Oct/2000:13:55:36 -0700] "-" 200 -`;
  const cases = [
    ["ex.com:443 1.2.3.4 - -", { vhost: "ex.com:443", client: "1.2.3.4" }],
    ["ex.com ::1 - Ada L", { vhost: "ex.com", client: "::1", user: "Ada L" }],
    ["10.0.0.1:80 a.example - -", { vhost: "10.0.0.1:80", client: "a.example" }],
    ["1.2.3.4, 10.0.0.1,::1 - -", { client: "1.2.3.4", proxies: "10.0.0.1,::1" }],
    ["ex.com:80 1.2.3.4, 10.0.0.1 - -", { vhost: "ex.com:80", client: "1.2.3.4", proxies: "10.0.0.1" }],
    ["a.example ada ada", { client: "a.example", ident: "ada", user: "ada" }],
  ];
  for (const [parties, fields] of cases) {
    assert.deepEqual(read("access", lineOf(parties)), [{ time: SEEN.time, status: 200, ...fields }]);
  }
  assert.equal(formatOfSignature(utf8(lineOf(cases[4][0]))), "access");
  for (
    const parties of [
      "10.0.0.1 1.2.3.4 - -",
      "1.2.3.4 - - ex.com",
      "a.example b.example - -",
      "1.2.3.4, 10.0.0.1 ::1 - -",
    ]
  ) {
    assert.match(decode("access", lineOf(parties)).errors.join(), /`pattern`/, parties);
  }
});

Deno.test("text: the last line of a Python traceback stays with it, whatever its class is called", () => {
  const traces = ["shop.Order.DoesNotExist: no", "KeyboardInterrupt", "f.<locals>.gone: x"].map((last) =>
    `ERROR: x\nTraceback (most recent call last):\n  File "a.py", line 3\n    f()\n    ^^^\n${last}`
  );
  const wanted = [...traces, "INFO: a\n  indented", "INFO: b"];
  assert.deepEqual(read("text", wanted.join("\n"), { multiline: true }).map(({ line }) => line), wanted);
});

Deno.test("fixed: the reports of database shells", () => {
  const reports = [
    "id   name\n---- -----\n   1 A | b\n   2\n\n(2 rows affected)\n",
    " id | name\n----+-------\n  1 | A | b\n  2 |\n(2 rows)\n",
    "id  name\n 1  A | b\n 2\n\n2 rows selected.\n",
  ];
  for (const text of reports) {
    assert.deepEqual(read("fixed", text).map(({ id, name }) => [id, name || ""]), [[1, "A | b"], [2, ""]], text);
  }
  assert.match(decode("fixed", " a | b\n---+---\n 123 | 4\n").errors.join(), /no "\|" behind the column "a"/);
});
