import type { Presence } from "../backend.ts";
import type { Streams } from "./streams.ts";

// A presence is a topic whose last message JetStream expires unless it is renewed, so no two clocks have to agree.

const RENEWALS_PER_LIFE = 5;
const HERE = Uint8Array.of(1), GONE = new Uint8Array();

export async function appear(streams: Streams): Promise<Presence> {
  const id = crypto.randomUUID();
  const lapse = new AbortController();
  let sureUntil = 0;
  const renew = async () => {
    const sentAt = performance.now();
    await streams.publish("presence", id, HERE);
    sureUntil = Math.max(sureUntil, sentAt + streams.presenceLife);
  };
  await renew();
  const timer = setInterval(() => {
    if (performance.now() < sureUntil) return void renew().catch(() => {});
    clearInterval(timer);
    lapse.abort();
  }, streams.presenceLife / RENEWALS_PER_LIFE);
  return {
    id,
    lapsed: lapse.signal,
    async end() {
      clearInterval(timer);
      await streams.publish("presence", id, GONE).catch(() => {});
    },
  };
}

export async function isPresent(streams: Streams, id: string): Promise<boolean> {
  return !!(await streams.last("presence", id))?.data.length;
}
