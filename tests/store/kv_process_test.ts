import assert from "node:assert/strict";
import fc from "fast-check";
import { openStore } from "../../src/store/mod.ts";
import { eventually } from "../server/support.ts";
import { append, assertSameBytes, listAll, never, pause, readAll, text } from "./contract.ts";
import { cellKinds, inFolder } from "./kv_support.ts";

const command = (role, folder) => ["run", "-A", "--no-check", `${import.meta.dirname}/kv_process.ts`, role, folder];

/** Resolves once the process has said that it is ready. `kill` gives the lines that it printed after that. */
async function start(role, folder) {
  const child = new Deno.Command(Deno.execPath(), { args: command(role, folder), stdout: "piped" }).spawn();
  const output = child.stdout.pipeThrough(new TextDecoderStream()).values();
  const { value: first } = await output.next();
  return {
    async kill() {
      child.kill("SIGKILL");
      await child.status;
      return [first, ...await Array.fromAsync(output)].join("").split("\n").slice(1, -1);
    },
  };
}

Deno.test("kv: SIGKILL during large commits leaves each whole or absent, and no leftovers", () =>
  inFolder(async (folder) => {
    const store = await openStore({ folder });
    for (const delay of fc.sample(fc.noBias(fc.integer({ min: 20, max: 300 })), { seed: 3, numRuns: 10 })) {
      const child = await start("rounds", folder);
      // On a busy machine every kill could otherwise come before the first commit.
      await store.wait(["rounds"], 0, never);
      await pause(delay);
      const acknowledged = await child.kill();

      const rounds = (await readAll(store, ["rounds"])).map(text);
      assert.deepEqual(rounds, rounds.map((_, i) => String(i)));
      for (const round of acknowledged) assert.ok(rounds.includes(round));
      const last = rounds.length - 1;
      const state = (await listAll(store, ["state"])).map(({ value }) => text(value));
      assert.deepEqual(state, Array(2500).fill(String(last)));
      assertSameBytes((await store.get(["blob"])).value, new Uint8Array(2_000_000 - last % 3 * 900_000).fill(last));
    }
    await store.commit({ writes: [{ key: ["blob"], value: null }] });
    await store.close();
    assert.deepEqual(await cellKinds(folder), ["r", "sohara"]);
  }));

Deno.test("kv: the space of deleted rows is given back, with another process at work and through SIGKILL", () =>
  inFolder(async (folder) => {
    const store = await openStore({ folder }), row = new Uint8Array(1000).fill(7);
    const writeAll = (prefix, value) =>
      store.commit({ writes: Array.from({ length: 3000 }, (_, i) => ({ key: [prefix, i], value })) });
    await writeAll("kept", row);
    for (const delay of fc.sample(fc.noBias(fc.integer({ min: 0, max: 60 })), { seed: 5, numRuns: 6 })) {
      const { end } = await store.bounds(["rounds"]), child = await start("churn", folder);
      await store.wait(["rounds"], end, never);
      await Promise.all([pause(delay), store.commit({ writes: [{ key: ["kept", 0], value: row }] })]);
      const acknowledged = await child.kill(), rounds = (await readAll(store, ["rounds"])).map(text);
      assert.deepEqual(acknowledged.filter((round) => !rounds.includes(round)), []);
      assert.equal((await listAll(store, ["kept"])).filter(({ value }) => value.length === 1000).length, 3000);
    }
    const size = () => ["", "-wal"].reduce((sum, end) => sum + Deno.statSync(`${folder}/store.db${end}`).size, 0);
    await writeAll("gone", new Uint8Array(15_000));
    assert.ok(size() > 45e6);
    await writeAll("gone", null);
    await store.commit({ writes: [{ key: ["blob"], value: null }] });
    await eventually(() => assert.ok(size() < 20e6, `${size()} bytes`));
    await store.close();
  }));

Deno.test("kv: processes that race to create a store and count in it lose no update", () =>
  inFolder(async (folder) => {
    const run = () => new Deno.Command(Deno.execPath(), { args: command("count", folder) }).output();
    for (const { stderr, success } of await Promise.all([run(), run(), run()])) assert.ok(success, text(stderr));
    const store = await openStore({ folder });
    assert.deepEqual((await readAll(store, ["counts"])).map(text), Array.from({ length: 150 }, (_, i) => `${i + 1}`));
    await store.close();
  }));

Deno.test("kv: a killed holder frees its lease at once", () =>
  inFolder(async (folder) => {
    const child = await start("own", folder);
    const store = await openStore({ folder });
    const [refused, holders] = [await store.acquire(["flow"]), await store.holders([])];
    await child.kill();
    assert.equal(refused, undefined);
    assert.deepEqual(holders, [{ name: ["flow"], note: "child" }]);
    assert.ok(await store.acquire(["flow"]));
    await store.close();
    assert.deepEqual([...Deno.readDirSync(`${folder}/store.leases`)], []);
  }));

Deno.test(
  "kv: a full disk refuses new writes and harms no old ones",
  { ignore: Deno.build.os === "windows" },
  () =>
    inFolder(async (folder) => {
      const limited = `trap '' XFSZ; ulimit -f 2048; exec "$@"`;
      const { stdout, stderr } = await new Deno.Command("bash", {
        args: ["-c", limited, "bash", Deno.execPath(), ...command("fill", folder).toSpliced(1, 0, "--no-code-cache")],
      }).output();
      assert.ok(stdout.length > 0, text(stderr));
      const { accepted, refusals, readable } = JSON.parse(text(stdout));
      assert.deepEqual(refusals, ["StoreUnavailableError", "StoreUnavailableError"]);
      assert.ok(accepted > 0);
      assert.equal(readable, accepted);

      const store = await openStore({ folder });
      assert.deepEqual(await readAll(store, ["events"]), Array(accepted).fill(new Uint8Array(20_000).fill(7)));
      assert.deepEqual((await store.commit(append(["events"], "room again"))).offsets, [accepted]);
      await store.close();
    }),
);
