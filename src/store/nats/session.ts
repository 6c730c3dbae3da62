import type { Session } from "../backend.ts";
import type { Streams } from "./streams.ts";

// A session is a subject whose last message JetStream expires unless it is renewed, so no two clocks have to agree.

const RENEWALS_PER_TIMEOUT = 5;
const ALIVE = Uint8Array.of(1), ENDED = new Uint8Array();

export async function openSession(streams: Streams): Promise<Session> {
  const id = crypto.randomUUID();
  const expiry = new AbortController();
  let validUntil = 0;
  const renew = async () => {
    const sentAt = performance.now();
    await streams.publish("presence", id, ALIVE);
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
      await streams.publish("presence", id, ENDED).catch(() => {});
    },
  };
}

export async function isSessionAlive(streams: Streams, id: string): Promise<boolean> {
  return !!(await streams.last("presence", id))?.data.length;
}
