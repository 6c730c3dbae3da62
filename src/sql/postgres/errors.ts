import postgres from "postgres";
import { SoharaError } from "../../util/errors.ts";
import { DatabaseError, type ErrorCategory } from "../errors.ts";
import { adviceOn, isOutage, networkReason } from "./outages.ts";

/** By the start of the code: https://www.postgresql.org/docs/current/errcodes-appendix.html. */
const CATEGORIES: [code: RegExp, category: ErrorCategory][] = [
  [/^(21|22|23|27|44|54000|P0)/, "values"],
  [/^(40|55P03)/, "conflict"],
  [/^57014/, "timeout"],
];

/** Turns an error of the driver into ours. `place` is that of the client. */
export function explain(error: unknown, place: string): SoharaError {
  if (error instanceof SoharaError) return error;
  if (!(error instanceof postgres.PostgresError)) {
    const { code, message } = error as { code?: string; message: string };
    if (code === "57014") return new DatabaseError(`${place}: the query was cancelled`, "timeout");
    if (code === "MAX_PARAMETERS_EXCEEDED") return new DatabaseError(`${place}: ${message}`, "statement");
    return new DatabaseError(`no connection to ${place}: ${networkReason({ code, message })}`, "outage");
  }
  const category = isOutage(error) ? "outage" : CATEGORIES.find(([code]) => code.test(error.code))?.[1] ?? "statement";
  const column = /^COPY .*?, line \d+, (column [^:]*)/.exec(error.where ?? "")?.[1];
  const parts = [error.message + (column ? `, in ${column}` : ""), error.detail, error.hint, adviceOn(error.message)];
  return new DatabaseError(`${place}: ${parts.filter(Boolean).join(". ").replaceAll(".. ", ". ")}`, category);
}
