import assert from "node:assert/strict";
import { formatOfContents } from "../../src/formats/sniff.ts";
import { convert, decode, encode, utf8 } from "../support/formats.ts";

const toJsonl = (input, options) => convert("csv", "jsonl", input, options);
const CLEAN = '{"name":"Ada","city":"Köln","age":36}\n{"name":"Ben","city":"Oslo","age":7}\n';

for (
  const [how, input] of Object.entries({
    "semicolons": "name;city;age\nAda;Köln;36\nBen;Oslo;7\n",
    "tabs": "name\tcity\tage\nAda\tKöln\t36\nBen\tOslo\t7\n",
    "pipes": "name|city|age\nAda|Köln|36\nBen|Oslo|7\n",
    "CRLF and no last line end": "name,city,age\r\nAda,Köln,36\r\nBen,Oslo,7",
    "CR alone": "name,city,age\rAda,Köln,36\rBen,Oslo,7\r",
    "blank rows": "\nname,city,age\n\nAda,Köln,36\n,,\n  \nBen,Oslo,7\n,,\n\n",
    "a sep line": "sep=;\nname;city;age\nAda;Köln;36\nBen;Oslo;7\n",
    "spaces around names": " name ,city,age \nAda,Köln,36\nBen,Oslo,7\n",
    "a space after each delimiter": 'name, city, age\nAda, "Köln", 36\nBen, Oslo, 7\n',
    "everything quoted": '"name","city","age"\n"Ada","Köln","36"\n"Ben","Oslo","7"\n',
    "empty columns at the edges": ",name,city,age,\n,Ada,Köln,36,\n,Ben,Oslo,7,\n",
    "a delimiter behind each row": "name,city,age\nAda,Köln,36,\nBen,Oslo,7,\n",
    "a delimiter behind the header": "name,city,age,\nAda,Köln,36\nBen,Oslo,7\n",
    "no space before a quote": 'name, city, age\nAda,"Köln", 36\nBen, Oslo, 7\n',
    "PowerShell's type line": '#TYPE System.Object\r\n"name","city","age"\r\nAda,Köln,36\r\nBen,Oslo,7\r\n',
    "a preamble of comments": "# a\n# b\n#\n# c\nname,city,age\nAda,Köln,36\nBen,Oslo,7\n",
    "a preamble longer than the table": "No:;1\n\nFrom:;2\nTo:;3\nSum:;4\n\nname;city;age\nAda;Köln;36\nBen;Oslo;7\n",
    "a title": "People\nname,city,age\nAda,Köln,36\nBen,Oslo,7\n",
    "a padded title": "People,,\nAs of May,,\n,,\nname,city,age\nAda,Köln,36\nBen,Oslo,7\n",
    "a title with another delimiter": "People, all\nname;city;age\nAda;Köln;36\nBen;Oslo;7\n",
    "a preamble": "Account;123\nOwner;Ada\n\nname;city;age\nAda;Köln;36\nBen;Oslo;7\n",
  })
) {
  Deno.test(`a file with ${how} reads as a clean one`, async () => {
    assert.equal(await toJsonl(input), CLEAN);
    assert.equal(await toJsonl(input, { cuts: Array.from(utf8(input).keys()) }), CLEAN);
    assert.equal(decode("csv", input).notes.length, /title|preamble/.test(how) ? 1 : 0);
  });
}

Deno.test("a table with neither names nor values keeps its rows", async () => {
  assert.equal(await toJsonl('""\n""\n""'), '{"column_1":""}\n{"column_1":""}\n');
});

Deno.test("what only looks like a number stays text, and CSV comes back byte for byte", async () => {
  const input = "a,b,c,d,e,f\n0123456789,+12123,004.56,10.1.2.3,8202522731445525542,1.10\n";
  assert.equal(
    await toJsonl(input),
    '{"a":"0123456789","b":"+12123","c":"004.56","d":"10.1.2.3","e":"8202522731445525542","f":1.10}\n',
  );
  for (const text of [input, 'v\n"b""""b"\n"x\ny"\n', "a,b\nTRUE,N/A\nFalse,1\n", 'a,b\n"",\n', 'v\n""\n" "\n']) {
    assert.equal(await convert("csv", "csv", text), text);
  }
});

