import { HANDLERS } from "../../contracts/plan.ts";
import type { Value } from "../../data/value.ts";
import { type Cause, causeAfter } from "../../messaging/event.ts";
import { BOOKMARKS } from "../../messaging/shared_state.ts";
import { traceOf } from "../../messaging/trace_context.ts";
import { UsageError } from "../../util/errors.ts";
import type { ReceivedMessage } from "./message.ts";

// The fields that a worker's events, writes and messages have in common.

const LONGEST_KEY = 255;

/** The cause of the events that the request makes. It throws at the hop limit. */
export function causeIn(message: ReceivedMessage): Cause {
  const { optional } = message;
  const trace = traceOf({ traceparent: optional.text("traceparent"), tracestate: optional.text("tracestate") });
  return causeAfter({ hops: integerIn(message, "hops", 0), trace });
}

export function recordsIn(message: ReceivedMessage): Value[] {
  const records = message.list("records");
  if (records.length === 0) throw new UsageError('"records" is empty; give at least one');
  return records;
}

/** The idempotency key. */
export function keyIn(message: ReceivedMessage): string | undefined {
  const key = message.optional.text("key");
  if (key === undefined || (key !== "" && key.length <= LONGEST_KEY)) return key;
  throw new UsageError(`"key" must have from 1 to ${LONGEST_KEY} characters`);
}

export function nameIn(message: ReceivedMessage, field: string): string {
  const name = message.text(field);
  if (name === "") throw new UsageError(`"${field}" is empty; give a name`);
  return name;
}

export function integerIn(message: ReceivedMessage, field: string, least: number): number | undefined {
  const value = message.optional.integer(field);
  if (value === undefined || value >= least) return value;
  throw new UsageError(`"${field}" must be at least ${least}, not ${value}`);
}

/** Such a topic has a flow's counts and errors, and sets off its `on_success` or `on_failure`. */
export function refuseHandlerTopic(topic: string): void {
  if (!HANDLERS.some((handler) => topic.endsWith(`.${handler}`))) return;
  throw new UsageError(`the topic "${topic}" belongs to a flow's handler, and is not for workers; choose another`);
}

export function refuseBookmarks(scope: unknown): void {
  if (scope !== BOOKMARKS) return;
  throw new UsageError(`the scope "${scope}" has the bookmarks of flows, which are not for workers; choose another`);
}
