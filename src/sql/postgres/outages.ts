import type postgres from "postgres";

/** A wrong password or database fails every record alike, and so does a standby that is not yet promoted. */
const OUTAGE_CODES = /^(08(?!P01)|25006|28|3D|53|57(?!014)|58)/;

const NETWORK_REASONS: Record<string, string> = {
  ECONNREFUSED: "nothing listens there",
  ENOENT: "nothing listens there",
  ENOTFOUND: "no host has that name",
  CONNECT_TIMEOUT: "the server did not answer",
  CONNECTION_CLOSED: "the server closed it",
  CONNECTION_DESTROYED: "it was closed",
  CONNECTION_ENDED: "it was closed",
  SSL_NOT_SUPPORTED: "the server does not offer TLS, which `sslmode` asks for",
};

const UNKNOWN_AUTHORITY = /SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)/;

interface Failure {
  code?: string;
  message: string;
  syscall?: string;
}

/** Whether an error that the server sent is about the server or the session, and not about the statement. */
export function isOutage({ code, severity, routine }: postgres.PostgresError): boolean {
  // PgBouncer gives all its errors the code of a malformed message, but only the server names a routine of its source.
  return OUTAGE_CODES.test(code) || /^(FATAL|PANIC)$/.test(severity) || (code === "08P01" && !routine);
}

/** Whether an attempt to connect failed in a way that has nothing to do with TLS. */
export function isUnreachable(error: unknown): boolean {
  const { code = "", syscall = "" } = error as Failure;
  return /^(connect|getaddrinfo)$/.test(syscall) || /^(CONNECT_TIMEOUT|CONNECTION_DESTROYED|ECONNREFUSED)$/.test(code);
}

/** PgBouncer names only the setting that ended the wait. */
export function adviceOn(message: string): string | undefined {
  if (message !== "query_wait_timeout") return undefined;
  return "The pooler had no session to give. If its server is up, raise its pool size: in session mode each `db` step keeps one";
}

/** Why there is no connection, from an error that the server did not send. */
export function networkReason({ code = "", message }: Failure): string {
  if (UNKNOWN_AUTHORITY.test(code)) return `${message}. Give \`sslrootcert\` the authority that signed the server's`;
  return NETWORK_REASONS[code] ?? [message, adviceOn(message)].filter(Boolean).join(". ");
}

/** Why the attempts on one host failed. That it has no TLS is beside the point if it was also tried without. */
export function reasonForRefusal(errors: unknown[]): string {
  const telling = (errors as Failure[]).filter(({ code }) => code !== "SSL_NOT_SUPPORTED" || errors.length === 1);
  return [...new Set(telling.map(networkReason))].join("; then ");
}
