import { ByteWriter, decodeText } from "../../bytes/bytes.ts";
import type { Invocation } from "../../contracts/functions.ts";
import { isTelemetry } from "../../messaging/event.ts";
import { traceHeadersOf } from "../../messaging/trace_context.ts";
import { MAX_MESSAGE_BYTES } from "../../protocol/mod.ts";

/** A call of several records stays below this, since WebSocket clients often take no more by default. */
const BATCH_BYTES = 1_000_000;
/** Room for the punctuation and names around a record's key and trace, and for the fields of the call itself. */
const BYTES_PER_RECORD = 50, BYTES_PER_CALL = 400;

const COMMA = 0x2c;
const out = new ByteWriter();

export function fitsInMessage(invocation: Invocation): boolean {
  return BYTES_PER_CALL + bytesOf(invocation) <= MAX_MESSAGE_BYTES;
}

/** Gives a test that holds for the first invocation that it is shown, and for the later ones while they fit in its call. */
export function roomInCall(): (invocation: Invocation) => boolean {
  let bytes = 0;
  return (invocation) => {
    const isFirst = bytes === 0;
    bytes += bytesOf(invocation);
    return isFirst || BYTES_PER_CALL + bytes <= BATCH_BYTES;
  };
}

function bytesOf({ input, key, cause }: Invocation): number {
  return input.length + key.length + (cause.trace?.length ?? 0) + BYTES_PER_RECORD;
}

/** A call without its id. */
export function callMessage(name: string, timeout: number, invocations: readonly Invocation[]): string {
  out.at = 0;
  out.text(`{"type":"call","function":"${name}","timeout":${timeout},"records":[`);
  invocations.forEach(({ input }, index) => {
    if (index > 0) out.byte(COMMA);
    out.append(input);
  });
  // The native function is the quicker for strings that were just put together.
  const keys = JSON.stringify(invocations.map(({ key }) => key));
  const hops = invocations.reduce((most, { cause }) => Math.max(most, cause.hops ?? -1), -1);
  const rest = `${hops < 0 ? "" : `,"hops":${hops}`}${tracesField(invocations)}`;
  return `${decodeText(out.bytes, 0, out.at)}],"keys":${keys}${rest}}`;
}

/** The records of an event share their trace, which may be as long as each of them. */
function tracesField(invocations: readonly Invocation[]): string {
  const traces = invocations.map(({ cause }) => isTelemetry(cause) ? undefined : cause.trace), [first] = traces;
  if (traces.every((trace) => trace === first)) return first ? `,"trace":${JSON.stringify(traceHeadersOf(first))}` : "";
  return `,"traces":${JSON.stringify(traces.map((trace) => trace ? traceHeadersOf(trace) : null))}`;
}
