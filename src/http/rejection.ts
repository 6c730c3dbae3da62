import { Refusal } from "../contracts/trigger.ts";
import { SoharaError } from "../util/errors.ts";

/** An error response. Nothing of the request is stored. */
export class Rejection extends SoharaError {
  constructor(readonly status: number, message: string, readonly headers: Record<string, string> = {}) {
    super(message);
  }
}

/** Rethrows an error that is not meant for the caller. */
export function responseToError(error: unknown): Response {
  if (error instanceof Rejection) {
    return Response.json({ error: error.message }, { status: error.status, headers: error.headers });
  }
  if (!(error instanceof Refusal)) throw error;
  const reason = error.reason === "store" ? "the server can't store events now" : error.message;
  return Response.json({ error: `${reason}; try again later` }, { status: 503, headers: { "retry-after": "5" } });
}
