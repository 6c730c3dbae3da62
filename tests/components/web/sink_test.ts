import assert from "node:assert/strict";
import { scratch, sohara, spawnSohara } from "../../support/cli.ts";
import { keysOf, numbered, reply, run, server, texts } from "./support.ts";

const sink = (url, more = {}) => ({ kind: "sink", type: "http", url, ...more });

Deno.test("500, 500 and 200 are three calls with one key, and a success", async () => {
  await using api = server((_, count) => reply("", count < 3 ? 500 : 200));
  const { out, failed } = await run([sink(api.url, { retry: { backoff: "1ms" }, on_error: "continue" })], numbered(1));
  assert.deepEqual([out, failed, api.requests.length, new Set(keysOf(api)).size], [['{"n":1}'], 0, 3, 1]);
});

Deno.test("a record keeps its key when an edit puts another step before the sink", async () => {
  await using api = server((_, count) => reply("", count < 3 ? 400 : 200));
  const send = sink(api.url, { id: "send", on_error: "continue" });
  const flowWith = (id) => JSON.stringify({ steps: [{ id, type: "map", expr: { m: "n" } }, send] });
  using folder = scratch({ "a.yaml": flowWith("first") });
  await sohara(["run", "a.yaml"], { ...folder, stdin: '{"n":1}\n' });
  folder.write("a.yaml", flowWith("second"));
  const retry = async () => (await sohara(["dead-letters", "a.yaml", "retry"], folder)).code;
  assert.deepEqual([await retry(), await retry()], [1, 0]);
  assert.deepEqual([api.requests.length, new Set(keysOf(api)).size], [3, 1]);
});

Deno.test("a 400 is one call and one dead letter, and the others are delivered", async () => {
  await using api = server((_, count) => reply("", count === 2 ? 400 : 200));
  const { out, deadLetters } = await run(
    [sink(api.url, { retry: { backoff: "1ms" }, on_error: "continue" })],
    numbered(3),
  );
  assert.deepEqual([out, deadLetters], [texts([{ n: 1 }, { n: 3 }]), 1]);
  assert.deepEqual(api.requests.map(({ body }) => body), texts(numbered(3)));
});

Deno.test("a failure that ends the run is the last call", async () => {
  await using api = server((_, count) => reply("", count === 2 ? 400 : 200));
  assert.equal((await run([sink(api.url)], numbered(5))).status, "failed");
  assert.equal(api.requests.length, 2);
});

Deno.test("keys differ between equal records, steps, runs, branches and rounds", async () => {
  await using api = server();
  const twice = () => run([sink(api.url), sink(api.url)], [{}, {}]);
  await twice().then(twice);
  const set = (id) => ({ id, type: "map", expr: { [id]: "1" } });
  const edges = [["in", "a"], ["in", "b"], ["a", "c"], ["b", "c"], ["c", "http"], ["a", "http"], ["http", "out"]];
  await run([set("a"), set("b"), set("c"), sink(api.url)], [{}], { edges });
  await run(
    [{ type: "loop", while: "n < 3", step: "up" }, { id: "up", type: "map", expr: { n: "n + 1" } }, sink(api.url)],
    [{ n: 1 }],
    {
      edges: [["in", "loop"], ["up", "http"], ["loop", "out"]],
    },
  );
  assert.deepEqual([api.requests.length, new Set(keysOf(api)).size], [13, 13]);
});

Deno.test("a key is the same after kill -9 and a resume, and on a replay", async () => {
  const killed = Promise.withResolvers();
  await using api = server(async (_, count) => {
    if (count === 2) await killed.resolve(child.kill("SIGKILL"));
    return reply("", count === 3 ? 400 : 200);
  });
  using folder = scratch({
    "in.csv": "n\n1\n2\n",
    "flow.yaml": `
      checkpoint: { every: 100 }
      steps:
        - { type: map, expr: { at: now() } }
        - { kind: sink, type: http, url: "${api.url}", on_error: continue }`,
  });
  const child = spawnSohara(["run", "flow.yaml", "in.csv"], folder);
  await Promise.all([killed.promise, child.stdin.close(), child.output()]);
  await sohara(["run", "flow.yaml", "in.csv", "--resume"], folder);
  await sohara(["dead-letters", "flow.yaml", "retry", "--all"], folder);
  const [first, second] = keysOf(api);
  assert.deepEqual(keysOf(api), [first, second, first, second, first]);
});
