import type { EventResult } from "../../contracts/trigger.ts";

/** What a `respond` sink hands to the caller of an event. */
export interface Reply {
  status: number;
  headers: [name: string, value: string][];
  body: string | null;
}

export function accepted(id: string): Response {
  return Response.json({ id }, { status: 202 });
}

export function responseToResult(id: string, ending: EventResult): Response {
  switch (ending.is) {
    case "replied": {
      const reply = ending.replies[0] as Reply;
      return new Response(reply.body, reply);
    }
    case "filtered":
      return new Response(null, { status: 204 });
    case "failed":
      // The caller is told why a record is invalid. Any other error could reveal the systems behind the flow.
      return ending.kind === "invalid"
        ? Response.json({ error: ending.message, reasons: ending.reasons, unlisted: ending.unlisted, id }, {
          status: 422,
        })
        : Response.json({ error: `the step "${ending.step}" failed; see the server's log`, id }, { status: 500 });
    case "timeout":
      return Response.json({ error: "the flow has not replied in time, and goes on with the event", id }, {
        status: 504,
      });
  }
}
