import type { StepContext } from "../../contracts/context.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";
import { opt, type Option } from "../../contracts/options.ts";
import type { Database, Placing } from "../../sql/database.ts";
import { DatabaseError } from "../../sql/errors.ts";
import { type Address, checkAddress } from "../../sql/options.ts";
import { type Dialect, parseStatement } from "../../sql/statement.ts";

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

export function dialectOf({ url }: Address): Dialect {
  return url === undefined ? "sqlite" : "postgres";
}

export function checkQuery(options: Address & { query: string; params: Map<string, unknown> | unknown[] }): void {
  checkAddress(options);
  parseStatement(options.query, options.params, dialectOf(options));
}

/** Gives the error for the records at hand to fail with. One that no record could avoid ends a run, whatever its policy. */
export function recordErrorOf(error: unknown, { host }: StepContext): RecordError {
  if (!(error instanceof RecordError)) throw error;
  const isHopeless = error instanceof DatabaseError && error.blame === "statement";
  if (isHopeless && host.mode === "run") throw new SoharaError(error.message);
  return error;
}

/** In a server, a slow query must not hold up requests and other flows. */
export function placingIn({ mode }: StepContext["host"]): Placing {
  return mode === "serve" ? "apart" : "here";
}

/** A server does not wait for a locked file as it starts, since the step's backlog can do that. */
export async function claimFor(database: Database, { host }: StepContext): Promise<void> {
  if (host.mode === "run") await database.claim?.();
}
