import type { Session } from "../backend.ts";
import type { Streams } from "./streams.ts";

// A session is a subject whose last message JetStream expires unless it is renewed, so no two clocks have to agree.

const RENEWALS_PER_TIMEOUT = 5;
const ALIVE = Uint8Array.of(1), ENDED = new Uint8Array();

/** `publish` sends a message of the session's to `presence`. */
export async function openSession(
  streams: Streams,
  id: string,
  publish: (bytes: Uint8Array) => Promise<unknown>,
): Promise<Session> {
  const expiry = new AbortController();
  let validUntil = 0;
  const renew = async () => {
    const sentAt = performance.now();
    await publish(ALIVE);
    validUntil = Math.max(validUntil, sentAt + streams.sessionTimeout);
  };
  await renew();
  const timer = setInterval(() => {
    if (performance.now() < validUntil) return void renew().catch(() => {});
    clearInterval(timer);
    expiry.abort();
  }, streams.sessionTimeout / RENEWALS_PER_TIMEOUT);
  return {
    id,
    expired: expiry.signal,
    async end() {
      clearInterval(timer);
      await publish(ENDED).catch(() => {});
    },
  };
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
