// A W3C trace context travels as one text, in events, provenance and stored records alike: the `traceparent`, and then
// a space and the `tracestate` if there is one.

export interface TraceHeaders {
  traceparent?: string;
  tracestate?: string;
}

const TRACEPARENT = /^00-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}$/;
const PARENT_LENGTH = 55;
const MEMBER = /^[a-z0-9][a-z0-9_*/@-]{0,255}=[ -+\--<>-~]{1,256}$/;
/** The standard's bounds on a `tracestate`. One that is too long loses its long members first, and then its last. */
const MOST_MEMBERS = 32, LONGEST_STATE = 512, LONG_MEMBER = 128;

/** The context in these headers. What is malformed is left out, and a `tracestate` means nothing without its parent. */
export function traceOf({ traceparent, tracestate }: TraceHeaders): string | undefined {
  if (traceparent === undefined || !TRACEPARENT.test(traceparent)) return undefined;
  const state = tracestate && validState(tracestate);
  return state ? `${traceparent} ${state}` : traceparent;
}

export function traceHeadersOf(trace: string | undefined): TraceHeaders {
  return { traceparent: trace?.slice(0, PARENT_LENGTH), tracestate: trace?.slice(PARENT_LENGTH + 1) || undefined };
}

/** The context under a new span, which keeps the `tracestate`. */
export function withParent(trace: string | undefined, traceparent: string): string {
  return traceparent + (trace?.slice(PARENT_LENGTH) ?? "");
}

function validState(tracestate: string): string {
  const given = tracestate.split(",").map((member) => member.trim());
  const members = given.filter((member) => MEMBER.test(member)).slice(0, MOST_MEMBERS);
  // An index of -1, where no member is long, takes out the last.
  while (members.join().length > LONGEST_STATE) {
    members.splice(members.findLastIndex((member) => member.length > LONG_MEMBER), 1);
  }
  return members.join();
}
