import assert from "node:assert/strict";
import { readHistory, storeRuns } from "../../src/runtime/history.ts";
import { recordOf, RUNS_KEPT } from "../../src/runtime/run_file.ts";
import { openStore } from "../../src/store/mod.ts";
import { spawnSohara } from "../support/cli.ts";
import { chain, clockAt, numbers, Project } from "./support.ts";

const historyOf = (project) => project.withStore((store) => readHistory(store, { folder: project.path(".sohara") }));

Deno.test("runs are recorded without opening the store, failed ones too", async () => {
  using project = new Project(chain("{ type: trap }"), { "in.csv": numbers(3) });
  await project.run({ clock: clockAt(1000) });
  project.stopAt(2);
  await project.run({ clock: clockAt(2000) });
  assert.deepEqual(project.names(".sohara"), [".gitignore", "runs"]);
  assert.equal(Deno.statSync(project.path(".sohara")).mode & 0o777, 0o700);
  const [failed, succeeded] = await historyOf(project);
  assert.deepEqual([failed.status, failed.error], ["failed", 'step "trap" failed: stopped']);
  assert.deepEqual([succeeded.startedAt, succeeded.written, succeeded.steps.map(({ id }) => id)], [1000, 3, [
    "file",
    "trap",
    "out",
  ]]);
  assert.deepEqual([project.names(".sohara/runs/flow-flow"), (await historyOf(project)).length], [[], 2]);
});

Deno.test("a run is listed as running, and as killed once it is", async () => {
  using project = new Project("steps: [{ type: filter, where: 'true' }]");
  const child = spawnSohara(["run", "flow.yaml"], { cwd: project.folder });
  await child.stdin.getWriter().write(new TextEncoder().encode('{"n":1}\n'));
  const reader = child.stdout.getReader();
  await reader.read();
  assert.equal((await historyOf(project))[0].status, "running");
  child.kill("SIGKILL");
  await child.status;
  assert.equal((await historyOf(project))[0].status, "killed");
  const { stdout } = await spawnSohara(["history", "."], { cwd: project.folder }).output();
  assert.match(new TextDecoder().decode(stdout), /killed *\n/);
});

Deno.test("each flow keeps its newest runs", async () => {
  const store = await openStore({ name: "memory" });
  const run = (flow, startedAt) => recordOf({ id: `run${startedAt}`, flow, kind: "run", startedAt });
  await storeRuns(store, [run("rare", 0), ...Array.from({ length: RUNS_KEPT + 5 }, (_, time) => run("busy", time))]);
  const busy = await readHistory(store, { flow: "busy", limit: 2 * RUNS_KEPT });
  assert.deepEqual([busy.length, busy.at(-1).startedAt], [RUNS_KEPT, 5]);
  assert.equal((await readHistory(store, { flow: "rare" })).length, 1);
});

Deno.test("a line that a full disk cut short, and a stray file, hide no run", async () => {
  using project = new Project(chain(), { "in.csv": numbers(3) });
  await project.run();
  const name = `.sohara/runs/flow-flow/${project.names(".sohara/runs/flow-flow")[0]}`, text = project.read(name);
  project.write(name, `${text}${text.slice(0, 30)}${text.split("\n")[0]}\n`);
  project.write(".sohara/runs/.DS_Store", "");
  assert.deepEqual((await historyOf(project)).map(({ status }) => status), ["succeeded"]);
});
