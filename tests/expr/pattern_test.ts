import assert from "node:assert/strict";
import fc from "fast-check";
import { fromPlain } from "../../src/data/value.ts";
import { compile } from "../../src/expr/compile.ts";
import { patternOf } from "../../src/expr/pattern.ts";
import { byteMatcherOf } from "../../src/expr/pattern/byte_matcher.ts";
import { Cost } from "../../src/expr/pattern/cost.ts";
import { scratch, sohara } from "../support/cli.ts";
import { batchOf, evaluate, recorder, scope } from "./support.ts";

const HOSTILE = "a".repeat(60) + "!";

Deno.test("a pattern that backtracks without end still gives its answer", () => {
  for (const pattern of ["(?i)^(a+)+$", "^(\\p{L}+\\s?)*$", "^(a|a){1,99}$", "(?<=^)(a*)*b", "^(\\w|\\D)+$\\d"]) {
    assert.equal(patternOf(pattern).test(HOSTILE), false, pattern);
  }
  assert.equal(patternOf("\\s+$").test(" ".repeat(500_000) + "x"), false);
  const match = patternOf("(?i)^(?:(A+)+$|(?<run>a+)(x)?!)").exec(HOSTILE)!;
  assert.deepEqual([match[1], match[3], match.groups!.run], [undefined, undefined, "a".repeat(60)]);
});

Deno.test("a pattern that no linear engine can run works, and fails the text on which it is slow", () => {
  const pattern = patternOf("^(?=a)(a+)+\\1$");
  assert.throws(() => pattern.test(HOSTILE), /takes over 1 second/);
  assert.equal(pattern.test("a".repeat(60)), true);
});

Deno.test("replacing and capturing are guarded too, and give the same in either engine", () => {
  const source = "(?:a+)+b|(?<sign>[!😀])|(é?)", slow = patternOf(source);
  assert.equal(slow.replace(`${HOSTILE}ab`, "$<sign>"), HOSTILE);
  const text = fc.string({ unit: fc.constantFrom(..."ab!é😀\n"), maxLength: 8 });
  const replacement = fc.string({ unit: fc.constantFrom("-", "$1", "$2", "$<sign>", "$&", "$$"), maxLength: 3 });
  // This finds the same matches without backtracking.
  const quick = new RegExp(source.replace("(?:a+)+", "a+"), "gu");
  fc.assert(
    fc.property(text, replacement, (text, replacement) => {
      assert.equal(slow.replace(HOSTILE + text, replacement), (HOSTILE + text).replace(quick, replacement));
    }),
    { seed: 17 },
  );
  const record = JSON.stringify({ s: HOSTILE });
  assert.equal(evaluate("captures(s, '^(?<run>a+)+$|(?<sign>!)')", record), '{"run":null,"sign":"!"}');
  assert.throws(() => evaluate("regex_replace(s, '^(?=a)(a+)+$', '')", record), /takes over 1 second/);
});

Deno.test("matching bytes gives what matching strings does", () => {
  const { source } = fc.letrec((tie) => ({
    atom: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom("a", "b", ".", "\\w", "[^b]", "[(a]", "\\(", "é"),
      fc.tuple(fc.constantFrom("(", "(?:"), tie("source")).map(([open, body]) => `${open}${body})`),
    ),
    term: fc.oneof(
      fc.constantFrom("^", "$", "a*", "[ab]+", ".+?", "b{1,2}", ".{2}", "\\w*?", ""),
      fc.tuple(tie("atom"), fc.constantFrom("", "", "?", "??")).map((parts) => parts.join("")),
    ),
    source: fc.array(fc.array(tie("term"), { maxLength: 3 }).map((x) => x.join("")), { minLength: 1, maxLength: 2 })
      .map((x) => x.join("|")),
  }));
  const texts = fc.array(fc.string({ unit: fc.constantFrom(..."aaabbbA(\né"), maxLength: 6 }), { minLength: 8 });
  const replacement = fc.string({
    unit: fc.constantFrom("-", "$", "$1", "$2", "$<x>", "$&", "$$", "$'", "0"),
    maxLength: 3,
  });
  const all = compile(
    { source: "[regex_replace(s, p, r), extract(s, p, 0), captures(s, p), captures(s, p).x]" },
    scope,
  );
  let compiledCount = 0;
  fc.assert(
    fc.property(source, source, fc.constantFrom("", "i", "s"), texts, replacement, (a, b, flag, texts, r) => {
      const body = `(?<x>${a})${b}`, native = new RegExp(body, flag), p = flag ? `(?${flag})${body}` : body;
      if (byteMatcherOf(native)) compiledCount++;
      const resultOf = all.bind(batchOf(texts.map((s) => fromPlain({ s, p, r }))), recorder());
      texts.forEach((s, row) => {
        const match = native.exec(s), x = match?.groups.x ?? null;
        const replaced = s.replace(new RegExp(body, `${flag}g`), r);
        assert.deepEqual(resultOf(row), [replaced, match?.[0] ?? null, match && new Map([["x", x]]), x]);
      });
    }),
    { seed: 17, numRuns: 1000 },
  );
  assert.ok(compiledCount > 300);
});

