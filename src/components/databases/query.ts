import type { Address, Placement } from "../../contracts/database.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { opt, type Option } from "../../contracts/options.ts";
import { DatabaseError } from "../../sql/errors.ts";
import { dialectOf } from "../../sql/mod.ts";
import { checkAddress } from "../../sql/options.ts";
import { parseStatement } from "../../sql/statement.ts";

export const queryOption = opt.template(
  "One SQL statement. It takes values through `params`, and can't read the record with `${…}`.",
).refine(({ parts }) => {
  const read = parts.find((part) => typeof part !== "string");
  if (!read) return parts.join("");
  throw new SoharaError(
    `\${${read.source}} would put a value from the record into the SQL itself. Write $1 in its place, without ` +
      `quotes, and add \`params: [${
        JSON.stringify(read.source.trim())
      }]\`. If a var was meant, declare it under "vars"`,
  );
});

export function paramsOption<T>(each: Option<T>, what: string): Option<Map<string, T> | T[]> {
  return opt.either(
    [opt.mapping(each), opt.list(each)],
    `${what}: a list for \`$1\` or \`?\`, a mapping for \`:name\`.`,
  )
    .default([]);
}

export function checkQuery(options: Address & { query: string; params: Map<string, unknown> | unknown[] }): void {
  checkAddress(options);
  parseStatement(options.query, options.params, dialectOf(options));
}

/** A server's slow query must not hold up requests and other flows. */
export function placementOf(isServed: boolean): Placement {
  return isServed ? "thread" : "inline";
}

/** Gives the error for the records at hand to fail with, or throws to stop the flow. */
export type ErrorHandler = (error: unknown) => RecordError;

/** On input that never ends, even a bad statement only fails its records, which can be redriven once it is mended. */
export const failRecords: ErrorHandler = (error) => {
  if (error instanceof RecordError) return error;
  throw error;
};

/** A statement that would fail for every record ends the run, whatever the step's error policy. */
export const stopOnBadStatement: ErrorHandler = (error) => {
  if (error instanceof DatabaseError && error.category === "statement") throw new SoharaError(error.message);
  return failRecords(error);
};