Deno.test("a column's type comes from its first block, and a later misfit stays text", async () => {
  assert.equal(
    await toJsonl("n,b,t\n1,TRUE,\nN/A,,x\n,false,\n"),
    '{"n":1,"b":true,"t":""}\n{"n":"N/A","b":null,"t":"x"}\n{"n":null,"b":false,"t":""}\n',
  );
  const late = (cuts) => decode("csv", `n\n${"1\n".repeat(2000)}007\n`, { cuts }).records.map((row) => row.get("n"));
  assert.deepEqual([late([3000])[0], late([3000])[2000], late([])[0]], [1, "007", "1"]);
});

Deno.test("options override what would be inferred", async () => {
  for (
    const [input, options, expected] of [
      ["Zip,n\n10115,007\n", { types: new Map([["zip", "string"], ["n", "int"]]) }, '{"Zip":"10115","n":7}'],
      ["a\n1\n", { infer: false }, '{"a":"1"}'],
      ["a;b;c\n1.234,50;1.2.3;-0,5\n", { decimal: "," }, '{"a":1234.50,"b":"1.2.3","c":-0.5}'],
      ['a,b\n"1,234.5","1,23"\n', { thousands: "," }, '{"a":1234.5,"b":"1,23"}'],
      [
        "a;b;c;d\n1.234;+2,50;−3,5;192.168.100.200\n",
        { decimal: "," },
        '{"a":1234,"b":2.50,"c":-3.5,"d":"192.168.100.200"}',
      ],
      ["a;b\n1’234.5;1'23'456\n", { thousands: "'" }, '{"a":1234.5,"b":123456}'],
      ["a;b\n1.234;1,5\n", { decimal: "." }, '{"a":1.234,"b":"1,5"}'],
      ["0.5,0.9\n1,2\n", { header: true }, '{"0.5":1,"0.9":2}'],
      ["land,1/22/20\nDE,2\n", {}, '{"land":"DE","1/22/20":2}'],
      ["a,b\n?,?\n", { nulls: ["?"] }, '{"a":null,"b":null}'],
      ["1,2\n", { columns: ["a", "b"] }, '{"a":1,"b":2}'],
      ["A,b\n1,2\n", { columns: ["a", "b"] }, '{"a":1,"b":2}'],
      ["1,2\n", { header: false }, '{"column_1":1,"column_2":2}'],
      ["x,y\na,b\n1,2\n", { skip_rows: 1 }, '{"a":1,"b":2}'],
      ["a,b,c\nx\n", { ragged: true }, '{"a":"x","b":null,"c":null}'],
      ['a,b\n5" disk,x\n', { quotes: "loose" }, '{"a":"5\\" disk","b":"x"}'],
      ['a,b\n"x,y"\n', { quotes: "none" }, '{"a":"\\"x","b":"y\\""}'],
      ["x,x,x_2,,2024\n1,2,3,4,5\n", {}, '{"x":1,"x_3":2,"x_2":3,"column_4":4,"2024":5}'],
    ]
  ) assert.equal(await toJsonl(input, options), `${expected}\n`);
  assert.throws(
    () => toJsonl("zip\n1\n", { types: new Map([["zap", "string"]]) }),
    /in:1: a type is given for .* Did you mean "zip"/,
  );
});

Deno.test("a bad row is named by its line and its fix, and spoils no other", () => {
  const { records, errors } = decode("csv", 'a,b\n"x\ny",1\n1\n1,2,3\n5" disk,1\n"x"y,1\nlast,2\n', {
    quotes: "strict",
  });
  assert.equal(records.length, 2);
  [
    /^in:4: .*`ragged: true`/,
    /^in:5: .*3 fields, but the header has 2/,
    /^in:6: field 1 \("a"\).*`quotes: loose`/,
    /^in:7: .*closing quote/,
  ]
    .forEach((pattern, index) => assert.match(errors[index], pattern));
  assert.match(
    decode("csv", 'a,b\n1,2\n3,"open\n4,5\n').errors[0],
    /^in:3: the quote that opens field 2 \("b"\) is never closed/,
  );
  assert.match(decode("csv", "a,b\r1,2\r3\r").errors[0], /^in:3:/);
});

