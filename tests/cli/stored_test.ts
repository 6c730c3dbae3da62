import assert from "node:assert/strict";
import { chain } from "../stored/support.ts";
import { numbers } from "../checkpoint/support.ts";
import { scratch, sohara, spawnSohara } from "../support/cli.ts";

/** Runs a command on flow.yaml, which must end with this status. */
async function on(folder, [command, ...words], status = 0) {
  const result = await sohara([command, "flow.yaml", ...words], folder);
  assert.equal(result.code, status, result.stderr);
  return result;
}

const json = async (folder, ...words) => JSON.parse((await on(folder, [...words, "--json"])).stdout);

Deno.test("of processes that decide at once, one counts", async () => {
  using folder = scratch({ "flow.yaml": chain("{ type: approve }"), "in.csv": numbers(1) });
  await on(folder, ["run"]);
  const [{ id }] = await json(folder, "approvals");
  const results = await Promise.all(
    ["ana", "ben", "cy"].map((name) => sohara(["approve", "flow.yaml", "--id", id, "--as", name], folder)),
  );
  assert.deepEqual(results.map(({ code }) => code).sort(), [0, 1, 1]);
  const [{ by }, ...others] = await json(folder, "approvals", "--decided");
  for (const { code, stderr } of results) if (code === 1) assert.match(stderr, new RegExp(`already approved by ${by}`));
  assert.deepEqual([others, folder.read("out.csv")], [[], numbers(1)]);
});

Deno.test("a kill in the middle of deciding loses and doubles nothing", async () => {
  const flow = (rate) => chain("{ type: approve }", `{ type: throttle, rate: ${rate}/s }`);
  const logged = flow(2000) + "  - { type: filter, where: n == 1500 }\n  - { type: log }\n";
  using folder = scratch({ "flow.yaml": logged, "in.csv": numbers(4000) });
  await on(folder, ["run"]);
  const child = spawnSohara(["approve", "flow.yaml", "--all", "--as", "ana"], folder);
  for await (const text of child.stderr.pipeThrough(new TextDecoderStream())) if (text.includes("1500")) break;
  child.kill("SIGKILL");
  await Promise.all([child.status, child.stdin.close(), child.stdout.cancel()]);
  assert.notEqual(folder.read("out.csv"), numbers(4000));

  folder.write("flow.yaml", flow(1_000_000));
  assert.deepEqual(await json(folder, "approvals"), []);
  assert.equal(folder.read("out.csv"), numbers(4000));
  const trail = await json(folder, "approvals", "--decided");
  assert.deepEqual([trail.length, new Set(trail.map(({ id }) => id)).size], [4000, 4000]);
});

Deno.test("records are redelivered with the vars and the output of their own run", async () => {
  using folder = scratch({
    "flow.yaml": 'vars: { month: none }\nsteps: [{ type: approve }, { type: map, expr: { month: "${month}" } }]',
    "sub/in.csv": numbers(1),
  });
  for (const month of ["jan", "feb"]) {
    const words = ["run", "../flow.yaml", "in.csv", "--var", `month=${month}`, "-o", `${month}.csv`];
    assert.match((await sohara(words, { cwd: folder.path("sub") })).stderr, /1 waiting for approval/);
  }
  assert.match((await on(folder, ["approve", "--as", "ana"], 2)).stderr, /give --id or --all/);
  assert.equal((await on(folder, ["approve", "--all", "--as", "ana"])).stdout, "");
  assert.deepEqual([folder.read("sub/jan.csv"), folder.read("sub/feb.csv")], ["n,month\n1,jan\n", "n,month\n1,feb\n"]);
});

Deno.test("a timeout takes effect when a command looks, and one of 30 days does not", async () => {
  const steps = ["{ type: approve, timeout: 100ms, on_timeout: approve }", "{ id: long, type: approve, timeout: 30d }"];
  using folder = scratch({ "flow.yaml": chain(...steps), "in.csv": numbers(1) });
  await on(folder, ["run", "--data", "my data"]);
  await new Promise((resolve) => setTimeout(resolve, 100));
  assert.deepEqual((await json(folder, "approvals", "--data", "my data")).map(({ step }) => step), ["long"]);
  assert.deepEqual(await json(folder, "approvals"), []);
  assert.throws(() => Deno.statSync(folder.path(".sohara")));
  assert.match((await on(folder, ["approvals", "--data", "other"], 2)).stderr, /no data folder other/);
});

