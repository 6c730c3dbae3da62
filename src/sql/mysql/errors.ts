import { SoharaError } from "../../util/errors.ts";
import { DatabaseError, type ErrorCategory } from "../errors.ts";

/** An error of the driver. One that the server sent has an `sqlState`. */
export interface Failure {
  message: string;
  code?: string;
  errno?: number;
  sqlState?: string;
  fatal?: boolean;
}

/**
 * Where the SQLSTATE does not tell: https://dev.mysql.com/doc/mysql-errors/8.4/en/server-error-reference.html and
 * https://mariadb.com/kb/en/mariadb-error-code-reference/.
 */
const NUMBERS: Record<ErrorCategory, number[]> = {
  // An ambiguous column has the state of a constraint.
  statement: [1052],
  // A long row, a subquery's rows, truncation, character sets, no default, views, partitions, JSON and checks.
  values: [1118, 1242, 1265, 1267, 1270, 1300, 1364, 1366, 1369, 1411, 1423, 1525, 1526, 1644, 3157, 3819, 3854, 3988],
  // Rows or tables that others have locked or changed.
  conflict: [1020, 1205, 1213, 1412, 1615, 3101, 3572],
  timeout: [1317, 1969, 3024],
  // A full disk, no memory, limits of the account, a read-only replica, and a connection that was killed.
  outage: [3, 1021, 1030, 1037, 1041, 1114, 1203, 1226, 1290, 1461, 1836, 1927, 4031],
};

/** MariaDB names the check of a column after its table and itself. */
const FAILED_COLUMN_CHECK = /^CONSTRAINT [`"][^`"]+\.[^`"]+[`"] failed/;

const REASONS: Record<string, string> = {
  ECONNREFUSED: "nothing listens there",
  ENOENT: "nothing listens there",
  ENOTFOUND: "no host has that name",
  ETIMEDOUT: "the server did not answer",
  PROTOCOL_CONNECTION_LOST: "the server closed it",
  HANDSHAKE_NO_SSL_SUPPORT: "the server does not offer TLS, which `ssl-mode` asks for",
  PUBLIC_KEY_RETRIEVAL_NOT_ALLOWED: "without TLS, this account needs `get-server-public-key=true` in the `url`",
};

export function explain(error: unknown, place: string): SoharaError {
  if (error instanceof SoharaError) return error;
  const { message, errno = 0, sqlState, fatal } = error as Failure;
  if (!sqlState) return fatal ? noConnection(error, place) : new DatabaseError(`${place}: ${message}`, "statement");
  const listed = Object.entries(NUMBERS).find(([, numbers]) => numbers.includes(errno))?.[0] as ErrorCategory;
  const category = listed ??
    (/^(22|23|44|45)/.test(sqlState) ? "values" : /^08/.test(sqlState) ? "outage" : "statement");
  const hint = FAILED_COLUMN_CHECK.test(message)
    ? ". A JSON column has such a check, for valid JSON under 32 levels deep"
    : "";
  return new DatabaseError(`${place}: ${message}${hint}`, category);
}

/** A wrong password or database fails every record alike, as a server that is down does. */
export function noConnection(error: unknown, place: string): DatabaseError {
  const { code = "", message } = error as Failure;
  return new DatabaseError(`no connection to ${place}: ${REASONS[code] ?? message}`, "outage");
}
