import assert from "node:assert/strict";
import { createHash, createHmac } from "node:crypto";
import fc from "fast-check";
import { parseJson } from "../../src/data/json_read.ts";
import { toJson } from "../../src/data/json_write.ts";
import { compile } from "../../src/expr/compile.ts";
import { stack } from "../../src/expr/text/stack.ts";
import { scratch, sohara } from "../support/cli.ts";
import { decode } from "../support/formats.ts";
import { batchOf, evaluate, recorder, scope } from "./support.ts";

const valueOf = (source, record) => JSON.parse(evaluate(source, JSON.stringify(record)));

/** Each expression gives the JSON beside it, or fails as the pattern says. */
function assertResults(cases, record = "{}") {
  for (const [source, expected] of Object.entries(cases)) {
    if (expected instanceof RegExp) assert.throws(() => evaluate(source, record), expected, source);
    else assert.equal(evaluate(source, record), expected, source);
    assert.equal(stack.at, 0, source);
  }
}

Deno.test("an arrow's name hides others only inside the arrow", () => {
  assertResults({
    "[map(a, x => x), x]": "[[1,2],7]",
    "map(a, (x) => x + $.x)": "[8,9]",
    "map(a, x => [map([5], x => x), x])": "[[[5],1],[[5],2]]",
    "map(a, x => map(a, y => 10 * x + y))": "[[11,12],[21,22]]",
    "map(a, X => x)": "[7,7]",
    "map(a, limit => '${limit} ${limit + 1}')": '["1 2","2 3"]',
    "map(a, limit => ${limit})": "[100,100]",
    "map(a, x => '${map(a, y => x * y)}')": '["[1,2]","[2,4]"]',
    "upper('a' + join(map(a, x => lower('B${x}'))))": '"AB1,B2"',
    "map(rows, r => r.cells[*].v)": "[[1,2],[]]",
    "rows[*].cells[len(filter(a, x => x > 1))].v": "[2,null]",
  }, '{"a":[1,2],"x":7,"rows":[{"cells":[{"v":1},{"v":2}]},{"cells":[]}]}');
});

Deno.test("arrows give the same on the bytes of JSON, on values, and on an array that is no field", () => {
  const sources = [
    "map(A, i => [i, i.x, i[0], i.x.x, i.x[-1], i['0']])",
    "map(A, i => i.x * 2 + 1)",
    "[len(filter(A, i => i.x)), filter(A, i => i.x)[-1].x, find(A, i => i.x == 1).x, find(A, i => i == null)]",
    "map(filter(A, i => i != null), i => len(filter(A, j => j.x == i.x)))",
    "unique(sort_by(A, i => json(i.x)), i => i.x)",
    "map(A, i => any(i.x, j => j.x))",
  ];
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, 1, 2.5, "1", "a\n", true),
      fc.record({ y: tie("value"), x: tie("value") }, { requiredKeys: [] }),
      fc.array(tie("value"), { maxLength: 3 }),
    ),
  }));
  const record = fc.record({ z: value, a: fc.oneof(fc.array(value), value) }, { requiredKeys: [] });
  const results = (compiled, batch) => {
    const report = recorder(), { column } = compiled.column(batch, report);
    return Array.from(batch.rows, (row) => report.failures.has(row) ? "failed" : toJson(column.value(row)));
  };
  for (const source of sources) {
    const [ofField, ofValue] = ["a", "(a ?? null)"].map((array) =>
      compile({ source: source.replaceAll("A", array) }, scope)
    );
    fc.assert(
      fc.property(fc.array(record, { minLength: 1 }), (records) => {
        const lines = records.map((each) => JSON.stringify(each)),
          values = batchOf(lines.map((line) => parseJson(line)));
        const expected = results(ofValue, values);
        assert.deepEqual(results(ofField, values), expected, source);
        assert.deepEqual(results(ofField, decode("jsonl", `${lines.join("\n")}\n`).batches[0]), expected, source);
      }),
      { seed: 17 },
    );
  }
});

