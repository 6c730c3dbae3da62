import assert from "node:assert/strict";
import { eventually, recordsOf, serving } from "../../server/support.ts";
import { psql, sharedPostgres } from "../../support/postgres.ts";

export const LOGICAL = { settings: { wal_level: "logical", max_replication_slots: 40, max_wal_senders: 40 } };

export const ITEMS = "CREATE TABLE items (id int PRIMARY KEY, name text); ALTER TABLE items REPLICA IDENTITY FULL;";

let slots = 0;

/** A new database with this schema, and a flow that writes the changes of its tables to `out.jsonl`. */
export function database(schema, server = sharedPostgres(LOGICAL)) {
  const url = server.newDatabase(), slot = `slot${++slots}`, sql = (text) => psql(url, text);
  sql(schema);
  const flow = (options = {}, steps = [{ kind: "sink", file: "out.jsonl" }]) =>
    JSON.stringify({ triggers: [{ type: "postgres", url, slot, tables: "items", ...options }], steps });
  const ofSlot = (column) => sql(`SELECT ${column} FROM pg_replication_slots WHERE slot_name = '${slot}'`);
  return { server, url, slot, sql, flow, ofSlot };
}

/** Serves that flow in this process. */
export async function capturing(db, options, steps, serveOptions) {
  const served = await serving({ "flow.yaml": db.flow(options, steps) }, serveOptions);
  const changes = () => recordsOf(served, "out.jsonl");
  return Object.assign(served, {
    changes,
    /** Waits until just these changes have come, each as `brief` has it. */
    got: (expected) => eventually(() => assert.deepEqual(changes().map(brief), expected)),
    trigger: () => served.server.triggers()[0],
    failsWith: (pattern) =>
      eventually(() => {
        const [{ state, detail }] = served.server.triggers();
        assert.match(`${state}: ${detail}`, new RegExp(`^failed: .*${pattern.source}`));
      }),
  });
}

/** Such as `updated 1 Ada`. */
export function brief({ event, old, new: now }) {
  return [event, ...Object.values(now ?? old ?? {})].join(" ");
}

/** The message with which a server refuses to start. */
export async function refusal(db, options) {
  const logs = [];
  await assert.rejects(async () => {
    await using _ = await capturing(db, options, undefined, { log: ({ message }) => logs.push(message) });
  });
  return logs.find((message) => message.includes("can't be bound"));
}

/** Applies changes to a table by key, and fails on one that does not follow from those before it. */
export function replay(changes, table = "items") {
  const rows = new Map();
  for (const change of changes.filter((each) => each.table === table)) {
    const key = JSON.stringify(change.key);
    if (change.event === "truncated") rows.clear();
    else assert.deepEqual(change.old, rows.get(key) ?? null, `${JSON.stringify(change)} does not follow`);
    if (change.new) rows.set(key, change.new);
    else rows.delete(key);
  }
  return [...rows.values()];
}
