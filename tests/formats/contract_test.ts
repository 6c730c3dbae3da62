// What every format in the registry must do. A new one is tested here without a change to this file.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { seeded } from "../../bench/data.ts";
import { Batch } from "../../src/data/batch.ts";
import { countedLineage } from "../../src/data/lineage.ts";
import { fromPlain, toPlain } from "../../src/data/value.ts";
import { describeName, formatOf, FORMATS, READABLE_FORMATS, WRITABLE_FORMATS } from "../../src/formats/mod.ts";
import { Project } from "../checkpoint/support.ts";
import { decode } from "../support/formats.ts";

const READ_AND_WRITTEN = READABLE_FORMATS.filter((format) => format.writer);
const READ_AS_WRITTEN = READ_AND_WRITTEN.filter((format) => format.streamingReader && !format.translator);

/** One field called `line` is what even plain text can hold. */
const LINES = ["plain", 'a "quote", a comma; a\ttab', "héllo 世界 🙂", "back\\slash", "x".repeat(300)];
const recordsOf = (count) => Array.from({ length: count }, (_, n) => ({ line: `${LINES[n % LINES.length]} ${n}.` }));

const inline = (records) => ({ kind: "source", type: "inline", records });
const source = (options) => ({ kind: "source", type: "file", ...options });
const sink = (options) => ({ kind: "sink", type: "file", ...options });

function run(project, steps, { checkpoint, ...options } = {}) {
  project.write("flow.yaml", JSON.stringify({ checkpoint, steps }));
  return project.run(options);
}

async function write(project, records, options) {
  assert.ifError((await run(project, [inline(records), sink(options)])).error);
  return Deno.readFileSync(project.path(options.path));
}

async function read(project, options) {
  const { error, collected } = await run(project, [source(options), { id: "out", type: "collect" }]);
  assert.ifError(error);
  return collected.get("out")?.map(toPlain) ?? [];
}

function test(formats, name, work) {
  for (const format of formats) {
    Deno.test(`${format.name}: ${name}`, async () => {
      using project = new Project("");
      await work(format, project, `data.${format.extensions[0]}`);
    });
  }
}

test(FORMATS, "its name and extensions are its own", (format) => {
  assert.equal(formatOf(format.name), format);
  for (const extension of format.extensions) {
    assert.deepEqual(describeName(`a.b.${extension.toUpperCase()}.gz`), { format: format.name, compression: "gzip" });
  }
  assert.ok(!format.streamingReader || !format.wholeFileReader);
  assert.ok(format.streamingReader || (!format.translator && !format.signature));
  assert.ok(!format.assemble || format.needsClosing);
});

Deno.test("the declaration of a format loads no other code", () => {
  const formats = new URL("../../src/formats/", import.meta.url);
  const declarations = readdirSync(formats, { recursive: true }).filter((name) => /.\/mod\.ts$/.test(name))
    .map((name) => Deno.readTextFileSync(new URL(name, formats))).filter((text) => text.includes("FormatType"));
  assert.ok(declarations.length > 0);
  assert.deepEqual(declarations.flatMap((text) => text.match(/^import (?!type ).*/gm) ?? []), []);
});

test(WRITABLE_FORMATS, "a copy that adopts what the encoder shares encodes alike", async (format) => {
  const batch = (count) => Batch.of(recordsOf(count).map(fromPlain), countedLineage("in", 0, 0));
  const report = { fail: (_batch, _row, error) => assert.ifError(error) };
  const [{ encoder }, { encoder: copy }] = [await format.writer({}), await format.writer({})];
  assert.ok(encoder.encode(batch(5), report).length > 0);
  // An encoder that shares nothing is used on the main thread alone.
  if (encoder.share() === undefined) return;
  copy.adopt(JSON.parse(JSON.stringify(encoder.share())));
  assert.deepEqual(copy.encode(batch(7), report).slice(), encoder.encode(batch(7), report).slice());
});