Deno.test("a header with a name missing is not taken for a title", () => {
  assert.throws(() => decode("csv", "a,b\nx,y,z\n1,2,3\n"), /may be "a,b", or "x,y,z".*`skip_rows: 0`.*`skip_rows: 1`/);
  assert.match(decode("csv", "name\nSmith, John\nDoe, Jane\n").errors[0], /^in:2: .*`skip_rows`/);
});

Deno.test("bytes that are not UTF-8 name the encoding option", () => {
  const input = Uint8Array.of(...utf8("a|b\nx|y\n1|"), 0x96, 0x7c, 0xce, 0xf7, ...utf8("\n2|"), 0xe9, 0x0a);
  const { errors, records } = decode("csv", input);
  assert.deepEqual([records.length, errors.map((error) => /^in:(\d).*`encoding`/.exec(error)?.[1])], [1, ["3", "4"]]);
});

Deno.test("CSV output never drops or shifts a value", async () => {
  assert.equal(
    await convert("jsonl", "csv", '{"a":1,"b":2}\n{"b":4,"a":3}\n{"a":5,"c":[6, {}]}\n'),
    'a,b,c\n1,2,\n3,4,\n5,,"[6,{}]"\n',
  );
  await assert.rejects(
    convert("jsonl", "csv", '{"a":1}\n{"a":5,"c":6}\n', { cuts: [8] }),
    /field "c" has no column.*`columns`/,
  );
  await assert.rejects(convert("jsonl", "csv", "1\n"), /must be an object/);
  assert.equal(await encode("csv", decode("jsonl", '{"a":1,"b":2}').batches, { columns: ["b", "z"] }), "b,z\n2,\n");
  assert.equal(await convert("csv", "tsv", "a,b\n"), "a\tb\n");
});

Deno.test("`excel` keeps text from becoming a formula", async () => {
  const { batches } = decode("jsonl", '{"=h":"=1+2","b":-5,"c":"@x,y","d":"-2+3"}');
  assert.equal(await encode("csv", batches, { excel: true }), `\ufeff'=h,b,c,d\n'=1+2,-5,"'@x,y",'-2+3\n`);
});

Deno.test("a table aligns by display width and shows control characters", async () => {
  assert.equal(
    await convert("jsonl", "table", '{"city":"東京","n":5}\n{"city":"a\\u001b","n":120}\n'),
    "city       n\n-------  ---\n東京       5\na\\u001b  120\n",
  );
});

Deno.test("a real header is not taken for a title", () => {
  for (
    const [input, names] of Object.entries({
      "tags\na;b;c\nd;e;f\ng;h;i\n": ["tags"],
      "Agent\nMoz (X11; Linux; x64)\nMoz (Win; NT; x64)\n": ["Agent"],
      "address\n1 Main St, Salem, IL\n2 Oak Rd, Dover, DE\n": ["address"],
      "Name,Tags\nx,a;b;c\ny,d;e;f\nz,1,g;h;i\n": ["Name", "Tags"],
      "Name,City,Note\n\nBob,NY\nAl,LA\nCy,SF\n": ["Name", "City", "Note"],
      "Name,City\n\nBob,NY,\nAl,LA,\nCy,SF,\n": ["Name", "City"],
      "Name,City,,\n\nBob,NY,,\nAl,LA,moved,\nCy,SF,,\n": ["Name", "City", "column_3"],
      ",Count\nfoo,NA\nbar,3\nbaz,4\n": ["column_1", "Count"],
      "name,,\nBob,NY,x\nAl,LA,y\n": ["name", "column_2", "column_3"],
    })
  ) {
    const { batches, notes } = decode("csv", input);
    assert.deepEqual([batches[0].backing.shapes[0].names, notes], [names, []], input);
  }
});

