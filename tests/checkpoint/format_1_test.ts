// A data folder as format version 1 wrote it. Every later release must pass these tests on the very same files.
import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { serve, until } from "../../bench/serve/process.ts";
import { scratch, sohara } from "../support/cli.ts";

function oldFolder(name = "flows_format_1") {
  const folder = scratch();
  cpSync(new URL(`../fixtures/${name}`, import.meta.url), folder.cwd, { recursive: true });
  Deno.renameSync(folder.path("data"), folder.path(".sohara"));
  const output = async (...args) => {
    const { code, stdout, stderr } = await sohara(args, folder);
    assert.equal(code, 0, stderr);
    return stdout;
  };
  return { ...folder, output };
}

Deno.test("format 1: dead letters, history, and an approval with one of its two votes", async () => {
  using folder = oldFolder();
  assert.match(await folder.output("dead-letters", "refunds.yaml", "--json"), /"amount":\s*"lots"/);
  assert.equal((await folder.output("history", "post.yaml")).match(/succeeded/g).length, 2);
  assert.equal(
    await folder.output("approve", "refunds.yaml", "--as", "ben"),
    '{"id":8202522731445525542,"amount":0.10,"triple":0.30}\n',
  );
  assert.match(await folder.output("approvals", "refunds.yaml", "--decided"), /ana.*fine/);
});

Deno.test("format 1: queued messages and shared state", async () => {
  using folder = oldFolder();
  folder.write("take.yaml", "steps: [{ kind: source, type: queue, topic: letters }]");
  assert.equal(await folder.output("run", "take.yaml"), '{"id":1,"2024":1.10}\n{"id":2,"2024":2}\n');
  assert.equal(await folder.output("state", "post.yaml", "letters", "1"), '{"id":1,"2024":1.10}\n');
});

Deno.test("format 1: a server's seen keys, its open window and an event in its backlog", async () => {
  using folder = oldFolder();
  await folder.output("send", "counts.yaml", "by_hand", '[{"id":1,"n":9},{"id":4,"n":0.1}]');
  await using server = serve(folder.cwd, "127.0.0.1:0");
  await server.printed(/(ready)/i);
  let stdout;
  await until("the window to close", async () => {
    ({ stdout } = await sohara(["state", "counts.yaml", "counts", "last"], folder));
    return stdout !== "";
  });
  assert.deepEqual(JSON.parse(stdout), { ids: [1, 2, 3, 4], total: 0.4, window_start: 0, window_end: 4 });
});

Deno.test("format 1: records that wait at branch joins, by their id and by a key", async () => {
  using folder = oldFolder("join_format_1");
  await folder.output("approve", "flow.yaml", "--all", "--as", "ana");
  assert.equal(folder.read("copies.csv"), "name,price\n€ „a“,2.2\nZoë,4\nZoë,6\n");
  assert.equal(folder.read("pairs.csv"), "name,price,rank\nZoë,2,1\n€ „a“,1.10,2\nZoë,3,3\n");
});
