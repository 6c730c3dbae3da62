import { messageOf } from "../../util/errors.ts";
import type { JsonSchema, Submission, TriggerContext } from "../../contracts/trigger.ts";
import { fromPlain } from "../../data/value.ts";
import type { StreamWorker } from "./worker.ts";
import { matches } from "./options.ts";

/** One connection of a client, as triggers see it. */
export interface Peer {
  record: { stream: string; group: string; peer: string; transport: "websocket" | "sse" };
  /** Of its request, as JSON and without credentials. */
  metadata: string;
}

export type PeerEvent = "join" | "leave";

export function peerSchema(event: PeerEvent): JsonSchema {
  const properties = {
    event: { const: event },
    stream: { type: "string" },
    group: { type: "string" },
    peer: { type: "string", description: "The id of the connection." },
    transport: { enum: ["websocket", "sse"] },
  };
  return { type: "object", properties, required: Object.keys(properties) };
}

export function submissionOf(event: PeerEvent, { record, metadata }: Peer): Submission {
  return { records: [fromPlain({ event, ...record })], metadata };
}

/** Does the work for each peer that matches the trigger. It logs only the first of consecutive failures. */
export function onPeer(
  event: PeerEvent,
  { stream, group }: { stream?: string; group?: string },
  { worker, signal, log }: TriggerContext<StreamWorker>,
  work: (peer: Peer) => Promise<unknown>,
): void {
  let isFailing = false;
  worker.peers.addEventListener(event, async (fired) => {
    const peer = (fired as CustomEvent<Peer>).detail;
    if (!matches({ stream, group }, (name) => peer.record[name as "stream" | "group"])) return;
    try {
      await work(peer);
      isFailing = false;
    } catch (error) {
      if (!isFailing && !signal.aborted) log("warn", `a client's ${event} was not stored: ${messageOf(error)}`);
      isFailing = true;
    }
  }, { signal });
}
