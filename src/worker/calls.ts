import { Buffer } from "node:buffer";
import { type Call, MAX_MESSAGE_BYTES, type RecordFailure } from "../protocol/mod.ts";
import { cause } from "./cause.ts";
import { describeError, mayPass, WorkerError } from "./errors.ts";
import { stringify } from "./json.ts";
import type { Slots } from "./slots.ts";
import type { Socket } from "./socket.ts";
import type { BatchHandler, RecordHandler } from "./types.ts";

/** Gives a result for each record of a call. */
export type CallHandler = (call: Call, signal: AbortSignal) => Promise<readonly unknown[]>;

export interface OfferedFunction {
  handler: CallHandler;
  slots: Slots;
}

/** Leaves room for the rest of the answer, and for the errors of the results that do not fit. */
const RESULT_BYTES = MAX_MESSAGE_BYTES - 2 ** 21;

export function eachRecord(handler: RecordHandler): CallHandler {
  return async ({ records, keys, trace, traces, hops }, signal) => {
    const results: unknown[] = [];
    for (let index = 0; index < records.length; index++) {
      const record = records[index], own = traces?.[index], context = { key: keys[index], trace: own ?? trace, signal };
      let result: unknown;
      try {
        result = own ? cause.run({ hops, ...own }, handler, record, context) : handler(record, context);
      } catch (error) {
        result = failureOf(error);
      }
      // To await each result of a plain function would cost more than most such functions do.
      if (typeof (result as Promise<unknown> | undefined)?.then === "function") {
        result = await Promise.resolve(result).catch(failureOf);
        if (signal.aborted) break;
      }
      results.push(result);
    }
    return results;
  };
}

export function wholeBatch(handler: BatchHandler): CallHandler {
  return async ({ records, keys, trace, traces = trace && records.map(() => trace) }, signal) => {
    const { length } = records, results = await handler(records, { keys, traces, signal });
    if (Array.isArray(results) && results.length === length) return await Promise.all(results.map(settled));
    throw new WorkerError(`a batch function must give an array with a result for each of its ${length} records`);
  };
}

/** An async function that is mapped over the records gives promises, which JSON would take for empty objects. */
function settled(result: unknown): unknown {
  return result instanceof Promise ? result.catch(failureOf) : result;
}

/** The calls of one connection that are under way. */
export class RunningCalls {
  readonly #running = new Map<number, AbortController>();

  constructor(readonly socket: Socket) {
    socket.signal.addEventListener("abort", () => this.#running.forEach((call) => call.abort(socket.signal.reason)));
  }

  async answer(call: Call, { handler, slots }: OfferedFunction): Promise<void> {
    const controller = new AbortController(), { signal } = controller;
    this.#running.set(call.id, controller);
    await slots.run(() => this.#run(call, handler, signal), signal).finally(() => this.#running.delete(call.id));
  }

  cancel(id: number): void {
    this.#running.get(id)?.abort(new WorkerError("the server no longer waits for the result"));
  }

  async #run(call: Call, handler: CallHandler, signal: AbortSignal): Promise<void> {
    const { id, hops, trace } = call;
    try {
      const results = await cause.run({ hops, ...trace }, handler, call, signal);
      if (!signal.aborted) {
        this.#send(
          id,
          results.map((result) => result instanceof Error ? failureOf(result) : result),
        );
      }
    } catch (error) {
      const { $error: message, retry } = failureOf(error);
      this.socket.send({ type: "error", id, message, retry });
    }
  }

  #send(id: number, results: unknown[]): void {
    try {
      this.socket.send({ type: "ok", id, results });
    } catch {
      this.socket.sendText(`{"type":"ok","id":${id},"results":[${oneByOne(results).join()}]}`);
    }
  }
}

/** A result that is no JSON or is too large fails alone. Those that fit only in another call are to be tried again. */
function oneByOne(results: unknown[]): string[] {
  let room = RESULT_BYTES;
  return results.map((result) => {
    try {
      if (result === undefined) throw new WorkerError("it returned nothing; return null to filter the record out");
      const json = stringify(result), size = Buffer.byteLength(json);
      if (size <= room) return (room -= size, json);
      throw size > RESULT_BYTES
        ? new WorkerError("the result is too large for a message")
        : new WorkerError("the results are too large for one message; register a smaller `batch`", { retry: true });
    } catch (error) {
      return stringify(failureOf(error));
    }
  });
}

const LONGEST_MESSAGE = 2000;

function failureOf(error: unknown): RecordFailure {
  return { $error: describeError(error).slice(0, LONGEST_MESSAGE), retry: mayPass(error) };
}
