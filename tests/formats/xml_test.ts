import assert from "node:assert/strict";
import fc from "fast-check";
import { toPlain } from "../../src/data/value.ts";
import { formatOfSignature } from "../../src/formats/sniff.ts";
import { decode, encode, utf8 } from "../support/formats.ts";

async function read(text, options) {
  const decoded = decode("xml", text, options);
  const lines = (await encode("jsonl", decoded.batches)).split("\n").slice(0, -1);
  // Values and their JSON are made by different code.
  assert.deepEqual(lines.map((line) => JSON.parse(line)), JSON.parse(JSON.stringify(decoded.records.map(toPlain))));
  return { ...decoded, json: lines };
}

async function assertReads(cases, options) {
  for (const [text, ...wanted] of cases) {
    const { json, errors } = await read(text, options);
    assert.deepEqual([json, errors], [wanted, []], text);
  }
}

Deno.test("xml: the record is found where there is one obvious choice", () =>
  assertReads([
    ["<a><b><x>1</x></b><b><x>2</x></b></a>", '{"x":1}', '{"x":2}'],
    ['<a><t>title</t><w><b x="1" y="2"/><b x="3" y="4"/></w></a>', '{"x":1,"y":2}', '{"x":3,"y":4}'],
    ["<orders><order><l>1</l><l>2</l></order></orders>", '{"l":[1,2]}'],
    ["<ids><id>1</id><id>2</id></ids>", '{"text":1}', '{"text":2}'],
    ["<p><name>A</name><tag>a</tag><tag>b</tag></p>", '{"name":"A","tag":["a","b"]}'],
    ["<s:Envelope xmlns:s='u'><s:Header/><s:Body><R><ok>true</ok></R></s:Body></s:Envelope>", '{"ok":true}'],
    ["<rss><channel><title>t</title><c a='1'/><c a='2'/><item><g>1</g></item></channel></rss>", '{"g":1}'],
    ["<feed><link h='a'/><link h='b'/><entry><id>x</id></entry></feed>", '{"id":"x"}'],
    ['<e n="1"/>\n<e n="2"/>\n', '{"n":1}', '{"n":2}'],
    ["<rss><channel><title>t</title></channel></rss>"],
    ['<?xml version="1.0"?>\n<orders count="0">\n</orders>'],
    [""],
  ]));

