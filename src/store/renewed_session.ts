import type { Session } from "./backend.ts";

const RENEWALS_PER_TIMEOUT = 5;
const RETRY_DELAY = 250;

/**
 * A session that a server ends `timeout` milliseconds after it last heard of it, so that no two clocks have to agree.
 * `announce` renews it on the server, or ends it there.
 */
export async function openRenewedSession(
  id: string,
  timeout: number,
  announce: (isAlive: boolean) => Promise<unknown>,
): Promise<Session> {
  const expiry = new AbortController();
  let validUntil = 0;
  const renew = async () => {
    const sentAt = performance.now();
    await announce(true);
    validUntil = Math.max(validUntil, sentAt + timeout);
  };
  await renew();
  const timer = setInterval(() => {
    if (performance.now() < validUntil) return void renew().catch(() => {});
    clearInterval(timer);
    expiry.abort();
  }, timeout / RENEWALS_PER_TIMEOUT);
  // Unless the server hears of the end, even the briefest outage keeps a lease from everyone until it expires.
  const announceEnd = (): Promise<unknown> =>
    announce(false).catch(() => {
      if (performance.now() < validUntil) Deno.unrefTimer(setTimeout(announceEnd, RETRY_DELAY));
    });
  return {
    id,
    expired: expiry.signal,
    async end() {
      clearInterval(timer);
      await announceEnd();
    },
  };
}
