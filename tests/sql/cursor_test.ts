import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { DatabaseSync } from "node:sqlite";
import fc from "fast-check";
import { ByteWriter, decodeText } from "../../src/bytes/bytes.ts";
import { needleOf, ValueColumn } from "../../src/data/column.ts";
import { toJson, toText } from "../../src/data/json_write.ts";
import { realDatabases } from "../../src/sql/mod.ts";
import { CURSOR_ROWS } from "../../src/sql/rows.ts";
import { scratch } from "../support/cli.ts";
import { postgresTest, sharedPostgres } from "../support/postgres.ts";

const SAMPLING = { seed: 11, numRuns: 2 * CURSOR_ROWS + 7 };
const long = fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n });
const text = fc.oneof(
  fc.string(),
  fc.string({ unit: "binary" }),
  fc.string({ unit: fc.constantFrom(...'\0\ufeff",\\\n é'), size: "medium" }),
);

/** All that a step can learn of a cell. */
function answersOf(column, row, needle) {
  const written = (write) => {
    const out = new ByteWriter();
    out.text("2000-01-01 00:00:00+00");
    write(out);
    return decodeText(out.bytes, 0, out.at);
  };
  return [
    column.value(row),
    column.number(row),
    column.isNull(row),
    column.isText(row, needle),
    written((out) => column.writeText(row, out)),
    written((out) => column.writeKey(row, out)),
    written((out) => column.writeJson(row, out, false)),
    written((out) => column.writeJson(row, out, true)),
  ];
}

/** The chunks are all fetched first, since a later one must not spoil those before it. */
async function assertCursorGives(database, sql, params, rows) {
  let next = 0;
  for (const { cells, size } of await Array.fromAsync(database.cursor(sql, params))) {
    for (let row = 0; row < size; row++) {
      const expected = rows[next++].map((value) => [new ValueColumn([value]), needleOf(toText(value))]);
      assert.deepEqual(
        cells.map((column, index) => answersOf(column, row, expected[index][1])),
        expected.map(([column, needle]) => answersOf(column, 0, needle)),
      );
    }
  }
  assert.equal(next, rows.length);
}

Deno.test("SQLite: a cursor gives every cell as it was stored, in the query's order", async () => {
  using folder = scratch();
  const path = folder.path("a.db");
  const cell = fc.oneof(fc.constant(null), long, fc.bigInt(-9n, 9n), fc.double({ noNaN: true }), text, fc.uint8Array());
  const stored = fc.sample(fc.tuple(cell, fc.option(text), cell), SAMPLING);
  {
    using connection = new DatabaseSync(path);
    connection.exec("create table t (a, s text, b); begin");
    const insert = connection.prepare("insert into t values (?, ?, iif(?4, x'', ?3))");
    // The driver would bind empty bytes as null.
    const isEmptyBlob = (cell) => cell instanceof Uint8Array && cell.length === 0;
    for (const row of stored) {
      if (isEmptyBlob(row[0])) row[0] = null;
      insert.run(...row, +isEmptyBlob(row[2]));
    }
    connection.exec("commit");
  }
  const spelt = (cell) => {
    if (cell instanceof Uint8Array) return JSON.stringify(`\\x${Buffer.from(cell).toString("hex")}`);
    return typeof cell === "bigint"
      ? String(cell)
      : JSON.stringify(Math.abs(cell) === Infinity && typeof cell === "number" ? String(cell) : cell);
  };
  // In the second half, a column that is declared as text holds anything.
  const sql =
    "select * from (select s, a, a from t order by rowid desc limit -1) union all select b, s, a from t where ?";
  const expected = [...stored.map(([a, s]) => [s, a, a]).reverse(), ...stored.map(([a, s, b]) => [b, s, a])];
  const database = await realDatabases.open({ path }, "read"),
    threaded = await realDatabases.open({ path }, "read", "thread");
  try {
    const { rows } = await database.query(sql, [1]);
    assert.deepEqual(rows.map(toJson), expected.map((row) => `[${row.map(spelt)}]`));
    await assertCursorGives(database, sql, [1], rows);
    await assertCursorGives(threaded, sql, [1], (await threaded.query(sql, [1])).rows);
  } finally {
    await Promise.all([database.close(), threaded.close()]);
  }
});

