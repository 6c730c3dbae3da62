import type { Session } from "../backend.ts";
import { openRenewedSession } from "../renewed_session.ts";
import type { Streams } from "./streams.ts";

// A session is a subject whose last message JetStream expires unless it is renewed, so no two clocks have to agree.

const ALIVE = Uint8Array.of(1), ENDED = new Uint8Array();

/** `publish` sends a message of the session's to `presence`. */
export function openSession(
  streams: Streams,
  id: string,
  publish: (bytes: Uint8Array) => Promise<unknown>,
): Promise<Session> {
  return openRenewedSession(id, streams.sessionTimeout, (isAlive) => publish(isAlive ? ALIVE : ENDED));
}

/** A session that only one node at a time can have. It fails if another has it, or takes it first. */
export async function openExclusiveSession(streams: Streams, id: string): Promise<Session> {
  const last = await streams.last("presence", id);
  if (last?.data.length) throw streams.unavailable("another node is making room in it");
  let seq = last?.seq ?? 0;
  return await openSession(streams, id, async (bytes) => seq = await streams.publish("presence", id, bytes, seq));
}

export async function isSessionAlive(streams: Streams, id: string): Promise<boolean> {
  return !!(await streams.last("presence", id))?.data.length;
}
