import assert from "node:assert/strict";
import fc from "fast-check";
import { scratch, shell, sohara } from "../support/cli.ts";
import { hasDuckdb } from "../support/duckdb.ts";

const ZONES = ["UTC", "America/New_York", "Asia/Kathmandu", "Europe/Berlin"];
const local = (zone) => `(t at time zone '${zone}')`;

/** Each expression beside the same in SQL. */
const CASES = [
  ["sum(map(items, i => i.qty * n))", "coalesce(list_sum([i.qty * n for i in items]), 0)::bigint"],
  ["filter(items, i => i.qty > n)", "list_filter(items, lambda i: i.qty > n)"],
  ["find(items, i => i.qty > n)", "list_filter(items, lambda i: i.qty > n)[1]"],
  ["any(items, i => i.qty > n)", "len(list_filter(items, lambda i: i.qty > n)) > 0"],
  ["all(items, i => i.qty > n)", "len(list_filter(items, lambda i: i.qty > n)) = len(items)"],
  ["map(items, i => map(items, j => i.qty - j.qty))", "[[i.qty - j.qty for j in items] for i in items]"],
  ["sort_by(items, i => [i.tag, i.qty])", "list_sort(items)"],
  [
    "unique(items[*].tag)",
    "list_filter([i.tag for i in items], lambda x, k: list_position([i.tag for i in items], x) = k)",
  ],
  ["regex_replace(s, '([a-c]+)(.)', '$2<$1>')", String.raw`regexp_replace(s, '([a-c]+)(.)', '\2<\1>', 'g')`],
  ["regex_replace(s, '(?i)[^a ]', '')", "regexp_replace(s, '[^a ]', '', 'gi')"],
  [
    "captures(s, '(?<x>[ab]+)(?<y>.?)')",
    "if(regexp_matches(s, '[ab]'), regexp_extract(s, '([ab]+)(.?)', ['x', 'y']), null)",
  ],
  ...["sqrt(x)", "ln(x)", "log10(x)", "exp(n / x / 1000)", "pow(x, n)", "md5(s)", "sha256(s)"].map((
    same,
  ) => [same, same]),
  ["format_number(n * x, 3)", "replace(format('{:,.3f}', n * x), '-0.000', '0.000')"],
  ["base64_encode(s)", "to_base64(encode(s))"],
  ["base64_decode(base64_encode(s))", "s"],
  ["url_encode(s)", "url_encode(s)"],
  ["url_decode(url_encode(s))", "s"],
  ...ZONES.flatMap((zone) => [
    ...["day", "week", "month", "quarter", "year"].map((unit) => [
      `date_trunc(t, '${unit}', '${zone}')`,
      `date_trunc('${unit}', ${local(zone)})::date`,
    ]),
    ...["second", "minute", "hour"].map((unit) => [
      `date_trunc(t, '${unit}', '${zone}')`,
      `strftime(t - (${local(zone)} - date_trunc('${unit}', ${local(zone)})), '%Y-%m-%dT%H:%M:%SZ')`,
    ]),
  ]),
];

const orNull = (values) => fc.option(values, { freq: 8 });
const small = fc.integer({ min: -5, max: 5 });
const record = fc.record({
  n: small,
  x: orNull(fc.integer({ min: 1, max: 1e9 }).map((cents) => cents / 100)),
  s: orNull(fc.string({ unit: fc.constantFrom(..."aAbc 1/+%~*é東😀\n"), maxLength: 70, size: "max" })),
  t: orNull(fc.date({ min: new Date("1960-01-01"), max: new Date("2036-01-01"), noInvalidDate: true })),
  items: fc.array(fc.record({ tag: fc.constantFrom("a", "b", "é"), qty: orNull(small) }), { maxLength: 5 }),
});
const COLUMNS =
  "{n: 'bigint', x: 'double', s: 'varchar', t: 'timestamptz', items: 'struct(tag varchar, qty bigint)[]'}";

Deno.test("functions agree with DuckDB's", { ignore: !hasDuckdb }, async () => {
  const records = fc.sample(record, { seed: 17, numRuns: 1000 });
  const expr = Object.fromEntries(CASES.map(([source], index) => [`r${index}`, source]));
  using folder = scratch({
    "in.jsonl": records.map((each) => JSON.stringify(each)).join("\n"),
    "flow.yaml": JSON.stringify({ steps: [{ type: "map", expr }] }),
    "query.sql": `set timezone = 'UTC';
      copy (select ${
      CASES.map(([, sql], index) => `${sql} as r${index}`)
    } from read_json('in.jsonl', columns = ${COLUMNS}))
      to '/dev/stdout' (format json)`,
  });
  const runs = await Promise.all([
    sohara(["run", "flow.yaml", "in.jsonl"], folder),
    shell("duckdb < query.sql | cat", folder),
  ]);
  const [ours, theirs] = runs.map(({ stdout, stderr }) => {
    const lines = stdout.trimEnd().split("\n");
    assert.equal(lines.length, records.length, stderr);
    return lines.map((line) => JSON.parse(line));
  });
  records.forEach((record, row) =>
    CASES.forEach(([source], index) => {
      const actual = ours[row][`r${index}`], expected = theirs[row][`r${index}`];
      // Libraries differ in the last digit of a power or a logarithm.
      if (typeof actual === "number" && Math.abs(actual / expected - 1) < 1e-15) return;
      assert.deepEqual({ source, record, result: actual }, { source, record, result: expected });
    })
  );
});
