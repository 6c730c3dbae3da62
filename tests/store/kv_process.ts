// The other process in kv_process_test.ts: `deno run kv_process.ts ROLE FOLDER`.
import { ConflictError } from "../../src/contracts/store.ts";
import { openStore } from "../../src/store/mod.ts";

const [role, folder] = Deno.args;
const store = await openStore({ folder });
const bytes = (value) => new TextEncoder().encode(String(value));

const roles = {
  /** Round n sets every key to n and appends n, in one commit far beyond Deno KV's limits. */
  async rounds() {
    console.log("ready");
    for (let round = (await store.bounds(["rounds"])).end;; round++) {
      const writes = Array.from({ length: 2500 }, (_, i) => ({ key: ["state", i], value: bytes(round) }));
      writes.push({ key: ["blob"], value: new Uint8Array(2_000_000 - round % 3 * 900_000).fill(round) });
      await store.commit({ writes, appends: [{ log: ["rounds"], entries: [bytes(round)] }] });
      console.log(round);
    }
  },

  /** Round n stores and deletes much, leaves n behind, and closes a handle, which gives the space back. */
  async churn() {
    console.log("ready");
    for (let round = (await store.bounds(["rounds"])).end;; round++) {
      const handle = await openStore({ folder });
      await handle.commit({ writes: [{ key: ["blob"], value: new Uint8Array(10_000_000) }] });
      await handle.commit({
        writes: [{ key: ["blob"], value: null }],
        appends: [{ log: ["rounds"], entries: [bytes(round)] }],
      });
      console.log(round);
      await handle.close();
    }
  },

  async count() {
    for (let done = 0; done < 50;) {
      const entry = await store.get(["count"]);
      const value = bytes(Number(new TextDecoder().decode(entry?.value)) + 1);
      try {
        await store.commit({
          checks: [{ key: ["count"], version: entry?.version ?? null }],
          writes: [{ key: ["count"], value }],
          appends: [{ log: ["counts"], entries: [value] }],
        });
        done++;
      } catch (error) {
        if (!(error instanceof ConflictError)) throw error;
      }
    }
  },

  async own() {
    await store.acquire(["flow"], "child");
    console.log("ready");
    await store.wait(["never"], 0, new AbortController().signal);
  },

  /** Appends until refused, in small commits and then in a large one, and says what it can still read. */
  async fill() {
    const refusals = [];
    let accepted = 0;
    for (const size of [20_000, 3_000_000]) {
      const entries = [new Uint8Array(size).fill(7)];
      try {
        for (;; accepted++) await store.commit({ appends: [{ log: ["events"], entries }] });
      } catch (error) {
        refusals.push(error.name);
      }
    }
    console.log(JSON.stringify({ accepted, refusals, readable: (await store.read(["events"], 0)).entries.length }));
  },
};

await roles[role]();
await store.close();
