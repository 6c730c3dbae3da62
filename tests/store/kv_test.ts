import assert from "node:assert/strict";
import { openStore } from "../../src/store/mod.ts";
import { append, contract, listAll, noise, put, readAll, text } from "./contract.ts";
import { cellKinds, inFolder } from "./kv_support.ts";

for (const [name, check] of Object.entries(contract)) {
  Deno.test(`kv: ${name}`, () =>
    inFolder(async (folder) => {
      const handles = await Promise.all([openStore({ folder }), openStore({ folder })]);
      await check(...handles).finally(() => Promise.all(handles.map((handle) => handle.close())));
    }));
}

async function withStore(folder, use) {
  const store = await openStore({ folder });
  return await use(store).finally(() => store.close());
}

const sizeOf = (folder) =>
  [...Deno.readDirSync(folder)].reduce((size, { name }) => size + Deno.statSync(`${folder}/${name}`).size, 0);

function edit(path, change) {
  Deno.writeFileSync(path, change(Deno.readFileSync(path)));
}

Deno.test("kv: the folder is private and ignored by git", () =>
  inFolder(async (folder) => {
    await withStore(folder, async (store) => {
      await store.commit(append(["log"], "a"));
      if (Deno.build.os === "windows") return;
      for (const name of [".", ...[...Deno.readDirSync(folder)].map(({ name }) => name)]) {
        assert.equal(Deno.statSync(`${folder}/${name}`).mode & 0o077, 0, name);
      }
    });
    assert.equal(Deno.readTextFileSync(`${folder}/.gitignore`), "*\n");
  }));

Deno.test("kv: in a folder that holds other files, git ignores only the store's", () =>
  inFolder(async (folder) => {
    Deno.mkdirSync(folder);
    Deno.writeTextFileSync(`${folder}/flow.yaml`, "");
    await withStore(folder, (store) => store.get(["a"]));
    const patterns = Deno.readTextFileSync(`${folder}/.gitignore`).split("\n");
    assert.ok(patterns.includes("/store.db*") && !patterns.includes("*"));
  }));

const harms = {
  "a truncated database": (db) => edit(db, (all) => all.subarray(0, all.length / 2)),
  "a database cut within its header": (db) => edit(db, (all) => all.subarray(0, 1)),
  "a zero-length database": (db) => Deno.truncateSync(db),
  "a deleted database": (db) => Deno.removeSync(db),
  "garbage for a database": (db) => edit(db, (all) => new Uint8Array(all.length).fill(0x5a)),
  "garbage in the middle": (db) => edit(db, (all) => all.fill(0x5a, 4096, all.length - 4096)),
  "one changed byte in a value": (db) => edit(db, (all) => all.with(Buffer.from(all).indexOf("needle"), 0)),
  "an empty database in its place": async (db) => {
    Deno.removeSync(db);
    (await Deno.openKv(db)).close();
  },
  "a deleted format file": (_, format) => Deno.removeSync(format),
  "garbage for a format file": (_, format) => Deno.writeTextFileSync(format, "\0\0"),
};

for (const [name, harm] of Object.entries(harms)) {
  Deno.test(`kv: ${name} is refused by name, every time`, () =>
    inFolder(async (folder) => {
      const writes = Array.from({ length: 300 }, (_, i) => put(["a", i], i === 7 ? "needle" : "hay".repeat(100)));
      await withStore(folder, (store) => store.commit({ writes }));
      await harm(`${folder}/store.db`, `${folder}/store.format`);
      for (let i = 0; i < 2; i++) {
        await assert.rejects(withStore(folder, (store) => listAll(store, ["a"])), (error) => {
          assert.equal(error.name, "StoreDamagedError", error.message);
          return error.message.includes(`the store in ${folder} is damaged`);
        });
      }
    }));
}

Deno.test("kv: a store from a newer release is refused untouched", () =>
  inFolder(async (folder) => {
    await withStore(folder, (store) => store.commit(append(["log"], "a")));
    Deno.writeTextFileSync(`${folder}/store.format`, "2\n");
    const before = Deno.readFileSync(`${folder}/store.db`);
    await assert.rejects(openStore({ folder }), { name: "StoreVersionError", message: /has format 2.*Upgrade/ });
    assert.deepEqual(Deno.readFileSync(`${folder}/store.db`), before);
  }));

Deno.test("kv: a file where the folder should be is named", () =>
  inFolder(async (folder) => {
    Deno.writeTextFileSync(folder, "");
    await assert.rejects(openStore({ folder }), { name: "StoreUnavailableError", message: /can't use the store in / });
  }));

Deno.test("kv: large values that are replaced, deleted or trimmed leave no parts behind", () =>
  inFolder(async (folder) => {
    const keys = Array.from({ length: 30 }, (_, i) => ["big", i]);
    await withStore(folder, async (store) => {
      const appends = [{ log: ["log"], entries: [noise(200_000)] }];
      await store.commit({ writes: keys.map((key) => ({ key, value: noise(120_000) })), appends });
      await store.commit({ writes: [put(keys[3], "small"), put(keys[25], "small")] });
      await store.commit({ writes: keys.map((key) => ({ key, value: null })), trims: [{ log: ["log"], before: 1 }] });
    });
    assert.deepEqual(await cellKinds(folder), ["r", "sohara"]);
  }));

Deno.test("kv: the files level off while a log is trimmed", () =>
  inFolder((folder) =>
    withStore(folder, async (store) => {
      const entries = Array(1000).fill(noise(200));
      const sizes = [];
      for (let round = 0; round < 200; round++) {
        await store.commit({ appends: [{ log: ["log"], entries }], trims: [{ log: ["log"], before: round * 1000 }] });
        sizes.push(sizeOf(folder));
      }
      assert.ok(sizes[199] < 1.1 * sizes[60] && sizes[199] < 8e6, `${sizes[60]} grew to ${sizes[199]}`);
    })
  ));

// Never write this fixture anew: it stands for the stores that users have.
Deno.test("kv: a store of format 1, left by a process that held a lease, opens and takes more", () =>
  inFolder(async (folder) => {
    Deno.mkdirSync(folder);
    for (const name of ["store.db", "store.format"]) {
      Deno.copyFileSync(new URL(`../fixtures/store_format_1/${name}`, import.meta.url), `${folder}/${name}`);
    }
    await withStore(folder, async (store) => {
      const keys = [["a", 7], ["a", "long".repeat(100)], ["a", "é😀\0"]];
      assert.deepEqual((await store.list(["a"])).map(({ key }) => key), keys);
      const values = (await store.getMany([...keys, ["large"]])).map(({ value }) => text(value));
      assert.deepEqual(values, ["seven", "long", "odd", "ab".repeat(30_000)]);
      const lease = await store.acquire(["flow"]);
      assert.deepEqual(await store.commit({ lease, ...append(["log"], "4") }), { version: 5, offsets: [4] });
      assert.deepEqual((await readAll(store, ["log"])).map(text), ["1", "2", "3", "4"]);
    });
  }));
