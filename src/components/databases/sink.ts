import { SoharaError } from "../../util/errors.ts";
import { opt } from "../../contracts/options.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { checkCondition } from "../../expr/check.ts";
import { ADDRESS_OPTIONS, checkAddress, DATABASE_NAMES } from "../../sql/options.ts";
import { BoundedTableSink, StreamingTableSink } from "./table_sink.ts";
import { checkUpdateCondition } from "./update_condition.ts";

export default defineStep({
  kind: "sink",
  type: "db",
  main: "table",
  summary: `Inserts, updates or deletes rows of a table in ${DATABASE_NAMES}.`,
  details: "A table that is missing is made, with types that fit the records. Each batch is one transaction, and a " +
    "record that the table refuses fails alone. See [databases](databases.md).",
  example: "{ kind: sink, type: db, path: shop.db, table: orders, upsert: true, key: id }",
  options: {
    ...ADDRESS_OPTIONS,
    table: opt.template("The table, perhaps with its schema: `sales.orders`. With `${…}`, each record names its own.")
      .refine((name) => {
        if (name.parts.some((part) => typeof part !== "string" || part.trim() !== "")) return name;
        throw new SoharaError("give the name of a table");
      }),
    upsert: opt.flag("A record whose key is in the table updates that row.").default(false),
    update_if: opt.expression("An upsert updates a row only if this holds. `old` is that row, and `new` the record.")
      .optional(),
    delete: opt.expression("A record for which this holds deletes the rows with its key.").optional(),
    truncate: opt.expression("A record for which this holds deletes all rows, if there is a table.").optional(),
    row: opt.expression("The object to write or delete. The default is the record.").optional(),
    key: opt.list(opt.text(), "The columns that tell rows apart. The default is the table's primary key.").default([]),
    changes: opt.flag("Fire `state` triggers for the rows that change, with `table` as the scope.").default(false),
  },
  check(options, { vars, state }) {
    const names = { vars, hasState: !!state };
    checkAddress(options);
    for (const condition of [options.delete, options.truncate]) if (condition) checkCondition(condition.source, names);
    if (options.changes && options.truncate) {
      throw new SoharaError(
        "`truncate` would delete rows without the events that `changes` asks for. Remove one of the two",
      );
    }
    if (options.changes && options.table.parts.some((part) => typeof part !== "string")) {
      throw new SoharaError(
        "`changes` takes `table` for the scope of its events, so give each table a sink of its own",
      );
    }
    if (!options.update_if) return;
    if (!options.upsert) throw new SoharaError("`update_if` says which rows an upsert updates; add `upsert: true`");
    checkUpdateCondition(options.update_if.source, names);
  },
  isStateless: true,
  needsOrder: (options) => options.upsert || (options.delete ?? options.truncate) !== undefined,
  create: (options, context) => new BoundedTableSink(options, context),
  createStreaming: (options, context) => new StreamingTableSink(options, context),
});
