import assert from "node:assert/strict";
import { freePort } from "../support/ports.ts";
import { PASSWORD, postgresTest, sharedPostgres } from "../support/postgres.ts";
import { connect } from "./support.ts";

const postgres = () => connect({ url: sharedPostgres().url() });

postgresTest("PostgreSQL: values are exact both ways", async () => {
  await using db = await postgres();
  const cases = [
    ["int8", "8202522731445525542"],
    ["numeric", "-12345678901234567890.1230"],
    ["numeric", `"NaN"`],
    ["float8", "0.1"],
    ["bool", "false"],
    ["text", `"007"`],
    ["date", `"2024-02-29"`],
    ["timestamp", `"2024-02-29T10:00:00.123456"`],
    ["timestamptz", `"2024-02-29T10:00:00.123456Z"`],
    ["json", `{"b":8202522731445525542,"a":[1.10]}`],
    ["jsonb", `[{"a":8202522731445525542},"x"]`],
    ["bytea", `"\\\\x00ff"`],
    ["bytea[]", `["\\\\x00ff"]`],
    ["int8[]", "[[8202522731445525542,null],[1,2]]"],
    ["text[]", `["a,\\"b\\\\","NULL",null,""]`],
    ["bool[]", "[true,false]"],
    ["jsonb[]", `[{"a":1.10}]`],
    ["timestamptz[]", `["2024-02-29T10:00:00.000001Z"]`],
    ["uuid", `"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"`],
    ["int4", "null"],
  ];
  // The driver takes other paths once a statement is prepared.
  for (const [type, json] of [...cases, ...cases]) {
    assert.equal(await db.json(`select $1::${type} as v`, `[${json}]`), `[{"v":${json}}]`, type);
  }
  assert.equal(await db.json("select $1::text as v", `[{"a":1}]`), `[{"v":"{\\"a\\":1}"}]`);
  assert.equal(await db.json(`select '{"a":1}'::jsonb ? $1 as v, $$;$2$$ as w`, `["a"]`), `[{"v":true,"w":";$2"}]`);
});

postgresTest("PostgreSQL: a server that can't be reached or entered is an outage, and shows no password", async () => {
  const cases = [
    [`postgres://me:${PASSWORD}@127.0.0.1:${freePort()}/shop`, /no connection to PostgreSQL at 127.*nothing listens/],
    [sharedPostgres().url().replace("@", "x@"), /password authentication failed/],
  ];
  for (const [url, message] of cases) {
    await using db = await connect({ url });
    const error = await db.json("select 1").catch((error) => error);
    assert.match(error.message, message);
    assert.deepEqual([error.class, error.outage, Deno.inspect(error).includes(PASSWORD)], ["io", true, false]);
  }
});
