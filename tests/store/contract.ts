import assert from "node:assert/strict";
import fc from "fast-check";
import { MAX_RECORD_BYTES } from "../../src/util/limits.ts";
import { ConflictError, LeaseLostError, pagesOf, StoreUnavailableError } from "../../src/contracts/store.ts";

export const bytes = (text) => new TextEncoder().encode(text);
export const text = (bytes) => new TextDecoder().decode(bytes);
export const put = (key, value) => ({ key, value: bytes(value) });
export const append = (log, ...entries) => ({ appends: [{ log, entries: entries.map(bytes) }] });
export const never = new AbortController().signal;
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export function noise(length) {
  const block = crypto.getRandomValues(new Uint8Array(Math.min(length, 65_521)));
  const all = new Uint8Array(length);
  for (let at = 0; at < length; at += block.length) all.set(block.subarray(0, length - at), at);
  return all;
}

export function assertSameBytes(actual, expected) {
  assert.equal(Buffer.compare(actual, expected), 0);
}

export async function readAll(store, log, offset = 0) {
  const all = [];
  for (let page; (page = await store.read(log, offset)).entries.length > 0;) {
    all.push(...page.entries);
    offset = page.offset + page.entries.length;
  }
  return all;
}

export async function listAll(store, prefix, options) {
  return (await Array.fromAsync(pagesOf(store, prefix, options))).flat();
}

function compareKeys(a, b) {
  for (let i = 0; i < Math.min(a.length, b.length); i++) {
    if (typeof a[i] !== typeof b[i]) return typeof a[i] === "number" ? -1 : 1;
    if (a[i] !== b[i]) return a[i] < b[i] ? -1 : 1;
  }
  return a.length - b.length;
}