Deno.test("functions of arrays take nulls, amounts and exact numbers as operators do", () => {
  assertResults({
    "[map(none, i => 1), any(none, i => true), unique(none)]": "[null,null,null]",
    "[any([], i => true), all([], i => false), find([], i => true)]": "[false,true,null]",
    "filter([1, null, 3], i => i > 1)": "[3]",
    "any([1, 0], i => 1 / i > 0)": "true",
    "all([1, 0], i => 1 / i > 0)": /division by zero/,
    "sum(map(['19,90', null, '0,10'], i => decimal(i) * 3))": "60.00",
    "sort_by(['10', null, '9,5', '', 2], i => i)": '[2,"9,5","10",null,""]',
    "sort_by(['Emma', '1984', 'Dune'], i => i)": '["1984","Dune","Emma"]',
    "sort_by(['12/31/2025', '1/13/2025'], i => i)": '["1/13/2025","12/31/2025"]',
    "sort_by([[1, 'b'], [0, 'c'], [1, 'a']], i => i)": '[[0,"c"],[1,"a"],[1,"b"]]',
    "sort_by([1, true], i => i)": /true/,
    "unique([1.10, 1.1, null, null, 'true', true, {a: 1, b: 2}, {b: 2, a: 1}])":
      '[1.10,null,"true",true,{"a":1,"b":2}]',
    "unique([9007199254740993, 9007199254740992])": "[9007199254740993,9007199254740992]",
    "unique(['a', 'B', 'A'], i => lower(i))": '["a","B"]',
    "map('a,b', i => i)": /not an array. Make one with split/,
    "map({a: 1}, i => i)": /Make one with to_entries/,
    "from_entries([{key: 2, value: false}, {key: 'b'}, [1, 1], [2, 3]])": '{"2":3,"b":null,"1":1}',
    "from_entries([{key: 'a', val: 1}])": /is not an entry/,
    "from_entries([[null, 1]])": /is not an entry/,
  });
});

Deno.test("one record can't make an expression work or grow without end", () => {
  assertResults({
    "any(a, x => any(a, y => false))": /over 10 million times/,
    "map(a, x => pad('', 100000))": /longer than the limit/,
    "regex_replace(pad('', 40000), '', pad('', 40000))": /longer than the limit/,
  }, JSON.stringify({ a: new Array(4000).fill(0) }));
});

Deno.test("powers and logarithms never give NaN or infinity", () => {
  assertResults({
    "[sqrt('6,25'), sqrt(''), ln(null), pow(null, 0), pow(1, null), pow('', 0)]": "[2.5,null,null,null,null,null]",
    "[pow(3, 40), pow(-3, 41), pow(2, -1), pow(0, 0)]": "[12157665459056928801,-36472996377170786403,0.5,1]",
    "[exp(-1000), exp(50) > 0, sqrt(decimal('2.25'))]": "[0,true,1.5]",
    "sqrt(-1)": /sqrt\(-1\) has no result/,
    "ln(0)": /x > 0 \? ln\(x\) : null/,
    "log10(-1) > 0": /has no result/,
    "pow(-8, 0.5)": /has no result/,
    "pow(0, -1)": /has no result/,
    "pow('abc', 0)": /"abc" is/,
    "1 / exp(1000)": /too large/,
    "pow(10, 1e9)": /too large/,
  });
});

Deno.test("format_number rounds as round does, and loses no digits", () => {
  assertResults({
    "format_number(1000.005 - 1000, 2)": '"0.01"',
    "format_number(1.005, 2)": '"1.01"',
    "format_number(-999.999, 2)": '"-1,000.00"',
    "format_number(-0.001, 2)": '"0.00"',
    "format_number(1250, -2)": '"1,300"',
    "format_number(12345678901234567890.10)": '"12,345,678,901,234,567,890.10"',
    "format_number(1e21, 0, '')": '"1000000000000000000000"',
    "format_number('1.234,5', 2, ' ', ',') + ' €'": '"1 234,50 €"',
    "format_number('', 2)": "null",
    "format_number(1, 1.5)": /not a whole number/,
  });
});

