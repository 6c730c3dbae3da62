// What every storage must do. A new one needs a line in `FIXTURES`.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { seeded } from "../../bench/data.ts";
import { entriesOf } from "../../src/storage/entries.ts";
import { localFiles } from "../../src/storage/local/mod.ts";
import { STORAGES } from "../../src/storage/mod.ts";
import { S3Storage } from "../../src/storage/s3/mod.ts";
import { chunksOf } from "../../src/storage/streams.ts";
import { scratch } from "../support/cli.ts";
import { utf8 } from "../support/formats.ts";
import { s3Test, sharedMinio } from "../support/s3.ts";
import { ObjectStore } from "./object_store.ts";

/** By scheme. `leftovers` lists what unfinished writes have left in the storage. */
const FIXTURES = new Map([
  [undefined, () => {
    const folder = scratch();
    const leftovers = () => readdirSync(folder.cwd, { recursive: true }).filter((name) => name.includes(".part"));
    return { ...folder, storage: localFiles, root: folder.cwd, leftovers };
  }],
  ["objects", () => {
    const storage = new ObjectStore();
    return { storage, root: "objects://bucket", leftovers: () => [...storage.uploads.keys()], [Symbol.dispose]() {} };
  }],
  ["s3", async () => {
    const bucket = await (await sharedMinio()).newBucket(), folder = scratch();
    return {
      ...folder,
      storage: new S3Storage(() => bucket.env),
      root: bucket.root,
      context: { folder: folder.path("work"), host: { dataFolder: folder.cwd } },
      leftovers: async () => [
        ...await bucket.uploads(),
        ...readdirSync(folder.cwd, { recursive: true }).filter((name) => name.includes(".part")),
      ],
    };
  }],
]);

/** These can't write, and http_test.ts holds them to the rest. */
const READ_ONLY = ["http", "https"];

Deno.test("every registered storage is held to the contract", () => {
  assert.deepEqual([...STORAGES.keys()].filter((scheme) => !FIXTURES.has(scheme) && !READ_ONLY.includes(scheme)), []);
});

const context = {
  signal: new AbortController().signal,
  plan: { name: "flow" },
  step: { id: "out" },
  log: (_, message) => assert.fail(message),
};
const stored = (position) => position === undefined ? undefined : JSON.parse(JSON.stringify(position));
const upperCase = (spool) => [utf8(Deno.readTextFileSync(spool).toUpperCase())];

function test(name, work) {
  for (const [scheme, fixture] of FIXTURES) {
    (scheme === "s3" ? s3Test : Deno.test)(`${scheme ?? "local"}: ${name}`, async () => {
      using made = await fixture();
      const { storage, root, leftovers } = made, path = (name) => `${root}/${name}`;
      const start = async (position) => {
        const transaction = await storage.stage({
          context: { ...context, ...made.context, host: { ...made.context?.host } },
          folder: `${root}/`,
        });
        await transaction.recover(position);
        return transaction;
      };
      const read = async (name) => {
        if (!await storage.stat(path(name))) return undefined;
        let text = "";
        for await (const chunk of chunksOf(await storage.open(path(name)))) text += new TextDecoder().decode(chunk);
        return text;
      };
      const put = async (name, text, append = false) => {
        const transaction = await start(), write = await transaction.begin(path(name), append);
        await write.write(utf8(text));
        await write.seal();
        await transaction.publish();
        await transaction.close();
        return write;
      };
      await work({ storage, path, start, read, put });
      assert.deepEqual(await leftovers(), []);
    });
  }
}

test("a file has a size, and any range of it can be read", async ({ storage, path, put }) => {
  assert.equal(await storage.stat(path("a")), undefined);
  await assert.rejects(async () => await storage.open(path("a")));
  await put("a", "0123456789");
  const { kind, size, modifiedAt } = await storage.stat(path("a"));
  assert.deepEqual([kind, size, typeof modifiedAt], ["file", 10, "number"]);
  const input = await storage.open(path("a"));
  for (const [offset, text, ending] of [[6, "-678", "full"], [1, "-123", "full"], [9, "-9", "ended"]]) {
    const buffer = utf8("----");
    assert.ok(input.seek(offset));
    const { count, end } = await input.fill(buffer, 1, 0);
    assert.deepEqual([buffer.subarray(0, count), end], [utf8(text), ending]);
    // A remote file is read ahead.
    assert.ok(input.consumed >= offset + count - 1 && input.consumed <= 10);
  }
  assert.equal(input.size, 10);
  input.close();
});

test("a pattern lists published files in order", async ({ storage, path, put, start }) => {
  for (const name of ["b.csv", "x/c.csv", "a.csv", "a.txt"]) await put(name, "");
  const transaction = await start();
  await (await transaction.begin(path("hidden.csv"), false)).seal();
  assert.deepEqual(await storage.list(path("*.csv")), ["a.csv", "b.csv"].map(path));
  assert.deepEqual(await storage.list(path("**/*.csv")), ["a.csv", "b.csv", "x/c.csv"].map(path));
  assert.deepEqual([await storage.list(path("*.tsv")), await storage.list(path("none"))], [[], [path("none")]]);
  await transaction.abort();
  await transaction.close();
});

