// One use of each part that a build could leave out: chunks, threads, wasm, SQLite, the store and the dashboard.
// It needs no shell, so that it runs on every system.
import assert from "node:assert/strict";
import manifest from "../../package.json" with { type: "json" };
import { scratch, SOHARA, sohara, spawnSohara } from "../support/cli.ts";

const PEOPLE = "name,price\nAda,1.10\nChloé,2.25\n";

async function output(folder, ...args) {
  const { code, stdout, stderr } = await sohara(args, folder);
  assert.equal(code, 0, stderr);
  assert.doesNotMatch(stderr, /thread has stopped/);
  return stdout;
}

Deno.test("--version is that of the package", async () => {
  assert.equal(await output({}, "--version"), `sohara ${manifest.version}\n`);
});

Deno.test("a symlink to the bundle finds the chunks", { ignore: !SOHARA.at(-1).endsWith(".js") }, async () => {
  using folder = scratch();
  Deno.symlinkSync(SOHARA.at(-1), folder.path("sohara"));
  const [program, ...args] = SOHARA.with(-1, folder.path("sohara"));
  const { stdout } = await new Deno.Command(program, { args: [...args, "steps", "filter"] }).output();
  assert.match(new TextDecoder().decode(stdout), /^filter \(transform\)/);
});

Deno.test("a large file goes to Parquet and back on threads", async () => {
  const input = "n,note\n" + Array.from({ length: 400_000 }, (_, n) => `${n},the note of row ${n}\n`).join("");
  using folder = scratch({ "in.csv": input, "flow.yaml": "steps: [{ type: filter, where: n >= 0 }]" });
  await output(folder, "run", "flow.yaml", "in.csv", "-o", "out.parquet", "--threads", "2");
  assert.ok(await output(folder, "run", "flow.yaml", "out.parquet", "--to", "csv", "--threads", "2") === input);
});

Deno.test("a script runs on standard input", async () => {
  using folder = scratch({
    "flow.yaml": "steps: [{ kind: transform, type: script, script: size.js }]",
    "size.js": "function transform({ name }) { return { size: name.length }; }",
  });
  assert.equal(await output({ ...folder, stdin: PEOPLE }, "run", "flow.yaml"), '{"size":3}\n{"size":5}\n');
});

Deno.test("a run with checkpoints writes to SQLite, and is in the history", async () => {
  using folder = scratch({
    "in.csv": PEOPLE,
    "load.yaml": "checkpoint: { every: 1 }\nsteps: [{ kind: sink, type: db, path: shop.db, table: people }]",
    "read.yaml": "steps: [{ kind: source, type: db, path: shop.db, query: SELECT name FROM people }]",
  });
  await output(folder, "run", "load.yaml", "in.csv");
  assert.equal(await output(folder, "run", "read.yaml", "--to", "csv"), "name\nAda\nChloé\n");
  assert.match(await output(folder, "history", "load.yaml", "--json"), /"written": ?2/);
});

Deno.test("a server takes an event, and has its dashboard", async () => {
  using folder = scratch({ "flow.yaml": "triggers: [{ type: manual }]\nsteps: [{ type: file, path: out.jsonl }]" });
  await using server = spawnSohara(["serve", ".", "--admin", "0"], { ...folder, env: { NO_COLOR: "1" } });
  let log = "";
  for await (const text of server.stderr.pipeThrough(new TextDecoderStream()).values({ preventCancel: true })) {
    if (/\bready\b/.test(log += text)) break;
  }
  assert.match(log, /\bready\b/);
  await output(folder, "send", "flow.yaml", "manual", '{"n":1}', "--wait");
  assert.equal(folder.read("out.jsonl"), '{"n":1}\n');
  const { url, token } = JSON.parse(folder.read(".sohara/server/notice.json"));
  const page = await fetch(`${url}/admin/ui`, { headers: { Authorization: `Bearer ${token}` } });
  assert.match(await page.text(), /<script type="module">[^]{50000,}<\/script>/);
});
