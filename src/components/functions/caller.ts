import { ByteWriter } from "../../bytes/bytes.ts";
import type { StepContext } from "../../contracts/context.ts";
import type { FunctionHandle, Invocation } from "../../contracts/functions.ts";
import type { Output } from "../../contracts/output.ts";
import type { Batch } from "../../data/batch.ts";
import { writeJson } from "../../data/json_write.ts";
import type { Value } from "../../data/value.ts";
import { recordWriter } from "../../formats/json/encoder.ts";
import { messageIds } from "../../messaging/delivery_id.ts";
import { causeOf } from "../../messaging/event.ts";
import { RecordError, SoharaError } from "../../util/errors.ts";

/** The most records that are tried by themselves at once. */
const MOST_LANES = 1024;

export type Attempts = Pick<Output, "attempt" | "isStrict">;

export function openFunction(name: string, context: StepContext): Promise<FunctionHandle> {
  if (!context.host.functions) throw new SoharaError(`the function "${name}" can't be called here`);
  return context.host.functions.open(name, context);
}

/**
 * One for each row that comes from the step `from`, by default with its record as the input. A row whose input can't be
 * had has that failure as its result.
 */
export function invocationsOf(
  batch: Batch,
  from: string,
  context: StepContext,
  inputOf?: (row: number) => Value,
): Invocation[] {
  const keyOf = messageIds(batch, from, context), out = new ByteWriter(), invocations: Invocation[] = [];
  const write = inputOf ? (row: number) => writeJson(out, inputOf(row)) : recordWriter(batch, out);
  for (const row of batch.rows) {
    const provenance = batch.lineage(row), start = out.at;
    let result: RecordError | undefined;
    try {
      write(row);
    } catch (error) {
      if (!(error instanceof RecordError)) throw error;
      result = new RecordError(error.message, { isFinal: true });
    }
    const input = out.bytes.subarray(start, out.at);
    invocations.push({ input, key: keyOf(row, provenance), cause: causeOf(provenance, context.host), result });
  }
  return invocations;
}

/**
 * Gives each invocation its result, with the retries that `attempt` grants to each by itself. If a failure ends the run,
 * those behind it may be left without one.
 */
export async function invoke(fn: FunctionHandle, invocations: readonly Invocation[], out: Attempts): Promise<void> {
  if (!fn.takesBatches) return await tryEach(fn, invocations, out);
  let open = invocations;
  while (open.length > 0) {
    const isOver = await tryTogether(fn, open, out);
    if (isOver) return;
    const failed = open.filter(hasFailed);
    await tryEach(fn, failed, out);
    open = open.filter(isOpen);
    if (out.isStrict && failed.some(hasFailed)) {
      // A record that comes before the failed one may fail too, and is then the one to report.
      const first = invocations.findIndex(hasFailed);
      open = invocations.slice(0, first).filter(isOpen);
    }
  }
}

/** Tells whether the try as a whole has failed, in which case each record without a result has that error. */
async function tryTogether(fn: FunctionHandle, invocations: readonly Invocation[], out: Attempts): Promise<boolean> {
  const stopsAtFailure = out.isStrict;
  try {
    await out.attempt((signal, interrupted) =>
      fn.call(invocations.filter(isOpen), { signal, interrupted, stopsAtFailure })
    );
    return false;
  } catch (error) {
    if (!(error instanceof RecordError)) throw error;
    for (const invocation of invocations.filter(isOpen)) invocation.result = error;
    return true;
  }
}

async function tryEach(fn: FunctionHandle, invocations: readonly Invocation[], out: Attempts): Promise<void> {
  let next = 0;
  const work = async () => {
    while (next < invocations.length) {
      const invocation = invocations[next++];
      await tryAlone(fn, invocation, out);
      if (out.isStrict && hasFailed(invocation)) next = invocations.length;
    }
  };
  await Promise.all(Array.from({ length: Math.min(fn.capacity, invocations.length, MOST_LANES) }, work));
}

/** A failure that the invocation has already counts as its first try. */
async function tryAlone(fn: FunctionHandle, invocation: Invocation, out: Attempts): Promise<void> {
  try {
    await out.attempt(async (signal, interrupted) => {
      if (isOpen(invocation)) await fn.call([invocation], { signal, interrupted });
      const { result } = invocation;
      if (result !== undefined && !(result instanceof RecordError)) return;
      invocation.result = undefined;
      throw result ?? interrupted?.reason ?? signal.reason;
    });
  } catch (error) {
    if (!(error instanceof RecordError)) throw error;
    if (isOpen(invocation)) invocation.result = error;
  }
}

function isOpen({ result }: Invocation): boolean {
  return result === undefined;
}

function hasFailed({ result }: Invocation): boolean {
  return result instanceof RecordError;
}