test("a listing has sizes, and versions that change with the contents", async ({ storage, path, put }) => {
  for (const name of ["b.csv", "a.csv", "x/c.csv"]) await put(name, name);
  const before = await entriesOf(storage, path("*"));
  assert.deepEqual(before.map(({ path, size }) => [path, size]), [[path("a.csv"), 5], [path("b.csv"), 5]]);
  await put("b.csv", "other text");
  const after = await entriesOf(storage, path("*"));
  assert.deepEqual(after.map(({ version }, index) => version === before[index].version), [true, false]);
  assert.equal((await entriesOf(storage, path("a.csv")))[0].version, before[0].version);
  assert.deepEqual(await entriesOf(storage, path("none")), []);
});

test("a file is moved only while it is the one that was listed", async ({ storage, path, put, read }) => {
  const listed = async () => (await entriesOf(storage, path("a +%ü")))[0];
  await put("a +%ü", "first");
  const first = await listed();
  await put("a +%ü", "second");
  assert.deepEqual([await storage.move(first, path("done/a")), await read("done/a")], [false, undefined]);
  for (const text of ["second", ""]) {
    await put("a +%ü", text);
    const file = await listed();
    assert.deepEqual([await storage.move(file, path("done/a")), await storage.move(file, path("b"))], [true, false]);
    assert.deepEqual([await read("a +%ü"), await read("done/a"), await read("b")], [undefined, text, undefined]);
  }
});

test("nothing shows before `publish`, and `abort` leaves what was there", async ({ path, put, start, read }) => {
  await put("a", "old");
  for (const append of [false, true]) {
    const transaction = await start();
    for (const name of ["a", "b"]) {
      const write = await transaction.begin(path(name), append);
      await write.write(utf8("new"));
      await write.seal();
    }
    assert.deepEqual([await read("a"), await read("b")], ["old", undefined]);
    await transaction.abort();
    await transaction.close();
    assert.deepEqual([await read("a"), await read("b")], ["old", undefined]);
  }
});

test("a write replaces a file or continues it", async ({ put, read }) => {
  const continued = [];
  for (const [text, append] of [["", true], ["1", true], ["2", false], ["3", true]]) {
    continued.push((await put("a", text, append)).isContinuation);
  }
  assert.deepEqual([continued, await read("a")], [[false, false, false, true], "23"]);
});

test("only sealed files are published, and a write keeps no buffer", async ({ path, start, read }) => {
  const transaction = await start(), buffer = utf8("a");
  const sealed = await transaction.begin(path("sealed"), false), open = await transaction.begin(path("open"), false);
  for (const write of [sealed, open, sealed]) {
    await write.write(buffer);
    buffer[0]++;
  }
  await sealed.seal(upperCase);
  await transaction.publish();
  await transaction.close();
  assert.deepEqual([await read("sealed"), await read("open")], ["AC", undefined]);
});

test("a failed run can show its files and still be resumed", async ({ path, start, read }) => {
  let transaction = await start(), write = await transaction.begin(path("a"), false);
  await write.write(utf8("a"));
  const position = stored(await transaction.persist()), saved = stored(write.position);
  await write.write(utf8("b"));
  await write.seal(upperCase);
  await transaction.publishSoFar();
  await transaction.abort();
  await transaction.close();
  assert.equal(await read("a"), "AB");
  transaction = await start(position);
  write = await transaction.resume(saved);
  await write.write(utf8("c"));
  await write.seal(upperCase);
  await transaction.publish();
  await transaction.close();
  assert.equal(await read("a"), "AC");
});

test("however often a transaction is stopped and resumed, each byte is published once", async (given) => {
  const { path, put, start, read } = given;
  for (let seed = 1; seed <= 25; seed++) {
    const random = seeded(seed), append = random(2) === 0, convert = random(2) === 0 ? upperCase : undefined;
    const names = ["a", "b", "c/d"].map((name) => `${seed}-${name}`);
    const inputs = Array.from({ length: 6 }, (_, index) => [names[random(3)], "uvwxyz"[index]]);
    await put(names[0], "old");
    // A step is one input, and behind those the sealing and the publishing.
    let checkpoint = { step: 0, writes: [] };
    for (let isDone = false; !isDone;) {
      const transaction = await start(checkpoint.position), writes = new Map();
      let { step } = checkpoint;
      for (const [name, position] of stored(checkpoint.writes)) writes.set(name, await transaction.resume(position));
      if (step > inputs.length) { for (const write of writes.values()) await write.seal(convert); }
      const save = async () => {
        const position = stored(await transaction.persist());
        checkpoint = { step, position, writes: stored(Array.from(writes, ([name, { position }]) => [name, position])) };
      };
      for (let isFirst = true; !isDone && (isFirst || random(4) > 0); isFirst = false) {
        if (step < inputs.length) {
          const [name, text] = inputs[step];
          if (!writes.has(name)) writes.set(name, await transaction.begin(path(name), append));
          await writes.get(name).write(utf8(text));
        } else if (step === inputs.length) { for (const write of writes.values()) await write.seal(convert); }
        else if (step === inputs.length + 1) await transaction.publish();
        isDone = ++step > inputs.length + 2;
        if (step === inputs.length + 1 || (step <= inputs.length && random(2) === 0)) await save();
      }
      await transaction.abort();
      await transaction.close();
    }
    for (const name of names) {
      const own = inputs.filter(([each]) => each === name).map(([, text]) => convert ? text.toUpperCase() : text);
      const old = name === names[0] && (append || own.length === 0) ? ["old"] : [];
      assert.equal(await read(name), [...old, ...own].join("") || undefined, `seed ${seed}, ${name}`);
    }
  }
});