Deno.test("date_trunc keeps a day in its place, and a repeated hour apart", () => {
  assertResults({
    "date_trunc('2026-03-01', 'month', 'America/New_York')": '"2026-03-01"',
    "date_trunc('2027-01-03', 'week')": '"2026-12-28"',
    "date_trunc('2026-10-25T00:30:00Z', 'hour', 'Europe/Berlin')": '"2026-10-25T00:00:00Z"',
    "date_trunc('2026-10-25T01:30:00Z', 'hour', 'Europe/Berlin')": '"2026-10-25T01:00:00Z"',
    "date_trunc('2026-03-04T10:00:00.123456Z', 'ms')": '"2026-03-04T10:00:00.123Z"',
    "date_trunc('', 'day')": "null",
  });
});

Deno.test("URLs, logfmt and encodings are read in their odd forms, or refused", () => {
  assertResults({
    "parse_url('HTTPS://ada:secret@[::1]:8080/a%20b?x=1&x=2&y&z=%E9#top?')":
      '{"scheme":"https","user":"ada","host":"[::1]","port":8080,"path":"/a%20b","query":"x=1&x=2&y&z=%E9",' +
      '"fragment":"top?","params":{"x":["1","2"],"y":"","z":"%E9"}}',
    "parse_url('mailto:a@b.org').path": '"a@b.org"',
    "parse_url('http://a.org:x/')": /port is not a number/,
    [String.raw`parse_logfmt('a=007 debug b= c="x \\"y\\"\\n" d=e=f')`]: String
      .raw`{"a":"007","debug":true,"b":"","c":"x \"y\"\n","d":"e=f"}`,
    "parse_logfmt('a=\"x')": /never closed/,
    "base64_decode('w6k_\\nPw')": '"é??"',
    "base64_decode('QQ==QQ==')": /not base64 from its character 5/,
    "base64_decode('Q')": /middle of a byte/,
    "base64_decode('/w==')": /not text in UTF-8/,
    "url_decode('100% %4')": '"100% %4"',
    "url_decode('%E9')": /not text in UTF-8/,
    "[md5(null), base64_encode(''), hmac('a', null), md5([1]) == md5('[1]')]": '[null,"",null,true]',
    "hmac('a', '')": /key is empty/,
  });
});

const text = (maxLength) =>
  fc.string({
    unit: fc.oneof(fc.constantFrom(...'a =&"\\%+'), fc.string({ unit: "binary", maxLength: 1 })),
    maxLength,
    size: "max",
  });

Deno.test("hashes agree with node:crypto at every length", () => {
  const check = (a, key) => {
    for (const name of ["md5", "sha256"]) {
      assert.equal(valueOf(`'x\${${name}(a)}'`, { a }), `x${createHash(name).update(a).digest("hex")}`);
    }
    for (const name of ["md5", "sha1", "sha256", "sha512"]) {
      assert.equal(valueOf(`hmac(a, key, '${name}')`, { a, key }), createHmac(name, key).update(a).digest("hex"));
    }
  };
  for (let length = 0; length < 140; length++) check("a".repeat(length), "k".repeat(length + 1));
  fc.assert(fc.property(text(400), text(90).filter(Boolean), check), { seed: 17, numRuns: 40 });
});

Deno.test("what is encoded is read back", () => {
  const object = fc.dictionary(fc.stringMatching(/^[a-z][a-z.é]{0,4}$/), text(8), {
    minKeys: 1,
    noNullPrototype: true,
  });
  const sources = [
    "from_entries(to_entries(o))",
    "from_entries(map(to_entries(o), e => [e.key, base64_decode(base64_encode(e.value))]))",
    "parse_logfmt(join(map(to_entries(o), e => '${e.key}=${json(e.value)}'), ' '))",
    "parse_url('/?' + join(map(keys(o), k => '${url_encode(k)}=${url_encode(o[k])}'), '&')).params",
  ];
  fc.assert(
    fc.property(object, (o) => assert.deepEqual(valueOf(`[${sources}]`, { o }), sources.map(() => o))),
    { seed: 17 },
  );
});

