import assert from "node:assert/strict";
import { eventually, holds } from "../../server/support.ts";
import { scratch, sohara, spawnSohara } from "../../support/cli.ts";

const APPEND = "steps:\n  - { kind: sink, file: out.csv, append: true }\n";

function piped(folder, ...args) {
  const child = spawnSohara(["run", "flow.yaml", "--from", "jsonl", ...args], folder), writer = child.stdin.getWriter();
  return {
    child,
    send: (text) => writer.write(new TextEncoder().encode(text)),
    async end() {
      await writer.close().catch(() => {});
      const { code, stderr } = await child.output();
      return { code, stderr: new TextDecoder().decode(stderr) };
    },
  };
}

const reads = (folder, name, text) => eventually(() => assert.equal(folder.read(name), text));

Deno.test("records from an open pipe are appended as they come, and stay after an interrupt", async () => {
  const flow = `${APPEND}  - { file: "by/\${n}.jsonl", append: true }\n  - file: whole.jsonl\n`;
  using folder = scratch({ "flow.yaml": flow, "out.csv": "m,n\n0,0\n", "whole.jsonl": "old\n" });
  const run = piped(folder);
  await run.send('{"n":1,"m":2}\n');
  await reads(folder, "out.csv", "m,n\n0,0\n2,1\n");
  await run.send('{"n":3,"m":4}\n');
  await holds(folder, "by/3.jsonl", [{ n: 3, m: 4 }]);
  run.child.kill("SIGINT");
  await run.child.status;
  assert.equal((await run.end()).code, 130);
  assert.equal(folder.read("out.csv"), "m,n\n0,0\n2,1\n4,3\n");
  assert.equal(folder.read("whole.jsonl"), "old\n");
});

Deno.test("other runs may append meanwhile, and nothing is taken back after a kill or a failure", async () => {
  using folder = scratch({ "flow.yaml": APPEND });
  const first = piped(folder);
  await first.send('{"n":1}\n');
  await reads(folder, "out.csv", "n\n1\n");
  const second = piped(folder);
  await second.send('{"n":2}\n');
  await reads(folder, "out.csv", "n\n1\n2\n");
  await first.send('{"n":3}\n');
  await reads(folder, "out.csv", "n\n1\n2\n3\n");
  first.child.kill("SIGKILL");
  await first.end();
  await second.send('{"n":4}\n{"n":\n');
  const { code, stderr } = await second.end();
  assert.equal(code, 1);
  assert.match(stderr, /the records so far have been appended/);
  assert.equal((await sohara(["run", "flow.yaml"], { ...folder, stdin: '{"n":5}' })).code, 0);
  assert.equal(folder.read("out.csv"), "n\n1\n2\n3\n4\n5\n");
});

Deno.test("a pipe that ends at once, or is said to end, appends all or nothing", async () => {
  const said =
    `steps:\n  - { kind: source, type: file, path: "-", follow: false }\n  - { file: out.csv, append: true }\n`;
  using folder = scratch({ "flow.yaml": APPEND, "out.csv": "n\n0\n" });
  assert.equal((await sohara(["run", "flow.yaml"], { ...folder, stdin: '{"n":1}\n{"n":2}\n{"n":\n' })).code, 1);
  folder.write("flow.yaml", said);
  const run = piped(folder);
  // More than a pipe holds, so the run has begun to read when this returns.
  await run.send('{"n":1}\n'.repeat(200_000));
  await new Promise((resolve) => setTimeout(resolve, 2200));
  await run.send('{"n":\n');
  assert.equal((await run.end()).code, 1);
  assert.equal(folder.read("out.csv"), "n\n0\n");
});

Deno.test("a run that polls appends each poll's records", async () => {
  let count = 0;
  await using server = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    () => Response.json({ n: ++count }),
  );
  const source = `{ kind: source, type: http, url: "http://127.0.0.1:${server.addr.port}/", poll_interval: 50ms }`;
  using folder = scratch({
    "flow.yaml": `steps:\n  - ${source}\n  - { file: out.csv, append: true }\n  - file: all.csv\n`,
  });
  const child = spawnSohara(["run", "flow.yaml"], folder);
  await eventually(() => assert.match(folder.read("out.csv"), /^n\n1\n2\n/));
  child.kill("SIGINT");
  const { stderr } = await child.stdin.close().then(() => child.output());
  assert.match(new TextDecoder().decode(stderr), /file-2: its output appears when the run ends/);
  assert.match(folder.read("out.csv"), /^n\n1\n2\n(\d+\n)*$/);
});
