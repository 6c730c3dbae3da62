// Installs Sohara in each way that docs/install.md gives, into scratch folders. It needs the npm registry.
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync } from "node:fs";
import { dirname, join } from "node:path";
import manifest from "../../package.json" with { type: "json" };
import { ROOT, scratch } from "../support/cli.ts";
import { freePort } from "../support/ports.ts";

const work = scratch({
  "flow.yaml": 'steps: [{ type: assert, expect: "n > 0" }]',
  "served.yaml": "triggers: [{ type: manual }]\nsteps: [{ type: noop }]",
  // A project that Sohara is run in is none of its business.
  "package.json": '{ "type": "commonjs", "dependencies": { "broken": "file:nowhere" } }',
  "deno.json": "not JSON",
});
addEventListener("unload", () => work[Symbol.dispose]());

const run = (cwd, program, ...args) => execFileSync(program, args, { cwd, encoding: "utf8", stdio: "pipe" });

// The files as they stand now, committed or not.
const checkout = work.path("checkout");
for (const name of run(ROOT, "git", "ls-files", "-zco", "--exclude-standard").split("\0")) {
  if (name && existsSync(join(ROOT, name))) cpSync(join(ROOT, name), join(checkout, name));
}
run(checkout, "git", "init");
run(checkout, "git", "add", ".");
run(checkout, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "All");
run(checkout, "npm", "pack", "--pack-destination", work.cwd);
const tarball = work.path(`sohara-${manifest.version}.tgz`);

// Node.js and the system's tools, and no Deno.
Deno.mkdirSync(work.path("node"));
Deno.symlinkSync(run(ROOT, "node", "-p", "process.execPath").trim(), work.path("node/node"));
const NODE_ONLY = `${work.path("node")}:/usr/bin:/bin`;

function installInProject(name, ...args) {
  work.write(`${name}/package.json`, "{}");
  run(work.path(name), "npm", "install", "--no-audit", ...args);
  return work.path(`${name}/node_modules/.bin`);
}

async function assertWorks(bin, path = NODE_ONLY) {
  const options = { cwd: work.cwd, env: { PATH: `${bin}:${path}`, DENO_DIR: work.path("cache"), NO_COLOR: "1" } };
  const bash = (script) => {
    const { status, stdout, stderr } = spawnSync("bash", ["-c", script], { ...options, encoding: "utf8" });
    return [status, stdout, stderr];
  };
  assert.deepEqual(bash("sohara --version"), [0, `sohara ${manifest.version}\n`, ""]);
  assert.deepEqual(bash("(echo n; seq 900000) | sohara run flow.yaml -q --from csv | head -1"), [0, '{"n":1}\n', ""]);
  assert.deepEqual(bash(`sohara run flow.yaml -q <(echo '{"n":2}')`), [0, '{"n":2}\n', ""]);
  assert.equal(bash(`echo '{"n":0}' | sohara run flow.yaml`)[0], 1);
  assert.match(bash(`sohara 'a "b" $c'`).join(), /^2,,.*no command "a "b" \$c"/);

  // A supervisor signals the process, and a terminal its whole group. Either is one signal, after which it exits 0.
  for (const [signal, sign] of [["SIGTERM", 1], ["SIGINT", -1]]) {
    const server = spawn(`${bin}/sohara`, ["serve", "served.yaml", "--admin", "off"], { ...options, detached: true });
    let log = "", isSent = false;
    server.stderr.on("data", (text) => {
      if (/\bready\b/.test(log += text) && !isSent) isSent = process.kill(sign * server.pid, signal);
    });
    assert.deepEqual(await once(server, "close"), [0, null], log);
    assert.match(log, /stopping/);
  }
}

Deno.test("npm installs the tarball as a command that starts without Node.js, with the licences", async () => {
  const prefix = work.path("a global's prefix");
  run(work.cwd, "npm", "install", "--global", "--no-audit", "--prefix", prefix, tarball);
  await assertWorks(`${prefix}/bin`);
  assert.match(Deno.readTextFileSync(`${prefix}/bin/sohara`), /^#!\/bin\/sh\n/);
  assert.match(Deno.readTextFileSync(`${prefix}/lib/node_modules/sohara/LICENSE`), /^MIT/);
  const notices = Deno.readTextFileSync(`${prefix}/lib/node_modules/sohara/dist/NOTICES.txt`);
  for (const name of ["yaml", "preact", "picomatch"]) {
    assert.match(notices, new RegExp(`^${name} \\d[^=]+Copyright`, "m"));
  }
});

Deno.test("the command works where npm may run no install scripts", async () => {
  await assertWorks(installInProject("no-scripts", "--ignore-scripts", tarball));
});

Deno.test("a project imports the client for workers, with its types and without Deno", () => {
  // Deno would read the broken deno.json of a folder above.
  using folder = scratch({ "package.json": "{}" });
  const project = folder.cwd;
  run(project, "npm", "install", "--no-audit", "--omit=optional", tarball, "typescript@5");
  const program = `import { connect, LongNumber, WorkerError } from "sohara/worker";
const worker = connect({ name: "a", url: "ws://127.0.0.1:${freePort()}", token: "t", log() {} });
worker.function<{ n: number }>("f", { batch: 1 }, ({ n }, { key }) => n.toFixed() + key.trim());
// @ts-expect-error: a handler is a function.
const mistake = () => worker.function("f", {});
await worker.close();
console.log(String(new LongNumber("1.5")), new WorkerError("", { retry: true }).retry);`;
  folder.write("main.mts", program);
  run(project, "npx", "tsc", "--strict", "--module", "nodenext", "--target", "es2022", "main.mts");
  assert.equal(run(project, "node", "main.mjs"), "1.5 true\n");
  assert.throws(() => run(project, "node_modules/.bin/sohara"), /without --omit=optional/);
  assert.match(run(project, Deno.execPath(), "run", "-A", "--check", "main.mts"), /^1.5 .*true/);
});

Deno.test("npm installs a git URL, and the project can then be moved", async () => {
  installInProject("from-git", `git+file://${checkout}`);
  Deno.renameSync(work.path("from-git"), work.path("moved"));
  await assertWorks(work.path("moved/node_modules/.bin"));
});

Deno.test("npm installs a git URL globally", async () => {
  const prefix = work.path("global-from-git");
  run(work.cwd, "npm", "install", "-g", "--install-links", "--no-audit", "--prefix", prefix, `git+file://${checkout}`);
  await assertWorks(`${prefix}/bin`);
});

Deno.test("Deno installs a checkout", async () => {
  run(checkout, Deno.execPath(), "task", "install", "--root", work.path("deno"));
  await assertWorks(work.path("deno/bin"), `${dirname(Deno.execPath())}:/usr/bin:/bin`);
});

Deno.test("no lock file names a registry, and Deno leaves the npm package's dependency alone", () => {
  assert.doesNotMatch(Deno.readTextFileSync(`${checkout}/deno.lock`), /https?:|npm:deno@/);
  assert.ok(!existsSync(`${checkout}/package-lock.json`));
});