test(WRITABLE_FORMATS, "`columns` chooses the fields", async ({ name: format }, project) => {
  const records = recordsOf(3), wide = records.map((record) => ({ other: 1, ...record }));
  assert.deepEqual(
    await write(project, wide, { path: "a", format, columns: ["line"] }),
    await write(project, records, { path: "b", format }),
  );
});

test(READ_AND_WRITTEN, "it reads what it wrote, by name or by option", async ({ name: format }, project, path) => {
  for (const records of [[], recordsOf(1), recordsOf(50)]) {
    for (const options of [{ path }, { path: `${path}.gz` }, { path: `${path}.zst` }, { path: "data", format }]) {
      await write(project, records, options);
      assert.deepEqual(await read(project, options), records);
    }
  }
});

test(READ_AND_WRITTEN, "each of its extensions is written and read", async ({ extensions }, project) => {
  for (const path of extensions.map((extension) => `data.${extension}`)) {
    await write(project, recordsOf(2), { path });
    assert.deepEqual(await read(project, { path }), recordsOf(2));
  }
});

test(READ_AND_WRITTEN, "records of several fields come back, or are refused", async (_, project, path) => {
  const flat = recordsOf(5).map(({ line }, n) => ({ name: line, n, even: n % 2 === 0 }));
  const { error } = await run(project, [inline(flat), sink({ path })]);
  if (error) assert.match(error.message, /field/);
  else assert.deepEqual(await read(project, { path }), flat);
});

test(READ_AND_WRITTEN, "records can be appended, also none and to none", async (_, project, plain) => {
  const all = recordsOf(9);
  for (const path of [plain, `${plain}.gz`]) {
    for (const records of [[], all.slice(0, 4), [], all.slice(4)]) {
      await write(project, records, { path, append: true });
    }
    assert.deepEqual(await read(project, { path }), all);
  }
});

test(READ_AND_WRITTEN, "a run that is resumed reads and writes each record once", async (_, project, path) => {
  const all = recordsOf(12), steps = [source({ path: `in-*-${path}` }), { type: "trap" }, sink({ path })];
  for (const [index, records] of [all.slice(0, 4), [], all.slice(4)].entries()) {
    await write(project, records, { path: `in-${index}-${path}` });
  }
  const stops = new Set([2, 4, 9].map((index) => all[index].line));
  project.trap = (record) => assert.ok(!stops.delete(record.get("line")));
  const statuses = [];
  for (const resume of [false, true, true, true]) {
    statuses.push((await run(project, steps, { checkpoint: { every: 2 }, resume })).status);
  }
  assert.deepEqual(statuses, ["failed", "failed", "failed", "succeeded"]);
  assert.deepEqual(await read(project, { path }), all);
});

test(READ_AND_WRITTEN, "a damaged file gives an error that names it, or records", async (_, project, path) => {
  const bytes = await write(project, recordsOf(8), { path }), random = seeded(1);
  for (let round = 0; round < 12; round++) {
    const damaged = round % 2 ? bytes.slice(0, random(bytes.length)) : bytes.with(random(bytes.length), random(256));
    project.write(path, damaged);
    const { error } = await run(project, [source({ path }), sink({ path: "out.jsonl" })]);
    if (error) assert.ok(error.message.includes(path), error.message);
  }
});

test(READ_AS_WRITTEN, "records do not depend on how the input is cut", async ({ name }, project, path) => {
  const records = recordsOf(20), bytes = await write(project, records, { path });
  for (let seed = 1; seed <= 30; seed++) {
    const random = seeded(seed), cuts = Array.from({ length: 6 }, () => random(bytes.length));
    const decoded = decode(name, bytes, { cuts, alone: seed % 2 === 0 });
    assert.deepEqual([decoded.records.map(toPlain), decoded.errors], [records, []], `seed ${seed}`);
  }
});
