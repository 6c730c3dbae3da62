import assert from "node:assert/strict";
import { seeded } from "../../bench/data.ts";
import { byCount } from "../../bench/crash/runs.ts";
import { shell, sohara, spawnSohara } from "../support/cli.ts";
import { chain, numbers, Project } from "./support.ts";

Deno.test("a run that is killed again and again leaves the files and dead letters of an unbroken one", async () => {
  await byCount(5000).run(seeded(7), 6);
});

// A limit on the size of files stands in for a full disk, which only root could make.
const onFullDisk = (command) => `trap '' XFSZ; ulimit -f 400; ${command}`;

Deno.test("a full disk is reported and leaves the old file, and the run resumes once there is room", async () => {
  using project = new Project(`checkpoint: { every: 20000 }\n${chain()}`, {
    "in.csv": numbers(90_000),
    "out.csv": "old",
  });
  const { code, stderr } = await shell(onFullDisk("sohara run flow.yaml"), { cwd: project.folder });
  assert.deepEqual([code, project.read("out.csv")], [1, "old"]);
  assert.match(stderr, /can't write out\.csv: file too large/);
  await project.run({ resume: true });
  assert.deepEqual(project.outputs(), { "out.csv": numbers(90_000) });
});

Deno.test("a store with no room for dead letters fails the run, which resumes with each of them once", async () => {
  const steps = chain("{ type: assert, expect: [n % 2 == 0], on_error: continue }");
  using project = new Project(`checkpoint: { every: 200 }\n${steps}`, { "in.csv": numbers(4000) });
  const { code, stderr } = await shell(onFullDisk("sohara run flow.yaml"), { cwd: project.folder });
  assert.equal(code, 1);
  assert.match(stderr, /can't use the store in .*disk has room/);
  assert.equal((await project.run({ resume: true })).written, 2000);
  const lines = (await project.stored("dead")).map(({ provenance }) => provenance.line);
  assert.deepEqual(lines, Array.from({ length: 2000 }, (_, index) => 2 * index + 2));
});

Deno.test("an append that runs out of room is taken back", async () => {
  const old = numbers(60_000);
  using project = new Project(chain().replace("out.csv", "out.csv, append: true"), { "in.csv": old, "out.csv": old });
  assert.equal((await shell(onFullDisk("sohara run flow.yaml"), { cwd: project.folder })).code, 1);
  assert.deepEqual(project.outputs(), { "out.csv": old });
});

Deno.test("standard input can't be resumed", async () => {
  using project = new Project("checkpoint: { every: 1 }\nsteps: [{ type: assert, expect: [n < 2] }]");
  const run = (...flags) => sohara(["run", "flow.yaml", ...flags], { cwd: project.folder, stdin: numbers(2) });
  await run();
  assert.match((await run("--resume")).stderr, /can't resume: stdin can't be read a second time/);
});

Deno.test("the next run clears away what a killed one was writing", async () => {
  using project = new Project("steps: [{ kind: sink, type: file, path: out.csv }, { type: log }]");
  const child = spawnSohara(["run", "flow.yaml"], { cwd: project.folder });
  await child.stdin.getWriter().write(new TextEncoder().encode(numbers(1)));
  await child.stderr.getReader().read();
  child.kill("SIGKILL");
  await child.status;
  assert.match(Object.keys(project.outputs())[0], /\.part$/);
  await sohara(["run", "flow.yaml"], { cwd: project.folder, stdin: numbers(2) });
  assert.deepEqual(project.outputs(), { "out.csv": numbers(2) });
});

Deno.test("the next run takes back the records that a killed one parked, and not those of a finished one", async () => {
  using project = new Project(
    "name: flow\nsteps: [{ type: assert, expect: [n != 3], on_error: continue }, { type: approve }]",
  );
  const surroundings = { cwd: project.folder };
  const waiting = async () =>
    (await sohara(["approvals", "flow.yaml", "--json"], surroundings)).stdout.match(/"record"/g)?.length ?? 0;
  // A dead letter is stored at once, and takes the parked records along.
  const child = spawnSohara(["run", "flow.yaml"], surroundings);
  await child.stdin.getWriter().write(new TextEncoder().encode(numbers(5)));
  await child.stderr.getReader().read();
  child.kill("SIGKILL");
  await child.status;
  const counts = [await waiting()];
  for (let run = 0; run < 2; run++) {
    await sohara(["run", "flow.yaml"], { ...surroundings, stdin: numbers(5) });
    counts.push(await waiting());
  }
  assert.deepEqual(counts, [4, 4, 8]);
});
