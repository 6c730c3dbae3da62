import type postgres from "postgres";

/** A wrong password or database fails every record alike, and so does a standby that is not yet promoted. */
const OUTAGE_CODES = /^(08(?!P01)|25006|28|3D|53|57(?!014)|58)/;

const NETWORK_REASONS: Record<string, string> = {
  ECONNREFUSED: "nothing listens there",
  ENOTFOUND: "no host has that name",
  CONNECT_TIMEOUT: "the server did not answer",
  CONNECTION_CLOSED: "the server closed it",
};

/** Whether an error that the server sent is about the server or the session, and not about the statement. */
export function isOutage({ code }: postgres.PostgresError): boolean {
  return OUTAGE_CODES.test(code);
}

/** Why there is no connection, from an error that the server did not send. */
export function networkReason({ code = "", message }: { code?: string; message: string }): string {
  return NETWORK_REASONS[code] ?? message;
}
