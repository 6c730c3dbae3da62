import type { Invocation } from "../../contracts/functions.ts";
import { fromBytes, toBytes } from "../../data/codec.ts";
import { packFrames, unpackFrames } from "../../store/frames.ts";
import { RecordError } from "../../util/errors.ts";
import type { NodeOffer } from "./peers.ts";

// What nodes send each other about a relayed call. The first frame is the message, and each further one is the JSON of a
// record or of a result.

export interface RelayedCall {
  is: "call";
  id: string;
  /** The node that gets the answer. */
  from: string;
  name: string;
  timeout: number;
  stopsAtFailure?: boolean;
  records: Pick<Invocation, "key" | "cause">[];
}

export interface RelayedAnswer {
  is: "answer";
  id: string;
  /** For each record: how it failed, or else whether it has a result. */
  outcomes: (Pick<RecordError, "message" | "class" | "isFinal"> | boolean)[];
  /** Missing once the node has no worker for the function. */
  offer?: NodeOffer;
  /** A fault of the node, which left records without a result. */
  problem?: string;
}

/** `interrupt` and `cancel` stand for the signals of a `CallControl`. */
export type RelayMessage = RelayedCall | RelayedAnswer | { is: "interrupt" | "cancel"; id: string };

export function encodeRelayed(message: RelayMessage, json: readonly Uint8Array[]): Uint8Array {
  return packFrames([toBytes(message), ...json]);
}

export function decodeRelayed(bytes: Uint8Array): [message: RelayMessage, json: Uint8Array[]] {
  const [message, ...json] = unpackFrames(bytes);
  return [fromBytes(message), json];
}

export function outcomesOf(invocations: readonly Invocation[]): RelayedAnswer["outcomes"] {
  return invocations.map(({ result }) =>
    result instanceof RecordError ? { message: result.message, class: result.class, isFinal: result.isFinal } : !!result
  );
}

export function applyOutcomes({ outcomes }: RelayedAnswer, results: Uint8Array[], invocations: Invocation[]): void {
  let next = 0;
  outcomes.forEach((outcome, index) => {
    if (outcome) {
      invocations[index].result = outcome === true ? results[next++] : new RecordError(outcome.message, outcome);
    }
  });
}