Deno.test("a title is skipped above years, and above a table of only text", async () => {
  for (const title of ["Population\n", "Population,,\n", "Population,,\n,,\n", "Of,May\n\n"]) {
    assert.equal(await toJsonl(`${title}name,city,land\nAda,Köln,DE\n`), '{"name":"Ada","city":"Köln","land":"DE"}\n');
  }
  for (const title of ["Population\n", "Population,,\n", "Population,,\n,,\n"]) {
    assert.equal(await toJsonl(`${title}land,2020,2021\nDE,83,84\n`), '{"land":"DE","2020":83,"2021":84}\n');
  }
});

Deno.test("a line above rows of only text is a title on evidence, and otherwise the user is asked", () => {
  for (const input of ["Tags\nred;green;blue\nup;down;left\n", "Place\nMain St,Salem,IL\nOak Rd,Dover,DE\n"]) {
    assert.throws(() => decode("csv", input), /in:1: "\w+" may be a title .* `skip_rows: 1`.* `delimiter: (tab|",")`/);
    assert.equal(decode("csv", input, { skip_rows: 1 }).records.length, 1);
    assert.deepEqual(
      decode("csv", input, { delimiter: "\t" }).records.flatMap((record) => [...record.values()]),
      input.split("\n").slice(1, -1),
    );
  }
  const people = Array.from("ABCDEFGHIJ", (letter) => `${letter}da;${letter}@x.org\n`).join("");
  for (const input of [`Staff\nName;Mail\n${people}`, "Staff in 2026\nName;City;Land\nAda;Rome;Italy\n"]) {
    assert.equal(decode("csv", input).batches[0].backing.shapes[0].names[0], "Name");
  }
});

Deno.test("a head that can be read in two ways, or is no CSV, is refused with the cause", () => {
  for (
    const [input, message] of [
      ['"01/02/2026","-5.00","SHOP"\n"01/03/2026","-6.00","CAFE"\n', /looks like a record.*`header: false`/],
      [",".repeat(200_000) + "a\n1\n", /limit of 100,000 columns/],
      ["<html><body><table></table></body></html>\n", /HTML or XML/],
      ['[{"a":1,"b":2}]\n', /`format: json`/],
    ]
  ) assert.throws(() => decode("csv", input), message);
});

Deno.test("a header in brackets is not taken for JSON, nor broken JSON for CSV", () => {
  for (const text of ["[id],[name]\n1,a", "[Größe]\n1", "[2024];[2025]\n", "[time] s\tx", "{key},value", "[a,b],c"]) {
    assert.equal(formatOfContents(utf8(text)), "csv", text);
  }
  for (const text of ["[1]\n[2]", "[] []", "[true]", "[NaN]", '[{"a":}],', "{a:1}", "{}", "[", '["a"]', "[1,x]"]) {
    assert.equal(formatOfContents(utf8(text)), "json", text);
  }
});

Deno.test("a stray CR changes neither where lines end nor their numbers", () => {
  assert.deepEqual(decode("csv", '"a\rb",c\n1,2\n3,4\n').lines, [2, 3]);
  assert.deepEqual(decode("csv", "a,b\r\r\n1,2\r\r\n3,4\r\r\n").lines, [2, 3]);
  assert.deepEqual(decode("csv", 'a,b\r1,"x\ny"\r3,4\r').lines, [2, 3]);
  assert.deepEqual(decode("jsonl", "1\r\r\n2\r\r\n").errors, []);
  assert.equal(decode("text", "10%\r100%\ndone\nnext\n").records.length, 3);

  const head = "a,b\r\n" + "1,2\r\n".repeat(1000) + "3,4\r";
  const { lines } = decode("csv", head + "\n5,6\r\n7,8\r\n", { cuts: [head.length, head.length + 10] });
  assert.deepEqual(lines.slice(-3), [1002, 1003, 1004]);
});

Deno.test("a pipe that goes quiet behind a title and its header reads as a file does", async () => {
  const head = "People,,\nname,city,age\n";
  assert.equal(await toJsonl(`${head}Ada,Köln,36\nBen,Oslo,7\n`, { cuts: [head.length], stalls: true }), CLEAN);
});
