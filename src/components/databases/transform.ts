import { SoharaError } from "../../util/errors.ts";
import { opt } from "../../contracts/options.ts";
import { defineStep } from "../../contracts/step_type.ts";
import { ADDRESS_OPTIONS, DATABASE_NAMES } from "../../sql/options.ts";
import { checkTransform, keepsBookmark } from "../incremental/options.ts";
import { checkIncremental, incrementalOption } from "./incremental.ts";
import { checkQuery, failRecords, paramsOption, queryOption, stopOnBadStatement } from "./query.ts";
import { queryOperator } from "./query_operators.ts";

export default defineStep({
  kind: "transform",
  type: "db",
  main: "query",
  summary: `Runs a query on ${DATABASE_NAMES} for each record.`,
  details:
    "Without `as`, each row of the result becomes a record, and a record with no rows is filtered. A statement " +
    "that has no result, such as an `UPDATE`, passes the record on. See [databases](databases.md).",
  example: `{ kind: transform, type: db, path: shop.db, query: "select * from orders where customer = $1", ` +
    "params: [id], as: orders }",
  options: {
    ...ADDRESS_OPTIONS,
    query: queryOption,
    params: paramsOption(opt.expression(), "Expressions whose values are bound"),
    as: opt.text("The field that gets the rows, as an array of objects.").optional(),
    first: opt.flag("`as` gets just the first row, or `null` if there is none.").default(false),
    incremental: incrementalOption,
  },
  check(options, { vars }) {
    checkQuery({ ...options, params: checkIncremental(options) });
    checkTransform(options, [...options.params.values()], vars);
    if (options.first && options.as === undefined) throw new SoharaError("`first` needs `as`, the field for the row");
  },
  callsOut: true,
  keepsBookmark,
  isStateless: (options) => !keepsBookmark(options),
  create: (options, context) =>
    queryOperator(options, context, {
      isServed: false,
      mayRestart: context.step.retry !== undefined,
      errorOf: stopOnBadStatement,
    }),
  createStreaming: (options, context) =>
    queryOperator(options, context, { isServed: true, mayRestart: true, errorOf: failRecords }),
});