Deno.test("SQLite: rows may be as wide as it allows, and cursors may be interleaved", async () => {
  using folder = scratch();
  const database = await realDatabases.open({ path: folder.path("a.db") }, "create");
  try {
    for (const width of [1000, 1001, 2000]) {
      const row = Array.from({ length: width }, (_, index) => index);
      await assertCursorGives(database, `values (${row}), (${row})`, [], [row, row]);
    }
    const cursors = [0, 1e6].map((from) =>
      database.cursor(`with c(n) as (select ${from} union all select n + 1 from c) select n from c`, [])
    );
    const firsts = [];
    for (const cursor of [...cursors, ...cursors]) firsts.push((await cursor.next()).value.cells[0].value(0));
    assert.deepEqual(firsts, [0, 1e6, CURSOR_ROWS, 1e6 + CURSOR_ROWS]);
    for (const cursor of cursors) await cursor.return();
  } finally {
    await database.close();
  }
});

postgresTest("PostgreSQL: a cursor gives what a query gives, for every type", async () => {
  const oneOf = (arbitrary, ...rare) => fc.option(fc.oneof(arbitrary.map(String), fc.constantFrom(...rare)));
  const storable = text.map((each) => each.replaceAll("\0", ""));
  const date = fc.date({ min: new Date("0001-01-01"), max: new Date("9999-01-01"), noInvalidDate: true });
  const time = oneOf(date.map((each) => each.toISOString()), "infinity", "-infinity", "0044-03-15 BC", "12345-01-01");
  const decimal = fc.tuple(long, fc.integer({ min: -30, max: 5 })).map((parts) => parts.join("e"));
  const types = {
    text: oneOf(storable, "", "x".repeat(300)),
    "char(3)": oneOf(fc.string({ maxLength: 3 }), ""),
    int8: oneOf(long, "0", "-1", "9007199254740993", "-999999999999999"),
    int4: oneOf(fc.integer(), "0"),
    float8: oneOf(fc.double(), "-0", "0.0001", "123.25", "Infinity", "NaN"),
    float4: oneOf(fc.float({ min: 1, max: 1e6 }), "0.1"),
    numeric: oneOf(decimal, "0", "-0.00", "1.10", "NaN", "-Infinity"),
    date: time,
    timestamp: time,
    timestamptz: time,
    bytea: oneOf(fc.uint8Array().map((bytes) => `\\x${Buffer.from(bytes).toString("hex")}`), ""),
    bool: oneOf(fc.boolean(), "t"),
    json: oneOf(fc.json({ maxDepth: 1 }), "[1.10]"),
    uuid: fc.option(fc.uuid()),
    "text[]": oneOf(fc.constant("{a,NULL}"), "{}"),
    "timestamptz[]": oneOf(fc.constant("{2024-02-29}"), "{}"),
  };
  const given = fc.sample(fc.tuple(...Object.values(types)), { ...SAMPLING, numRuns: CURSOR_ROWS + 300 });
  const params = [JSON.stringify(given)], cells = Object.keys(types).map((type, at) => `(row ->> ${at})::${type}`);
  const sql = `select ${cells} from jsonb_array_elements($1::text::jsonb) row`;
  const database = await realDatabases.open({ url: sharedPostgres().url() }, "read");
  try {
    const { rows } = await database.query(sql, params);
    assert.deepEqual(
      rows.map(([text, , int8, , float8]) => [text, int8 === null ? null : String(int8), float8]),
      given.map(([text, , int8, , float8]) => [text, int8, /\d$/.test(float8) ? Number(float8) : float8]),
    );
    await assertCursorGives(database, sql, params, rows);
    const failing = "select 'x', 1 / (n - 5000) from generate_series(1, 9999) n";
    await assert.rejects(Array.fromAsync(database.cursor(failing, [])), /division by zero/);
    await assertCursorGives(database, "select 'after', 1", [], [["after", 1]]);
  } finally {
    await database.close();
  }
});
