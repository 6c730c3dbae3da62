import assert from "node:assert/strict";
import { LeaseLostError, StoreUnavailableError } from "../../src/contracts/store.ts";
import { append, bytes, never, pause, readAll, text } from "./contract.ts";

/** Tries until the store is available again. */
export async function eventually(action) {
  for (const deadline = Date.now() + 30_000;; await pause(50)) {
    try {
      return await action();
    } catch (error) {
      if (!(error instanceof StoreUnavailableError) || Date.now() > deadline) throw error;
    }
  }
}

/** Passes connections on to a server, and can cut one client off from it. */
export function startRelay({ port, url }) {
  const listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  let line = new AbortController(), filter;
  const relay = async (near) => {
    const { signal } = line;
    const far = await Deno.connect({ hostname: "127.0.0.1", port, signal }).catch(() => near.close());
    if (!far) return;
    for (const end of [near, far]) end.setNoDelay();
    const filtered = new TransformStream({
      transform: (chunk, queue) => filter?.(chunk) === false || queue.enqueue(chunk),
    });
    await Promise.allSettled([
      near.readable.pipeTo(filtered.writable, { signal }),
      filtered.readable.pipeTo(far.writable, { signal }),
      far.readable.pipeTo(near.writable, { signal }),
    ]);
  };
  const done = Array.fromAsync(listener, (near) => ({ relayed: relay(near) }));
  return {
    url: url.replace(/\d+$/, listener.addr.port),
    cut: () => line.abort(),
    mend: () => line = new AbortController(),
    /** Keeps from the server the next bytes that hold this text, and gives them. */
    intercept: (wanted) =>
      new Promise((resolve) =>
        filter = (chunk) => {
          if (!text(chunk).includes(wanted)) return true;
          filter = undefined;
          resolve(chunk);
          return false;
        }
      ),
    async [Symbol.asyncDispose]() {
      line.abort();
      listener.close();
      await Promise.all((await done).map(({ relayed }) => relayed));
    },
  };
}

/** What every adapter with a server must do. Each case gets a new server, and the function that opens a store on one. */
export const outageContract = {
  async "while the server is down calls fail at once, and afterwards all goes on"(server, open) {
    await using store = await open(server);
    await store.commit(append(["log"], "before"));
    const waiting = store.wait(["log"], 1, never);
    await server.kill();
    await assert.rejects(store.get(["a"]), StoreUnavailableError);
    await assert.rejects(store.commit(append(["log"], "during")), {
      name: "StoreUnavailableError",
      message: /is lost|it runs/,
    });
    await server.start();
    await using other = await open(server);
    await other.commit(append(["log"], "after"));
    await waiting;
    assert.deepEqual((await readAll(store, ["log"])).map(text), ["before", "after"]);
  },

  async "a holder that is cut off loses its lease, is told, and can't commit"(server, open) {
    await using relay = startRelay(server);
    await using holder = await open(relay, { lease: 1000 });
    await using other = await open(server);
    const lease = await holder.acquire(["flow"]);
    await pause(1500);
    assert.equal(await other.acquire(["flow"]), undefined);

    relay.cut();
    while (!await other.acquire(["flow"])) await pause(50);
    while (!lease.lost.aborted) await pause(50);
    relay.mend();
    const unaware = { ...lease, lost: never };
    await assert.rejects(
      eventually(() => holder.commit({ lease: unaware, ...append(["log"], "stale") })),
      LeaseLostError,
    );
    assert.deepEqual(await readAll(other, ["log"]), []);
  },

  async "a lease that is released during an outage is free after it, long before it would expire"(server, open) {
    await using store = await open(server, { lease: 3_600_000 });
    const lease = await store.acquire(["flow"]);
    await server.kill();
    await lease.release();
    await server.start();
    await eventually(async () => {
      if (!await store.acquire(["flow"])) throw new StoreUnavailableError("the lease is still held");
    });
  },

  async "a listener that was cut off hears broadcasts again"(server, open) {
    await using relay = startRelay(server);
    await using listener = await open(relay);
    await using other = await open(server);
    const heard = [];
    await listener.subscribe("news", (messages) => heard.push(...messages.map(text)), never);
    relay.cut();
    await other.publish("news", [bytes("missed")]);
    relay.mend();
    for (; heard.length === 0; await pause(50)) await other.publish("news", [bytes("again")]);
    assert.equal(heard[0], "again");
  },
};