/** What every adapter must do. Each case gets two handles on one empty store; for `memory` they are the same. */
export const contract = {
  async "entries are written, replaced and deleted, under versions that only grow"(store, other) {
    assert.equal(await store.get(["a"]), undefined);
    const first = await store.commit({ writes: [put(["a"], "0"), put(["a"], "1"), put(["empty"], "")] });
    assert.deepEqual(await other.get(["a"]), { key: ["a"], value: bytes("1"), version: first.version });
    await other.commit({ writes: [{ key: ["a"], value: null }] });
    assert.deepEqual((await store.getMany([["a"], ["empty"]])).map((entry) => entry?.value), [undefined, bytes("")]);
    const again = await store.commit({ writes: [put(["a"], "1")] });
    assert.ok(again.version > first.version);
  },

  async "a key gets the offset of an entry in the commit that appends it, whoever appended before"(store, other) {
    await other.commit(append(["log"], "a", "b"));
    const { version } = await store.commit({ ...append(["log"], "c", "d"), offsetWrites: [{ key: ["d"], index: 1 }] });
    const entry = await other.get(["d"]);
    assert.deepEqual([text(entry.value), entry.version], ["3", version]);
    await assert.rejects(
      store.commit({ ...append(["log"], "e"), offsetWrites: [{ key: ["e"], index: 1 }] }),
      RangeError,
    );
  },

  async "any keys come back intact and in order, by pages in both directions"(store) {
    const unit = fc.constantFrom(..."ab~#$@ é中\0\x01\x02\x03\ud7ff\uffff", "\ud83d", "\ude00", "0001");
    const part = fc.oneof(fc.string({ unit, maxLength: 3 }), fc.nat(20), fc.maxSafeNat());
    const keySets = fc.uniqueArray(fc.array(part, { minLength: 1, maxLength: 3 }), { selector: JSON.stringify });
    let round = 0;
    await fc.assert(
      fc.asyncProperty(keySets, fc.integer({ min: 1, max: 5 }), async (tails, limit) => {
        const prefix = ["keys", round++];
        const keys = tails.map((tail) => [...prefix, ...tail]).sort(compareKeys);
        await store.commit({ writes: [prefix, ...keys].map((key) => put(key, "")) });
        assert.deepEqual((await listAll(store, prefix, { limit })).map(({ key }) => key), keys);
        assert.deepEqual(
          (await listAll(store, prefix, { limit, reverse: true })).map(({ key }) => key),
          keys.reverse(),
        );
      }),
      { seed: 1, numRuns: 40 },
    );
  },

  async "a prefix matches whole parts, and paging never leaves it"(store) {
    await store.commit({ writes: [["a", "x"], ["b", "x"], ["bb", "x"], ["c", "x"]].map((key) => put(key, "")) });
    for (const options of [{}, { after: ["a"] }, { after: ["d"], reverse: true }]) {
      assert.deepEqual((await store.list(["b"], options)).map(({ key }) => key), [["b", "x"]]);
    }
    assert.deepEqual(await store.list(["b"], { after: ["c"] }), []);
  },

  async "very long keys are told apart and listed"(store) {
    const long = "中😀".repeat(3000);
    await store.commit({ writes: [put([long, long + "a"], "a"), put([long, long + "b"], "b")] });
    assert.equal(text((await store.get([long, long + "b"])).value), "b");
    const listed = await listAll(store, [long], { limit: 1 });
    assert.deepEqual(listed.map(({ key }) => key[1]).sort(), [long + "a", long + "b"]);
  },

  async "a failed check names its key and changes nothing"(store) {
    const { version } = await store.commit({ writes: [put(["a"], "1")] });
    const checks = [{ key: ["a"], version }, { key: ["b"], version }];
    await assert.rejects(store.commit({ checks, writes: [put(["a"], "2")], ...append(["log"], "x") }), {
      name: "ConflictError",
      key: ["b"],
    });
    assert.equal(text((await store.get(["a"])).value), "1");
    assert.deepEqual(await store.bounds(["log"]), { start: 0, end: 0 });
  },

  async "commits made together keep their order and pass or fail singly"(store) {
    const once = (id) => ({ checks: [{ key: [id], version: null }], writes: [put([id], "")], ...append(["log"], id) });
    const changes = [once("a"), once("b"), once("a"), { writes: [put([-1], "")] }, once("c")];
    const results = await Promise.allSettled(changes.map((change) => store.commit(change)));
    assert.deepEqual(
      results.map(({ value, reason }) => value?.offsets[0] ?? reason.name),
      [0, 1, "ConflictError", "RangeError", 2],
    );
    assert.deepEqual((await readAll(store, ["log"])).map(text), ["a", "b", "c"]);
  },

  async "contending writers lose no update"(store, other) {
    const count = async (handle) => {
      for (let done = 0; done < 20;) {
        const entry = await handle.get(["n"]);
        const checks = [{ key: ["n"], version: entry?.version ?? null }];
        await handle.commit({ checks, writes: [put(["n"], String(Number(text(entry?.value)) + 1))] })
          .then(() => done++, (error) => assert.ok(error instanceof ConflictError, error));
      }
    };
    await Promise.all([store, store, other, other].map(count));
    assert.equal(text((await store.get(["n"])).value), "80");
  },

  async "a log reads as an array would, through any appends and trims"(store) {
    const step = fc.record({
      sizes: fc.array(fc.constantFrom(0, 1, 50, 24_000, 70_000), { maxLength: 5 }),
      before: fc.nat(12),
    });
    let round = 0;
    await fc.assert(
      fc.asyncProperty(
        fc.array(fc.array(step, { maxLength: 3 }), { maxLength: 4 }),
        fc.nat(15),
        async (groups, from) => {
          const log = ["log", round++];
          const model = [];
          let start = 0;
          for (const group of groups) {
            await Promise.all(group.map(async ({ sizes, before }) => {
              const entries = sizes.map(noise);
              const offset = model.length;
              start = Math.max(start, Math.min(before, model.push(...entries)));
              const { offsets } = await store.commit({ appends: [{ log, entries }], trims: [{ log, before }] });
              assert.deepEqual(offsets, [offset]);
            }));
          }
          assert.deepEqual(await store.bounds(log), { start, end: model.length });
          const offset = Math.max(from, start);
          assert.deepEqual(await store.read(log, from, 4), { offset, entries: model.slice(offset, offset + 4) });
        },
      ),
      { seed: 2, numRuns: 40 },
    );
  },

  async "a commit of thousands of entries is never seen in part"(store, other) {
    const keys = Array.from({ length: 5000 }, (_, i) => ["many", i]);
    let isDone = false;
    const commit = store.commit({ writes: keys.map((key) => put(key, "x".repeat(300))) }).then(() => isDone = true);
    while (!isDone) {
      const [first, last] = await other.getMany([keys[0], keys.at(-1)]);
      assert.equal(first?.version, last?.version);
    }
    await commit;
    assert.equal((await listAll(other, ["many"])).length, keys.length);
    await store.commit({ writes: keys.map((key) => ({ key, value: null })) });
    assert.deepEqual(await other.list(["many"]), []);
  },

  async "values and log entries may be as large as a record"(store, other) {
    for (const size of [51_988, 51_989, 103_988, MAX_RECORD_BYTES, 200_000, 3]) {
      const value = noise(size);
      const entry = value.subarray(0, 3_000_000);
      const { offsets } = await store.commit({
        writes: [{ key: ["big", 1], value }],
        appends: [{ log: ["big"], entries: [entry] }],
      });
      assertSameBytes((await other.list(["big"]))[0].value, value);
      assertSameBytes((await other.read(["big"], offsets[0])).entries[0], entry);
    }
  },

  async "a waiter wakes for its own log and offset, or on abort"(store, other) {
    let isAwake = false;
    const waiting = store.wait(["log"], 1, never).then(() => isAwake = true);
    await other.commit(append(["log"], "a"));
    await other.commit(append(["log", "other"], "a", "b"));
    await pause(120);
    assert.equal(isAwake, false);
    await other.commit(append(["log"], "b"));
    await waiting;
    await store.wait(["log"], 0, never);

    const abort = new AbortController();
    const aborted = store.wait(["log"], 2, abort.signal);
    abort.abort(new Error("enough"));
    await assert.rejects(aborted, /enough/);
  },

  async "a lease has one holder, and fences the one before"(store, other) {
    const tries = await Promise.all([store, other, other].map((handle) => handle.acquire(["flow", "a"], "me")));
    const [first, ...extra] = tries.filter(Boolean);
    assert.deepEqual(extra, []);
    for (const prefix of [["flow"], ["flow", "a"]]) {
      assert.deepEqual(await other.holders(prefix), [{ name: ["flow", "a"], note: "me" }]);
    }
    await store.commit({ lease: first, writes: [put(["a"], "first")] });
    await assert.rejects(store.commit({ lease: first, checks: [{ key: ["a"], version: null }] }), { key: ["a"] });

    await first.release();
    assert.ok(first.lost.aborted);
    assert.deepEqual(await other.holders(["flow"]), []);
    const second = await other.acquire(["flow", "a"]);
    assert.ok(second.token > first.token);
    for (const lease of [first, { ...first, lost: never }]) {
      await assert.rejects(store.commit({ lease, writes: [put(["a"], "stale")] }), LeaseLostError);
    }
    await other.commit({ lease: second });
    assert.equal(text((await store.get(["a"])).value), "first");
  },

  async "a broadcast reaches those who listen to its channel now, in order"(store, other) {
    await other.publish("news", [bytes("too early")]);
    const [heard, stop, done] = [[], new AbortController(), Promise.withResolvers()];
    await store.subscribe("news", (messages) => heard.push(...messages.map(text)), stop.signal);
    await store.subscribe("stop", () => stop.abort(), never);
    await store.subscribe("done", done.resolve, never);
    await other.publish("news", [bytes("a"), bytes("b")]);
    await store.publish("news", [bytes("c")]);
    for (const channel of ["sport", "stop", "news", "done"]) await other.publish(channel, [bytes("not for us")]);
    await done.promise;
    assert.deepEqual(heard, ["a", "b", "c"]);
  },

  async "a broadcast may be large or empty, and its channel may have any name"(store, other) {
    const channel = "a.* >\r\n中".repeat(100), sent = [noise(2_500_000), bytes(""), bytes("last")];
    const [heard, done] = [[], Promise.withResolvers()];
    await store.subscribe(channel, (messages) => heard.push(...messages) >= sent.length && done.resolve(), never);
    await other.publish(channel + "x", [bytes("not for us")]);
    await Promise.all(sent.map((message) => other.publish(channel, [message])));
    await done.promise;
    sent.forEach((message, i) => assertSameBytes(heard[i], message));
  },

  async "closing finishes commits, ends leases and waits, and refuses more"(store) {
    const lease = await store.acquire(["flow"]);
    const waiting = assert.rejects(store.wait(["quiet"], 0, never), StoreUnavailableError);
    const commit = store.commit({ lease, ...append(["log"], "a") });
    const late = store.acquire(["late"]);
    await store.close();
    assert.ok((await late).lost.aborted);
    assert.deepEqual((await commit).offsets, [0]);
    assert.ok(lease.lost.aborted);
    await waiting;
    await assert.rejects(store.get(["a"]), StoreUnavailableError);
  },
};