Deno.test("the count, the list and the replay of three that used up their retries all say 3", async () => {
  const flow = (code) =>
    chain(`{ type: script, inline: '${code}', retry: { max: 2, backoff: 1ms, on: [data] }, on_error: continue }`);
  using folder = scratch({ "flow.yaml": flow('function transform() { throw new Error("no") }'), "in.csv": numbers(3) });
  assert.match((await on(folder, ["run"])).stderr, /3 failed.*3 dead letters \(sohara dead-letters flow.yaml\)/);
  assert.deepEqual((await json(folder, "dead-letters")).map(({ attempts }) => attempts), [3, 3, 3]);
  assert.match((await on(folder, ["dead-letters", "retry", "--all"], 1)).stderr, /3 dead letters[^]*3 retried/);
  folder.write("flow.yaml", flow("function transform(record) { return record }"));
  assert.deepEqual((await json(folder, "dead-letters", "retry", "--all")).counts, { retried: 3 });
  assert.equal(folder.read("out.csv"), numbers(3));
});

Deno.test("secrets and control characters in records are not printed", async () => {
  const secret = '{ type: map, expr: { url: \'"/?token=" + env("TOKEN")\' } }';
  const review = '{ id: review, type: approve, title: "${name} ${url}", inputs: [map] }';
  const flow = (policy) =>
    chain(secret, `{ type: map, expr: { n: url * 2 }, on_error: ${policy} }`) + `  - ${review}\n`;
  using files = scratch({ "flow.yaml": flow("fail"), "in.csv": 'name\n"\x1b[2J\nx\u009b"\n' });
  const folder = { cwd: files.cwd, env: { TOKEN: "s3cret-token" } };
  await on(folder, ["run"], 1);
  files.write("flow.yaml", flow("continue"));
  await on(folder, ["run"]);
  for (
    const words of [["history"], ["dead-letters"], ["dead-letters", "--json"], ["approvals"], ["approvals", "--json"]]
  ) {
    const { stdout } = await on(folder, words);
    assert.match(stdout, /token=\*\*\*/);
    assert.doesNotMatch(stdout, /s3cret|[^\P{Cc}\n]/u);
  }
});

Deno.test("a folder lists the records of all its flows, page by page, and a broken flow hides none", async () => {
  const flow = 'steps: [{ type: assert, expect: "n < 0", on_error: continue }]';
  using folder = scratch({ "a.yaml": flow, "b.yaml": flow, "c.yaml": flow, "in.csv": numbers(2) });
  for (const name of ["a.yaml", "b.yaml"]) await sohara(["run", name, "in.csv"], folder);
  const list = async (...words) => {
    const { code, stdout, stderr } = await sohara(["dead-letters", ".", "--json", ...words], folder);
    const items = JSON.parse(stdout).map(({ flow, record }) => `${flow} ${record.n}`);
    return { code, items, next: /--after (\S+)/.exec(stderr)?.[1] };
  };
  const all = ["a.yaml 1", "a.yaml 2", "b.yaml 1", "b.yaml 2"];
  for (const size of [2, 3]) {
    const first = await list("--limit", `${size}`), second = await list("--limit", "2", "--after", first.next);
    assert.deepEqual([[...first.items, ...second.items], second.next], [all, undefined]);
  }
  folder.write("0.yaml", "steps: [{ type: nope }]");
  assert.deepEqual(await list(), { code: 2, items: all, next: undefined });
  assert.match((await sohara(["dead-letters", ".", "drop", "--all"], folder)).stderr, /name one flow file in it/);
  const limited = await sohara(["dead-letters", "a.yaml", "drop", "--all", "--limit", "1"], folder);
  assert.match(limited.stderr, /only for listing/);
  assert.match((await sohara(["dead-letters", "a.yaml", "--step", "asert"], folder)).stderr, /Did you mean "assert"/);
});

Deno.test("a signal may have any name, and a listing any length", async () => {
  const names = ["a/b ?%#", ".."], waits = names.map((name) => `{ type: wait, signal: "${name}" }`);
  using folder = scratch({ "flow.yaml": chain(...waits), "in.csv": numbers(1100) });
  await on(folder, ["run"]);
  assert.match((await on(folder, ["signal", "--limit", "2000"])).stderr, /1,100 waiting records/);
  assert.match((await on(folder, ["signal", ""], 1)).stderr, /no step of the flow waits for the signal ""/);
  for (const name of names) assert.deepEqual((await json(folder, "signal", name)).counts, { woken: 1100 });
  assert.equal(folder.read("out.csv"), numbers(1100));
});
