import { JetStreamApiError } from "@nats-io/jetstream";
import { messageOf } from "../../util/errors.ts";
import { StoreUnavailableError } from "../../contracts/store.ts";

/** How long a request may take, in milliseconds. */
export const TIMEOUT = 2000;
const CHECK_MAJORITY = "check that most of the servers are up";

/** The server's numbers for its errors. */
export const ApiCode = {
  accountFull: 10002,
  noPeers: 10005,
  serverFull: 10023,
  sequenceNotFound: 10043,
  noStorage: 10047,
  deleteFailed: 10057,
  notClustered: 10074,
  storeFailed: 10077,
  maxBytesRequired: 10113,
  streamTooLarge: 10122,
} as const;

/** A limit of the server, the account or the stream has been reached, and nothing was stored. */
export class StoreFullError extends StoreUnavailableError {}

export function hasCode(error: unknown, ...codes: number[]): boolean {
  return error instanceof JetStreamApiError && codes.includes(error.code);
}

export function isOutOfRoom(error: unknown): boolean {
  return hasCode(error, ApiCode.accountFull, ApiCode.serverFull) ||
    (hasCode(error, ApiCode.storeFailed) && /maximum (bytes|messages) exceeded/.test(messageOf(error)));
}

export function isAlreadyRemoved(error: unknown): boolean {
  return hasCode(error, ApiCode.sequenceNotFound) ||
    (hasCode(error, ApiCode.deleteFailed) && /no message found|not found/.test(messageOf(error)));
}

export function causeOf(error: unknown): string {
  const name = error instanceof Error && error.name;
  if (name === "TimeoutError") return `no answer within ${TIMEOUT / 1000} seconds; ${CHECK_MAJORITY}`;
  // The client says this whenever a request has no responder, which is also so while a stream has no leader.
  if (name === "JetStreamNotEnabled") return `JetStream is not there; ${CHECK_MAJORITY} and run with --jetstream`;
  return messageOf(error);
}
