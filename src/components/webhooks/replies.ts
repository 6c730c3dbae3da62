import { SoharaError } from "../../util/errors.ts";
import { type Ending, Refusal } from "../../contracts/trigger.ts";

/** What a `respond` sink hands to the caller of an event. */
export interface Reply {
  status: number;
  headers: [name: string, value: string][];
  body: string | null;
}

/** A request is turned away, and nothing of it is stored. */
export class Rejection extends SoharaError {
  constructor(readonly status: number, message: string, readonly headers: Record<string, string> = {}) {
    super(message);
  }
}

export function accepted(id: string): Response {
  return Response.json({ id }, { status: 202 });
}

export function responseToEnding(id: string, ending: Ending): Response {
  switch (ending.is) {
    case "replied": {
      const { body, ...init } = ending.replies[0] as Reply;
      return new Response(body, init);
    }
    case "filtered":
      return new Response(null, { status: 204 });
    case "failed":
      // Why a record is invalid is the caller's business. Any other error may tell of what lies behind the flow.
      return ending.kind === "invalid"
        ? Response.json({ error: ending.message, id }, { status: 422 })
        : Response.json({ error: `the step "${ending.step}" failed; see the server's log`, id }, { status: 500 });
    case "timeout":
      return Response.json({ error: "the flow has not replied in time, and goes on with the event", id }, {
        status: 504,
      });
  }
}

/** Throws the error on unless it is one that a caller should hear of. */
export function responseToError(error: unknown): Response {
  if (error instanceof Rejection) {
    return Response.json({ error: error.message }, { status: error.status, headers: error.headers });
  }
  if (!(error instanceof Refusal)) throw error;
  const reason = error.reason === "store" ? "the server can't store events now" : error.message;
  return Response.json({ error: `${reason}; try again later` }, { status: 503, headers: { "retry-after": "5" } });
}