Deno.test("xml: a doubt lists the candidates, and what is skipped is told", () => {
  const two = "<db><user n='1'/><user n='2'/><user n='3'/><order n='1'/><order n='2'/></db>";
  assert.throws(() => decode("xml", two), /in:1: .*`record` to user \(3\), order \(2\), or db for the whole/);
  assert.equal(decode("xml", two, { record: "order" }).records.length, 2);
  assert.throws(() => decode("xml", two, { record: "usr" }), /has no <usr>\. Did you mean "?user/);
  assert.throws(() => decode("xml", "<i><no>1</no><to>A</to><l n='1'/><l n='2'/></i>"), /l \(2\), or i for/);
  assert.deepEqual(decode("xml", "<export><day>1</day></export>", { record: "order" }).records, []);
  assert.deepEqual(decode("xml", "<a>\n<t>x</t><b x='1' y='1'/><b x='2' y='2'/></a>").notes, [
    "in:2: each <b> is a record, so <t> is skipped; `record` names another element",
  ]);
});

Deno.test("xml: `record` takes a name at any depth, or a path", async () => {
  const text = "<r><a><i n='1'><i n='9'/></i></a><p:b xmlns:p='u'><i n='2'/></p:b><i n='3'/></r>";
  const cases = { i: [1, 2, 3], "b/i": [2], "p:b/i": [2], "/r/i": [3], "/r/*/i": [1, 2] };
  for (const [record, wanted] of Object.entries(cases)) {
    assert.deepEqual((await read(text, { record })).records.map((each) => each.get("n")), wanted);
  }
});

Deno.test("xml: attributes, namespaces, lists and objects are the same in all records", () =>
  assertReads([
    ["<r><t>a</t></r><r><t>b</t><u/><t>c</t></r><r/>", '{"t":["a"]}', '{"t":["b","c"],"u":""}', "{}"],
    ["<r><p>1</p></r><r><p c='x'>2</p></r><r><p/></r>", '{"p":{"text":1}}', '{"p":{"c":"x","text":2}}', '{"p":{}}'],
    ["<r><lines><line>x</line></lines></r>", '{"lines":{"line":["x"]}}'],
    ["<r id='1'><m:t xmlns:m='u'>a</m:t><t>b</t><id>2</id></r>", '{"@id":1,"m:t":"a","t":"b","id":2}'],
    ["<r><a:x xmlns:a='u'>1</a:x></r><r><x xmlns='u'>2</x></r>", '{"x":1}', '{"x":2}'],
    ["<r text='a'>b</r><r><p text='c'>d</p></r>", '{"text":"a","#text":"b"}', '{"p":{"text":"c","#text":"d"}}'],
    ["<r><t>On <i>E. coli</i> now</t></r>", '{"t":{"i":"E. coli","text":"On E. coli now"}}'],
    [
      "<r xmlns:i='http://www.w3.org/2001/XMLSchema-instance'><a i:nil='true'/><b i:type='Cat'/></r>",
      '{"a":null,"b":{"type":"Cat"}}',
    ],
    ["<r 名前 = 'a>b'><Straße>é</Straße ><__proto__>x</__proto__></r>", '{"名前":"a>b","Straße":"é","__proto__":"x"}'],
  ], { record: "/r" }));

Deno.test("xml: text is read as the standard says, without its indentation", () =>
  assertReads([
    ["<r><a>&lt;&#233;&#x1F600;&amp;amp;&nbsp;</a></r>", '{"a":"<é😀&amp;\u00a0"}'],
    ["<r><a>\n  <![CDATA[ <b>&amp;]]]]><![CDATA[> ]]>\n</a></r>", '{"a":" <b>&amp;]]> "}'],
    ["<r><a>\r\n  x\r\n  y\r\n</a><b> z </b><c xml:space='preserve'>\n</c></r>", '{"a":"x\\n  y","b":" z ","c":"\\n"}'],
    ["<r a='x\r\n\ty&#10;'><b>1<!-- </r> -->2<?pi </r> ?></b></r>", '{"a":"x  y\\n","b":12}'],
    [`<!DOCTYPE r [<!-- ' > --><!ENTITY a "é>]"><!ENTITY b '&a;&a;'><!ELEMENT r ANY>]><r>&b;</r>`, '{"text":"é>]é>]"}'],
  ], { record: "r" }));

Deno.test("xml: values get the types that they would in CSV", async () => {
  const columns = [["007", "12"], ["1.10", ""], ["1,5", "1.234,5"], ["TRUE", "false"], ["$5", "$6.50"], ["1", "N/A"], [
    "8202522731445525542",
    "1",
  ], ["31.12.2025", "01.02.2026"]];
  const names = columns.map((_, index) => `c${index}`), rows = [0, 1].map((row) => columns.map((cells) => cells[row]));
  const xml = rows.map((row) => `<r>${row.map((cell, i) => `<c${i}>${cell}</c${i}>`).join("")}</r>`).join("");
  const tsv = [names, ...rows].map((row) => row.join("\t")).join("\n");
  for (const options of [{}, { infer: false }, { nulls: ["N/A"], types: new Map([["c0", "int"], ["c1", "string"]]) }]) {
    assert.deepEqual(decode("xml", xml, options).records, decode("tsv", tsv, options).records);
  }
  await assertReads([["<r><a n='1'/></r>", '{"a":[{"n":"1"}]}']], {
    record: "r",
    lists: ["a"],
    types: new Map([["a.n", "string"]]),
  });
});

Deno.test("xml: no outside entity is loaded, and expansion has a limit", () => {
  const outside = `<!DOCTYPE a SYSTEM "a.dtd" [<!ENTITY x SYSTEM "${import.meta.url}"><!ENTITY y "&y;">]>\n`;
  const { records, errors } = decode(
    "xml",
    `${outside}<a><b>&x;</b>\n<b>&y;</b><b>&z;</b><b>A&B</b><b>&#0;</b><b>ok</b></a>`,
  );
  assert.deepEqual(records.map(toPlain), [{ text: "ok" }]);
  assert.match(
    errors.join("\n"),
    /^in:2: .*&x; lies outside.*\nin:3: .*itself\n.*&z; is not declared.*\n.*&amp;\n.*no character$/,
  );

  const doubling = Array.from({ length: 9 }, (_, n) => `<!ENTITY e${n + 1} "${`&e${n};`.repeat(10)}">`).join("");
  for (const body of ["<b>&e9;</b>", "<b>&e4;</b>".repeat(500)]) {
    assert.match(
      decode("xml", `<!DOCTYPE a [<!ENTITY e0 "ha">${doubling}]><a>${body}</a>`, { record: "b" }).errors[0],
      /limit/,
    );
  }
  assert.match(decode("xml", "<a>".repeat(300)).errors[0], /over 200 deep/);
});

Deno.test("xml: a document that is cut or malformed ends the run, with its line", () => {
  const whole = '<?xml version="1.0"?>\n<a>\n<b n="1"><c><![CDATA[x]]></c></b>\n<!-- c -->\n<b n="2"/>\n</a>';
  for (let length = 1; length < whole.length; length++) {
    assert.throws(() => assert.fail(decode("xml", whole.slice(0, length), { record: "b" }).errors.join()), /cut short/);
  }
  const cases = [
    ["<a>\n<b><c></b></a>", /in:2: .*<\/b> stands where <c> is still open/],
    ["<a><b x=1/></a>", /"x" of <b> has no value in quotes/],
    ["<a><b>1 <2</b></a>", /is no name/],
    ["<a/>\nx", /in:2: .*outside all elements/],
    ["id,n\n1,2\n", /outside all elements/],
  ];
  for (const [text, problem] of cases) assert.match(decode("xml", text).errors.join(), problem);
});

const HEAD = `<b><t>a</t><n>1</n><pad>${"x".repeat(500)}</pad></b>\n`.repeat(1100);
const behindHead = (rest, options) => decode("xml", `<a>\n${HEAD}${rest}</a>`, { cuts: [HEAD.length + 4], ...options });

Deno.test("xml: what first comes behind the head is kept, and a second list stops the run", () => {
  const { records, notes } = behindHead("<b><new>007</new><more>5</more><more>6</more></b>");
  assert.deepEqual(toPlain(records.at(-1)), { new: "007", more: [5, 6] });
  assert.match(notes.join(), /^in:1102: "more" repeats here.*`lists: \[more\]`$/);
  assert.match(behindHead("<c><x/></c><c><x/></c>").errors.join(), /<c> repeats, as <b> did/);
  assert.deepEqual(behindHead("<c z='01'/><c z='2'/>", { record: "c" }).records.map(toPlain), [{ z: "01" }, {
    z: "2",
  }]);
  assert.match(behindHead("", { record: "c" }).errors.join(), /has no <c>/);
});

Deno.test("xml: records do not depend on how the input is cut", () => {
  const text = fc.constantFrom("1", "é", " ", "&amp;", "<![CDATA[<b>]]>", "<!--<b>-->", "\r\n", "<?p ?>");
  const { element } = fc.letrec((tie) => ({
    element: fc.tuple(
      fc.constantFrom("b", "c", "p:c"),
      fc.constantFrom("", " k='1'", ' xmlns:p="v" k=">"'),
      fc.array(fc.oneof({ maxDepth: 3 }, text, tie("element")), { maxLength: 3 }),
    ).map(([name, attributes, inner]) =>
      inner.length ? `<${name}${attributes}>${inner.join("")}</${name}>` : `<${name}${attributes}/>`
    ),
  }));
  fc.assert(
    fc.property(fc.array(element, { minLength: 1 }), fc.array(fc.nat()), fc.boolean(), (elements, places, alone) => {
      const body = `${elements.join("\n")}<b/>`,
        opening = `<a xmlns:p="u"><b/>${body}`,
        bytes = utf8(`${opening}${body}</a>`);
      // A quiet input is typed by what has come, which here has every field.
      const first = utf8(opening).length,
        cuts = [first, ...places.map((place) => first + place % (bytes.length - first))];
      const [whole, cut] = [{}, { cuts, alone, stalls: true }].map((how) =>
        decode("xml", bytes, { record: "b", infer: false, ...how })
      );
      assert.deepEqual([cut.records, cut.lines, cut.errors], [whole.records, whole.lines, []]);
    }),
    { seed: 1, numRuns: 150 },
  );
});

Deno.test("xml: it is known by its first bytes, unlike what resembles it", () => {
  for (
    const text of ["<rows>\n  <row>1</row>", '\ufeff<feed xmlns="x">', "<note>hi</note>\n", "<?xml version", "<a/>"]
  ) {
    assert.equal(formatOfSignature(utf8(text)), "xml", text);
  }
  for (
    const text of [
      "<TICKER>,<DATE>\nA,1\n",
      "<DATE>\t<OPEN>\n",
      "<b>x</b>,1\n",
      "<!DOCTYPE html>\n<p>",
      "<table><tr><td>1</td>",
    ]
  ) {
    assert.equal(formatOfSignature(utf8(text)), undefined, text);
  }
});

Deno.test("xml: one name in many namespaces gives a field for each", () => {
  const text = Array.from({ length: 5 }, (_, n) => `<a xmlns="u${n}">${n}</a>`).join("");
  assert.deepEqual(decode("xml", `<r>${text}</r>`, { record: "r" }).records.map(toPlain), [
    { a: 0, a_2: 1, a_3: 2, a_4: 3, a_5: 4 },
  ]);
});

Deno.test("xml: a field that changes its shape behind the head fails its record, until an option settles it", () => {
  const late = "<b><t>a</t><t>b</t></b><b><n u='m'>2</n></b><b><n><u>m</u></n></b><b><n>3</n></b>";
  const { records, errors } = behindHead(late);
  assert.deepEqual(errors.map((error) => /`(.*)`/.exec(error)[1]), ["lists: [t]", "objects: [n]", "objects: [n]"]);
  assert.deepEqual(toPlain(records.at(-1)), { n: 3 });
  const settled = behindHead(late, { lists: ["t"], objects: ["n"] }).records.map(toPlain);
  assert.deepEqual([settled.length, settled[0].t, settled[0].n], [1104, ["a"], { text: 1 }]);
});

Deno.test("xml: the list inside an export's only record is not taken for its records", () => {
  for (const key of ["><id>1</id>", " person_id='1'>"]) {
    const text = `<export><Person${key}<phone t='h' n='1'/><phone t='w' n='2'/></Person></export>`;
    assert.throws(() => decode("xml", text), /`record` to Person \(1\), phone \(2\)/);
  }
});

Deno.test("xml and logfmt: a misspelt field in an option is refused, and one that is only absent is not", () => {
  const text = "<r><o><total>1</total></o><o><total>2</total></o></r>",
    typed = (name) => ({ types: new Map([[name, "string"]]) });
  for (const options of [typed("totl"), { lists: ["totl"] }, { objects: ["totl"] }]) {
    assert.throws(() => decode("xml", text, options), /"totl".*Did you mean "total"/);
  }
  assert.throws(() => decode("logfmt", "total=1", typed("totl")), /Did you mean "total"/);
  assert.deepEqual(["Total", "note"].map((name) => toPlain(decode("xml", text, typed(name)).records[0]).total), [
    "1",
    1,
  ]);
});
