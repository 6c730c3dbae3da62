import { ByteWriter, decodeText } from "../../bytes/bytes.ts";
import type { Invocation } from "../../contracts/functions.ts";
import { writeJson, writeJsonText } from "../../data/json_write.ts";
import { isTelemetry } from "../../messaging/event.ts";
import { traceHeadersOf } from "../../messaging/trace_context.ts";
import { MAX_MESSAGE_BYTES } from "../../protocol/mod.ts";
import { RecordError } from "../../util/errors.ts";

/** A call of several records stays below this, since WebSocket clients often take no more by default. */
const BATCH_BYTES = 1_000_000;
/** Room for a record's key and for the names around its trace, and for the fields of the call itself. */
const BYTES_PER_RECORD = 80, BYTES_PER_CALL = 400;

const COMMA = 0x2c;
const out = new ByteWriter();

/**
 * Writes a call, without its id, for as many of the first invocations as fit. It throws a `RecordError` if the very first
 * can't be sent.
 */
export function callMessage(
  name: string,
  timeout: number,
  invocations: readonly Invocation[],
): { json: string; count: number } {
  let count = 0, besides = BYTES_PER_CALL;
  out.at = 0;
  out.text(`{"type":"call","function":"${name}","timeout":${timeout},"records":[`);
  for (const { input, cause } of invocations) {
    const start = out.at;
    besides += BYTES_PER_RECORD + (cause.trace?.length ?? 0);
    try {
      if (count > 0) out.byte(COMMA);
      writeJson(out, input);
    } catch (error) {
      if (count === 0) throw error;
      besides = Infinity;
    }
    if (count > 0 && out.at + besides > BATCH_BYTES) {
      out.at = start;
      break;
    }
    if (out.at + besides > MAX_MESSAGE_BYTES) {
      throw new RecordError(`the record is larger than the ${MAX_MESSAGE_BYTES / 2 ** 20} MiB that a worker takes`);
    }
    count++;
  }
  writeContexts(invocations.slice(0, count));
  return { json: decodeText(out.bytes, 0, out.at), count };
}

function writeContexts(invocations: readonly Invocation[]): void {
  let hops = -1;
  out.text('],"keys":[');
  invocations.forEach(({ key, cause }, index) => {
    if (index > 0) out.byte(COMMA);
    writeJsonText(out, key);
    hops = Math.max(hops, cause.hops ?? -1);
  });
  out.text(hops < 0 ? "]" : `],"hops":${hops}`);
  const traces = invocations.map(({ cause }) =>
    cause.trace && !isTelemetry(cause) ? traceHeadersOf(cause.trace) : null
  );
  out.text(traces.some(Boolean) ? `,"traces":${JSON.stringify(traces)}}` : "}");
}