Deno.test("a member of a parsed text is that of the whole object", () => {
  const unit = fc.constantFrom("a", "B", "é", "a=", " ", '"x"', "http:", "//", "/", "@", ":8", "?", "#", "[::1]", "\\");
  const members = {
    parse_url: ["scheme", "user", "host", "port", "path", "query", "fragment"],
    parse_logfmt: ["a", "é"],
  };
  const outcome = (source, s) => {
    try {
      return valueOf(source, { s });
    } catch (error) {
      return error.message.split(": ").at(-1);
    }
  };
  fc.assert(
    fc.property(fc.string({ unit, maxLength: 9 }), (s) => {
      for (const [parse, names] of Object.entries(members)) {
        const whole = outcome(`${parse}(s)`, s);
        const expected = typeof whole === "string" ? whole : names.map((name) => whole?.[name] ?? null);
        assert.deepEqual(outcome(`[${names.map((name) => `${parse}(s).${name}`)}]`, s), expected);
      }
    }),
    { seed: 17, numRuns: 300 },
  );
});

Deno.test("parse_url finds the parts that URL does", () => {
  const urls = fc.webUrl({
    withQueryParameters: true,
    withFragments: true,
    authoritySettings: { withPort: true, withIPv6: true },
  });
  fc.assert(
    fc.property(urls, (text) => {
      const url = new URL(text), { scheme, host, path, query, fragment } = valueOf("parse_url(s)", { s: url.href });
      assert.deepEqual(
        [`${scheme}:`, host, path, query ?? "", fragment ?? ""],
        [url.protocol, url.hostname, url.pathname, url.search.slice(1), url.hash.slice(1)],
      );
    }),
    { seed: 17 },
  );
});

Deno.test("arrows work in targets, templates, conditions and reducers, on any number of threads", async () => {
  const orders = Array.from(
    { length: 40_000 },
    (_, n) => ({ n, rate: 2, items: [{ qty: n % 7 }, { qty: 1 }], pad: "x".repeat(150) }),
  );
  using folder = scratch({
    "in.jsonl": orders.map((order) => JSON.stringify(order)).join("\n"),
    "flow.yaml": `steps:
      - { type: filter, where: "any(items, i => i.qty > rate)" }
      - { type: map, expr: { "items[*].rank": "len(filter(items, i => i.qty > items[*].qty))" } }
      - { type: map, expr: { ranks: "'\${join(map(items, i => i.rank))}'" } }
      - { type: aggregate, group_by: ranks, reduce: { total: "sum(sum(map(items, i => i.qty * rate)))" } }`,
  });
  const total = orders.filter(({ n }) => n % 7 > 2).reduce((sum, { n }) => sum + 2 * (n % 7 + 1), 0);
  for (const threads of ["1", "2"]) {
    const { stdout, stderr } = await sohara(["run", "flow.yaml", "in.jsonl", "--threads", threads], folder);
    assert.equal(stdout, `{"ranks":"0,1","total":${total}}\n`, stderr);
    assert.doesNotMatch(stderr, /no record/);
  }
});

Deno.test("an arrow's name is no column, and a column inside an arrow must exist", async () => {
  const flow = (source) => `steps: [{ type: map, expr: { r: '${source}' }, project: [r] }]`;
  using folder = scratch({
    "good.yaml": flow('map(split(tags, "|"), t => t + format_number(sqrt(price), 1))'),
    "bad.yaml": flow('map(split(tags, "|"), t => prcie)'),
    "in.csv": "tags;price\na|b;6,25\n",
  });
  assert.equal((await sohara(["run", "good.yaml", "in.csv"], folder)).stdout, '{"r":["a2.5","b2.5"]}\n');
  assert.match((await sohara(["run", "bad.yaml", "in.csv"], folder)).stderr, /no column "prcie". Did you mean "price"/);
});
