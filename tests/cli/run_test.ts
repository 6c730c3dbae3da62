import assert from "node:assert/strict";
import { scratch, shell, sohara, spawnSohara } from "../support/cli.ts";

const FILES = { "half.yaml": "steps: [{type: map, expr: {half: n / 2}}]", "in.csv": "n\n2\n4\n" };
const HALVES = '{"n":2,"half":1}\n{"n":4,"half":2}\n';
const ESCAPE = "\x1b";

Deno.test("in a pipe, a run prints its data and nothing else", async () => {
  using folder = scratch(FILES);
  const result = await sohara(["run", "half.yaml"], { ...folder, stdin: FILES["in.csv"] });
  assert.deepEqual(result, { code: 0, stdout: HALVES, stderr: "" });
});

Deno.test("a run that writes a file ends with a summary, unless it is quiet", async () => {
  using folder = scratch(FILES);
  const { stdout, stderr } = await sohara(["run", "half.yaml", "in.csv", "-o", "out.csv"], folder);
  assert.equal(stdout, "");
  assert.match(stderr, /^half: read 2 records, wrote 2 in \S+\n$/);
  assert.equal(folder.read("out.csv"), "n,half\n2,1\n4,2\n");
  assert.equal((await sohara(["run", "half.yaml", "in.csv", "-qo", "out.csv"], folder)).stderr, "");
});

Deno.test("a failed run exits 1, with a stack trace only under --debug", async () => {
  using folder = scratch({ ...FILES, "bad.csv": "n\n2\nx\n" });
  const plain = await sohara(["run", "half.yaml", "bad.csv"], folder);
  assert.equal(plain.code, 1);
  assert.match(plain.stderr, /^error: step "map" failed at bad\.csv:3: .*\nhalf: failed after .*\n$/);
  assert.match((await sohara(["run", "half.yaml", "bad.csv", "--debug"], folder)).stderr, /^ +at /m);
});

Deno.test("data in a message can't steer the terminal or forge a line", async () => {
  using folder = scratch({ "log.yaml": 'steps: [{type: log, format: "${text}"}]' });
  const stdin = JSON.stringify({ text: `${ESCAPE}[2J\r\u009b\u202e\nerror: forged` });
  const { stderr } = await sohara(["run", "log.yaml"], { ...folder, stdin });
  assert.equal(stderr.split("\n")[0], String.raw`log: \u001b[2J\u000d\u009b\u202e\nerror: forged`);
});

Deno.test("a large input gives the same output on threads", async () => {
  using folder = scratch(FILES);
  const { stdout } = await shell(
    `(echo n; seq 3000000) > big.csv; for n in 1 3; do sohara run half.yaml big.csv --threads $n | cksum; done`,
    folder,
  );
  assert.match(stdout, /^(\d+ \d{8}\n)\1$/);
});

Deno.test("a reader that stops early ends an endless run quietly", async () => {
  using folder = scratch(FILES);
  const result = await shell(`sohara run half.yaml < <(yes '{"n":2}' 2>&-) | head -1`, folder);
  assert.deepEqual(result, { code: 0, stdout: '{"n":2,"half":1}\n', stderr: "" });
});

for (const signal of ["SIGINT", "SIGTERM"]) {
  Deno.test(`${signal} stops a run that waits for input, and leaves the old file`, async () => {
    using folder = scratch({
      "f.yaml": "steps: [{kind: sink, type: file, path: out.csv}, {type: log}]",
      "out.csv": "old",
    });
    await using child = spawnSohara(["run", "f.yaml"], folder);
    const input = child.stdin.getWriter();
    await input.write(new TextEncoder().encode('{"n":1}\n'));
    let stderr = "";
    for await (const text of child.stderr.pipeThrough(new TextDecoderStream())) {
      if (!stderr) child.kill(signal);
      stderr += text;
    }
    await Promise.all([input.close(), child.stdout.cancel()]);
    assert.equal((await child.status).code, 130);
    assert.match(stderr, /f: interrupted after/);
    assert.equal(folder.read("out.csv"), "old");
    assert.deepEqual(Array.from(Deno.readDirSync(folder.cwd), ({ name }) => name).sort(), [
      ".sohara",
      "f.yaml",
      "out.csv",
    ]);
  });
}

const hasTerminal = (await shell("script -qec true /dev/null")).code === 0;

/** Runs a command with a terminal for each stream that it does not redirect. */
async function onTerminal(command, folder, NO_COLOR = "") {
  const env = { COMMAND: command, TERM: "xterm", SHELL: "/bin/sh", NO_COLOR };
  return (await shell('script -qec "$COMMAND" /dev/null', { ...folder, env })).stdout;
}

Deno.test({ name: "a terminal gets a summary, in colour unless NO_COLOR is set", ignore: !hasTerminal }, async () => {
  using folder = scratch(FILES);
  assert.ok(
    (await onTerminal("sohara run half.yaml in.csv", folder)).includes(`${ESCAPE}[32mhalf${ESCAPE}[0m: read 2`),
  );
  assert.match(await onTerminal("sohara run half.yaml in.csv", folder, "1"), /^half: read 2/m);
});

Deno.test({ name: "reading from a terminal gives a hint", ignore: !hasTerminal }, async () => {
  using folder = scratch(FILES);
  assert.match(await onTerminal("sohara run half.yaml", folder), /Ctrl-D/);
});

Deno.test({ name: "a long run shows progress on a terminal, and clears it", ignore: !hasTerminal }, async () => {
  using folder = scratch({ ...FILES, "slow.yaml": "steps: [{type: throttle, rate: 80/m}]" });
  const screen = await onTerminal("sohara run slow.yaml in.csv -o out.csv", folder, "1");
  assert.match(screen, /█ 100% {2}2 records/);
  assert.match(screen.split(`${ESCAPE}[K`).at(-1), /^slow: read 2 records/);
});

Deno.test("an error in a file of the command line names that file, and no step", async () => {
  using folder = scratch({ "flow.yaml": "steps: [{ type: noop }]", "in.jsonl": '{"n":1}\n{n}\n' });
  const errorOf = async (file) => (await sohara(["run", "flow.yaml", file], folder)).stderr;
  assert.match(await errorOf("in.jsonl"), /^error: reading failed at in\.jsonl:2: /);
  assert.match(await errorOf("gone.csv"), /^error: can't read gone\.csv: /);
  assert.match(await errorOf("."), /^error: can't read \.: it is a folder/);
});
