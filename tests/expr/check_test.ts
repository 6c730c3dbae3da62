import assert from "node:assert/strict";
import fc from "fast-check";
import { RecordError } from "../../src/util/errors.ts";
import { checkExpression, ExpressionError, splitTemplate } from "../../src/expr/check.ts";
import { evaluate, scope } from "./support.ts";

const check = (source) => checkExpression(source, { vars: scope.vars, hasState: false });

Deno.test("a faulty expression is refused with the place and the fix", () => {
  for (
    const [source, offset, message] of [
      ["a = 1", 2, /Write "=="/],
      ["(a = 1)", 3, /Write "=="/],
      ["a <> 1", 2, /Write "!="/],
      ["a AND b", 2, /"and" in lower case/],
      ["NOT a", 0, /not in lower case/],
      ["a == True", 5, /true in lower case/],
      ["a is null", 2, /"== null"/],
      ["unit price > 1", 5, /\$\["unit price"\]/],
      ["a == “x”", 5, /straight quotes/],
      ["a > 1,5", 5, /has a point/],
      ["1 < a < 5", 6, /do not chain/],
      ["day > 2026-01-31", 6, /needs quotes/],
      ["name.upper()", 5, /no methods/],
      ["$name", 0, /write name for the field/],
      ["a +", 3, /ends where a value should be/],
      ["", 0, /ends where a value should be/],
      ["'abc", 0, /never closed/],
      ["'${a'", 1, /never closed/],
      ["1 + uper(a)", 4, /Did you mean "upper"/],
      ["length(a)", 0, /Did you mean "len"/],
      ["constructor(a)", 0, /no function "constructor"/],
      ["round()", 0, /takes 1 to 2 arguments, but is given 0/],
      ["a > ${limt}", 6, /no var "limt". Did you mean "limit"/],
      ["var('x')", 4, /no var "x"/],
      ["'x${1 + nope(a)}'", 8, /no function "nope"/],
      ["a matches '('", 10, /not a regular expression/],
      ["date(a, 'DD/MM/YYYY')", 8, /is not a format/],
      ["date(a, null, 'Europe/Berln')", 14, /Did you mean "Europe\/Berlin"/],
      ["format_date(a, '%Q')", 15, /has no %Q/],
      ["map(items, qty * 2)", 11, /needs an arrow here/],
      ["map(items)", 0, /takes 2 arguments, but is given 1/],
      ["filter(i => i, items)", 7, /takes no arrow here/],
      ["int(a => 5)", 4, /To compare, write ">="/],
      ["a => 5", 2, /Write ">=" to compare/],
      ["map(a, (x, i) => x)", 7, /arrow with one name/],
      ["map(a, lambda x: x)", 7, /arrow with one name/],
      ["map(a, x -> x)", 9, /Write an arrow as i => i.qty/],
      ["map(a, null => 1)", 7, /another name/],
      ["map(a, i => ${i})", 14, /no var "i"/],
      ["map(a, i => nope(i))", 12, /no function "nope"/],
      ["a.map(i => i)", 2, /no methods.*Write map\(array, item => value\)/],
      ["a ** 2", 2, /Write pow/],
      ["regex_replace(a, '(', '')", 17, /not a regular expression/],
      ["regex_replace(a, '(a)', '\\1')", 24, /write \$1 in place of \\1/],
      ["regex_replace(a, '(a)', '$2')", 24, /no group 2/],
      ["regex_replace(a, '(a)', '$0')", 24, /write \$& for the whole match/],
      ["regex_replace(a, '(?<x>a)', '$<y>')", 28, /no group "y"/],
      ["captures(a, '(a)')", 12, /no named group/],
      ["captures(a, '(?P<x>a)')", 12, /name a group as/],
      ["date_trunc('month', a)", 11, /the time comes first/],
      ["date_trunc(a, 'decade')", 14, /not a unit/],
      ["date_trunc(a, 'day', 'Mars')", 21, /not a time zone/],
      ["format_number(a, '%.2f')", 17, /not a count of digits/],
      ["format_number(a, 2, ',', ',')", 25, /can't be the decimal mark/],
      ["hmac(a, b, 'crc')", 11, /not one of the algorithms/],
      ["date_diff(a, b, 'fortnights')", 16, /not a unit/],
    ]
  ) {
    assert.throws(() => check(source), { name: "ExpressionError", offset, message }, source);
  }
});

Deno.test("a function of another tool leads to ours, and an unknown one to none", () => {
  const hints = {
    "REGEXP_REPLACE gsub": /Write regex_replace\(text, pattern, new\)/,
    "toUpperCase ascii_upcase UPPER": /Did you mean "upper"/,
    "startsWith": /Did you mean "starts_with"/,
    "fmtnum toFixed": /Did you mean "format_number"/,
    "IF ifelse": /condition \? a : b/,
    "stddev_samp STDEV": /reducer stddev in an `aggregate`/,
    "lag ROW_NUMBER": /`window` step/,
    "melt": /step `unpivot`/,
    "sqtr": /Did you mean "sqrt"/,
    "sin tan cos lg stt rand sha1 repeat index": /no function "\w+"\.$/,
  };
  for (const [names, message] of Object.entries(hints)) {
    for (const name of names.split(" ")) assert.throws(() => check(`${name}(a)`), { message }, name);
  }
});

Deno.test("nesting of any kind is bounded, and works up to the bound", () => {
  const kinds = [
    (n) => "(".repeat(n) + "a" + ")".repeat(n),
    (n) => "a" + " + a".repeat(n),
    (n) => "-".repeat(n) + "a",
    (n) => "not ".repeat(n) + "a",
    (n) => "a" + ".a".repeat(n),
    (n) => "a" + "[*]".repeat(n),
    (n) => "abs(".repeat(n) + "a" + ")".repeat(n),
    (n) => "any([1], a => ".repeat(n / 2) + "a" + ")".repeat(n / 2),
    (n) => "a > 1 ? 1 : ".repeat(n) + "a",
    (n) => '"${'.repeat(n / 2) + "a" + '}"'.repeat(n / 2),
  ];
  for (const kind of kinds) {
    assert.match(evaluate(kind(250), '{"a":1}'), /^(1|251|true|null|"1")$/);
    assert.throws(() => check(kind(20_000)), /more than 256/);
  }
});

Deno.test("the checker tells which environment variables an expression reads", () => {
  assert.deepEqual(check("a.b + ${env:A} + '${env:B:-x}${c}' + env('C') + ${limit}"), {
    stateKeys: [],
    envNames: ["A", "B", "C"],
    requiredEnvNames: ["A"],
  });
});

Deno.test("a template is cut at each placeholder, in which braces and quotes nest", () => {
  const cut = (text) => splitTemplate(text).map((part) => [part.isPlaceholder, part.text, part.offset]);
  assert.deepEqual(cut("a$${b}${ {x: '}'}.x }!"), [[false, "a${b}", 0], [true, " {x: '}'}.x ", 8], [false, "!", 21]]);
  assert.deepEqual(cut('${"${a ?? "}"}"}${env:A:-it\'s}'), [[true, '"${a ?? "}"}"', 2], [true, "env:A:-it's", 18]]);
  assert.throws(() => cut("ab${c"), { offset: 2 });
});

Deno.test("any run of tokens is refused or evaluated, and never crashes", () => {
  const tokens = fc.constantFrom(
    ...String.raw`a $ . [ ] * ( ) { } , : ? ?? - + / == < in not 1 .5 " ' \ ${"${"} len(`.split(" "),
    " ",
  );
  fc.assert(
    fc.property(fc.array(tokens, { maxLength: 8 }), (parts) => {
      try {
        evaluate(parts.join(""), '{"a":[1,{"a":"x"}]}');
      } catch (error) {
        assert.ok(error instanceof ExpressionError || error instanceof RecordError, error);
      }
    }),
    { seed: 1, numRuns: 10_000 },
  );
});