Deno.test("a pattern takes an emoji for one character", () => {
  assert.equal(evaluate("regex_replace('😀-a', '[^\\-]', '*')"), '"*-*"');
  assert.equal(evaluate("extract('😀{a', '^.')"), '"😀"');
  assert.equal(evaluate("regex_replace('{a}', '{|}', '')"), '"a"');
});

Deno.test("everyday patterns run unguarded on everyday texts", () => {
  const line = '10.0.0.1 - ada [04/Mar/2026:10:00:00 +0000] "GET /shop/items?page=2 HTTP/1.1" 200 512 "-" "curl/8.5"';
  const patterns = [
    /^(\S+) \S+ \S+ \[([^\]]+)\] "(\w+) (\S+) [^"]*" (\d+) (\d+)/,
    /^(.*?) - .*? \[(.*?)\] "(.*?)" (\d+)/,
    /"(GET|POST|PUT) ([^ ?]+)/i,
    /[\w.+-]+@[\w-]+(\.[\w-]+)+/,
    /^(?!10\.)\d{1,3}(\.\d{1,3}){3}/,
    /shop.*page/,
  ];
  for (const pattern of patterns) assert.ok(new Cost(pattern).isLow(line), String(pattern));
});

Deno.test("whatever counts as cheap is quick", () => {
  const { source } = fc.letrec((tie) => ({
    atom: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom("a", "a", "b", ".", "\\w", "[^b]", "[ab]", "é", "\\S", "(?:)", "\\1"),
      fc.tuple(fc.constantFrom("(", "(?:", "(?:", "(?="), tie("source")).map(([open, body]) => `${open}${body})`),
      tie("source").map((body) => `(?:(?<!${body}))`),
    ),
    term: fc.tuple(tie("atom"), fc.constantFrom("", "*", "+", "?", "*?", "{2,}", "{9}", "{0,30}")).map((x) =>
      x.join("")
    ),
    source: fc.array(fc.array(tie("term"), { maxLength: 4 }).map((x) => x.join("")), { minLength: 1, maxLength: 2 })
      .map((x) => x.join("|")),
  }));
  fc.assert(
    fc.property(source, fc.constantFrom("", "^"), fc.constantFrom("a", "ab", "aab", "é", "b"), (body, start, unit) => {
      const pattern = new RegExp(`${start}(?:${body})!`), cost = new Cost(pattern);
      const text = [20_000, 500, 60, 15].map((count) => unit.repeat(count)).find((text) => cost.isLow(text));
      if (text === undefined) return;
      const before = process.cpuUsage();
      pattern.test(text);
      assert.ok(process.cpuUsage(before).user < 2e6);
    }),
    { seed: 14, numRuns: 1000 },
  );
});

Deno.test("the command bounds patterns in conditions, extract and rules", async () => {
  using folder = scratch({
    "flow.yaml": `steps:
      - { type: map, expr: { found: 'extract(s, "(?i)^(a+)+$|(!)", 2)', is: 's matches "(?i)^(a+)+$"' }, drop: [n] }
      - { type: assert, on_fail: filter, expect: [{ field: s, op: matches, value: "(?i)^(a+)+$|!" }] }`,
  });
  const { stdout } = await sohara(["run", "flow.yaml"], { ...folder, stdin: `n,s\n1,${HOSTILE}\n` });
  assert.deepEqual(JSON.parse(stdout), { s: HOSTILE, found: "!", is: false });
});
