import { defineTrigger } from "../../contracts/trigger.ts";
import { checkFields } from "../../messaging/change_filter.ts";
import { SoharaError } from "../../util/errors.ts";
import { EVENTS, keyOfSlot, OPTIONS, slotOf } from "./options.ts";

export default defineTrigger({
  type: "postgres",
  worker: { name: "postgres", summary: "Reads the replication slots of PostgreSQL." },
  summary: "Fires for the rows that any program inserts, updates or deletes in PostgreSQL.",
  details: "It gets each change once and in order, also those made while the server was down. Its replication slot " +
    "keeps the database's log until then. See [change capture](change-capture.md).",
  example: `{ type: postgres, url: "postgres://app@localhost/shop", tables: orders, events: updated, fields: status }`,
  options: OPTIONS,
  payload: {
    type: "object",
    properties: {
      event: { enum: EVENTS },
      table: { type: "string", description: "As `tables` spells it." },
      key: { type: ["object", "null"], description: "The columns of the row's key, if it has one." },
      old: { type: ["object", "null"], description: "The row before, or null." },
      new: { type: ["object", "null"], description: "The row after, or null." },
      new_key: { type: "object", description: "Only on the `deleted` of a row whose key changed: its new key." },
      changed: { type: ["array", "null"], items: { type: "string" }, description: "The columns that differ." },
      lsn: { type: "integer", description: "The commit's place in the log, which grows." },
      committed_at: { type: ["string", "null"], format: "date-time", description: "It is null in a snapshot." },
    },
    required: ["event", "table", "key", "old", "new", "changed", "lsn", "committed_at"],
  },
  check(options) {
    checkFields(options);
    if (options.fields && options.old === "key") {
      throw new SoharaError('"fields" compares whole rows, which "old: key" does not give. Remove one of the two');
    }
    if (options.snapshot && !options.events.includes("created")) {
      throw new SoharaError('"snapshot" would do nothing, as it fires "created". Remove it, or add that to "events"');
    }
  },
  admits: ({ order }) => ({ orderBy: { source: "[table, key ?? old ?? new]" }, keepsSequence: order === "commit" }),
  claims(options, site) {
    const slot = slotOf(options, site);
    return new Map([[`postgres slot ${slot}`, `the slot "${slot}"`]]);
  },
  resource(options, site) {
    const slot = slotOf(options, site);
    return {
      lease: keyOfSlot(slot),
      warning: `no trigger reads the replication slot "${slot}" any more. It stays, so that the trigger can go on ` +
        "where it was, but PostgreSQL keeps all new log for it until the disk is full. Unless the trigger comes back " +
        `soon, run: SELECT pg_drop_replication_slot('${slot}'); DROP PUBLICATION "${slot}";`,
    };
  },
  // Every server loads each type of trigger, and few need the driver.
  bind: async (options, context) => await (await import("./supervisor.ts")).startCapture(options, context),
});
