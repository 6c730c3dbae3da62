import { SoharaError } from "../../util/errors.ts";
import { opt } from "../../contracts/options.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { ADDRESS_OPTIONS } from "../../sql/options.ts";
import { checkQuery, paramsOption, queryOption } from "./query.ts";
import { Attacher, Expander } from "./querying.ts";

export default defineStep({
  kind: "transform",
  type: "db",
  summary: "Runs a query on SQLite or PostgreSQL for each record.",
  details:
    "Without `as`, each row of the result becomes a record, and a record with no rows is filtered. A statement " +
    "that has no result, such as an `UPDATE`, passes the record on. See [databases](connectors.md#databases).",
  example: `{ kind: transform, type: db, path: shop.db, query: "select * from orders where customer = $1", ` +
    "params: [id], as: orders }",
  options: {
    ...ADDRESS_OPTIONS,
    query: queryOption,
    params: paramsOption(opt.expression(), "Expressions whose values are bound"),
    as: opt.text("The field that gets the rows, as an array of objects.").optional(),
    first: opt.flag("`as` gets just the first row, or `null` if there is none.").default(false),
  },
  check(options) {
    checkQuery(options);
    if (options.first && options.as === undefined) throw new SoharaError("`first` needs `as`, the field for the row");
  },
  callsOut: true,
  isStateless: true,
  create: (options, context) =>
    options.as === undefined
      ? new Expander(options, context)
      : new Attacher(options, context, options.as, options.first),
});
