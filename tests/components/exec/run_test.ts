import assert from "node:assert/strict";
import { eventually } from "../../server/support.ts";
import { scratch, sohara, spawnSohara } from "../../support/cli.ts";
import { isRunning, numbered, overtaking, program, PYTHON, python, run } from "./support.ts";

const flowOf = (steps, more) => JSON.stringify({ ...more, steps });
const ids = { type: "map", expr: { id: "meta('id')", line: "meta('line')" } };

Deno.test("an object replaces a record, null filters it, an array gives several and $error fails it", async () => {
  const body = `r = [{"a": 1}, None, [{"b": 1}, {"b": 2}], [], {"$error": "no good"}, {"c": "é"}][n]`;
  const { out, counts } = await run([python(program(body), { on_error: "continue" }), ids], { input: numbered(6) });
  assert.deepEqual(out.map((line) => JSON.parse(line)), [
    { a: 1, id: "in:0", line: 1 },
    { b: 1, id: "in:16/0", line: 3 },
    { b: 2, id: "in:16/1", line: 3 },
    { c: "é", id: "in:40", line: 6 },
  ]);
  const { filtered, failed } = counts.get("py");
  assert.deepEqual([filtered, failed], [2, 1]);
  const strict = await run([python(program(body))], { input: numbered(6) });
  assert.equal(strict.error, 'step "py" failed at in.jsonl:5: no good');
  assert.equal(strict.out.length, 3);
});

Deno.test("numbers keep their digits, and rows of CSV go as objects", async () => {
  const line = '{"id":12345678901234567890123,"price":1.10,"2024":[1e400]}';
  assert.deepEqual((await run([{ exec: "cat" }], { input: [line] })).out, [line]);
  const source = { kind: "source", type: "file", path: "a.csv" };
  const { out } = await run([source, { exec: "cat" }], { files: { "a.csv": 'a,b\n1,"x\ny"\n' } });
  assert.deepEqual(out, ['{"a":1,"b":"x\\ny"}']);
});

Deno.test("several children keep the order of the records, and each lasts for the whole run", async () => {
  const body = `r["pid"] = os.getpid()\nif n % 997 == 0: time.sleep(0.01)`;
  const { out } = await run([python(program(body), { concurrency: 3 })], { input: numbered(20_000) });
  const records = out.map((line) => JSON.parse(line)), pids = new Set(records.map(({ pid }) => pid));
  assert.deepEqual(records.map(({ n }) => n), Array.from({ length: 20_000 }, (_, n) => n));
  assert.equal(pids.size, 3);
  assert.deepEqual([...pids].filter(isRunning), []);
});

Deno.test("a child that answers only at the end of its input ends the run, and is told to flush", async () => {
  const total = `import sys; print('{"count": %d}' % len(sys.stdin.readlines()), flush=True)`;
  for (const code of [program("", { flush: "False" }), total]) {
    const { out, error } = await run([python(code, { on_error: "continue" })], { input: numbered(20) });
    assert.deepEqual(out, []);
    assert.match(error, /no answer until its stdin was closed.*flush=True.*jq --unbuffered/);
  }
});

for (const [name, answer] of [["copies an id", "{ n: r.n, m: r.n }"], ["copies no id", "{ m: r.n }"]]) {
  Deno.test(`an error is its own record's, though the child answers out of order and ${name}`, async () => {
    const step = overtaking(`r.n == 3 ? { $error: "bad" } : ${answer}`, { on_error: "continue" });
    const { out } = await run([step, { map: { m: "meta('line') - 1 - m", n: 0 } }], { input: numbered(20) });
    assert.deepEqual(out.map((line) => JSON.parse(line).m), Array(19).fill(0));
  });

  Deno.test(`a join gets each record's own answer, though the child answers out of order and ${name}`, async () => {
    const steps = [overtaking(answer), { id: "b", map: { b: "n" } }, { id: "j", kind: "control", type: "join" }];
    const flow = { edges: [["in", "node", "j"], ["in", "b", "j"], ["j", "out"]] };
    const { out } = await run(steps, { input: numbered(20), flow });
    assert.deepEqual(out.map((line) => JSON.parse(line)).map(({ m, b }) => m - b), Array(20).fill(0));
  });
}

Deno.test("at a join, an array of one is a copy, and records that are lost as they were split are warned of", async () => {
  const joined = (answer) => {
    const step = python(program(`if n == 1: r = ${answer}`));
    const flow = { edges: [["in", "py", "j"], ["in", "b", "j"], ["j", "out"]] };
    return run([step, { id: "b", map: { b: 1 } }, { id: "j", kind: "control", type: "join" }], {
      input: numbered(3),
      flow,
    });
  };
  const [one, none, two] = await Promise.all(["[r, None]", "None", "[r, r]"].map(joined));
  assert.deepEqual([one.out.length, one.warnings, none.out.length, none.warnings, two.out.length], [3, [], 2, [], 2]);
  assert.match(two.warnings.join(), /dropped where a branch made several of one, first at in.jsonl:2/);
});

Deno.test("an answer that is not UTF-8, or has an error among its items, fails its record", async () => {
  const body = `if n == 3: sys.stdout.buffer.write(b'{"s": "M\\xfcller"}\\n'); sys.stdout.flush(); continue
if n == 5: r = [r, {"$error": "no"}]`;
  const { out } = await run([python(program(body), { on_error: "continue" })], { input: numbered(9) });
  assert.deepEqual(out, numbered(9).filter((_, n) => n !== 3 && n !== 5));
  assert.match((await run([python(program(body))], { input: numbered(9) })).error, /in.jsonl:4: .*not valid UTF-8/);
});

Deno.test("a date that comes back unchanged keeps its column's order of day and month", async () => {
  const source = { kind: "source", type: "file", path: "a.csv" };
  const files = { "a.csv": "n,day\n0,25.02.2026\n1,01.03.2026\n2,02.01.2026\n3,03.02.2026\n" };
  for (const body of ["", "if n == 1: r = [r]"]) {
    const { out, error } = await run([source, python(program(body)), { sort: "day" }], { files });
    assert.deepEqual([error, out.map((line) => JSON.parse(line).n)], [undefined, [2, 3, 0, 1]]);
  }
});

Deno.test("a child has time for its final work, and a failure of that fails the run", async () => {
  const code = program() + `time.sleep(1.3); sys.exit("commit failed")`;
  const { error } = await run([python(code, { on_error: "continue" })], { input: numbered(3) });
  assert.match(error, /after its last answer, .* exited with status 1: commit failed/);
});

Deno.test("a slow child is not taken for one that does not flush", async () => {
  const code = program(`time.sleep(0.4); r["pid"] = os.getpid()`);
  const { out, warnings } = await run([python(code)], { input: numbered(2) });
  assert.deepEqual([new Set(out.map((line) => JSON.parse(line).pid)).size, warnings], [1, []]);
});

const MISTAKES = {
  "dies": [`if n == 700: raise ValueError("bad luck")`, /exited with status 1: ValueError: bad luck$/],
  "is killed": [`if n == 700: os.kill(os.getpid(), 9)`, /was ended by SIGKILL/],
  "prints text": [`if n == 700: print("here", flush=True)`, /no answer: "here"; write one JSON object/],
  "prints a number": [`if n == 700: say(n)`, /no answer: "700"/],
  "prints a blank line": [`if n == 700: print(flush=True)`, /no answer: ""/],
  "prints NaN": [`if n == 700: r["x"] = float("nan")`, /JSON has no NaN/],
  "indents": [`if n == 700: print(json.dumps(r, indent=1), flush=True); continue`, /each answer on one line/],
  "answers twice": [`if n == 700: say(r)`, /more lines than it was given records/],
  "gives no answer": [`if n == 700: continue`, /gave no answer for a record; to filter one, write null/],
};

for (const [name, [body, problem]] of Object.entries(MISTAKES)) {
  Deno.test(`a child that ${name} fails that record alone`, async () => {
    const steps = [python(program(body), { errors_to: "bad" }), { id: "bad", kind: "sink", type: "log" }];
    const flow = { edges: [["in", "py"], ["py", "out"]] };
    const { out, logs, error } = await run(steps, { input: numbered(1000), flow });
    assert.deepEqual([error, out], [undefined, numbered(1000).toSpliced(700, 1)]);
    const failed = logs.filter((line) => line.includes('"record":')).map((line) => JSON.parse(line));
    assert.deepEqual(failed.map(({ record }) => record), [{ n: 700 }]);
    assert.match(failed[0].error, problem);
  });
}

Deno.test("a line too many is noticed before any answer is passed on, however slow the real one is", async () => {
  const { out, error } = await run([python(program(`if n == 2: say({"debug": n}); time.sleep(0.3)`))], {
    input: numbered(3),
  });
  assert.deepEqual(out, numbered(2));
  assert.match(error, /failed at in.jsonl:3: .* more lines than/);
});

Deno.test("a line too many and a line too few do not cancel out", async () => {
  const step = python(program(`if n == 20: say(r)\nif n == 25: continue`), { on_error: "continue" });
  const { out } = await run([step], { input: numbered(70) });
  assert.deepEqual(out, numbered(70).filter((_, n) => n !== 20 && n !== 25));
});

Deno.test("a program may give a record its neighbour's id", async () => {
  const { out, error } = await run([python(program(`r["n"] += n % 2`))], { input: numbered(2000) });
  assert.deepEqual([error, out], [undefined, numbered(2000).map((_, n) => `{"n":${n + n % 2}}`)]);
});

Deno.test("a line too many that comes very late fails the run", async () => {
  const { error } = await run([python(program(`say({"debug": n}); time.sleep(1.3)`))], { input: numbered(1) });
  assert.match(error, /a line too many|more lines than/);
});

Deno.test("a child that hangs fails its record, and is killed with what it started", async () => {
  const body = `if n == 1: print(subprocess.Popen(["sleep", "600"]).pid, file=sys.stderr, flush=True); time.sleep(600)`;
  const step = python(program(body, { before: "import subprocess" }), { timeout: "1500ms" });
  const { out, error, logs } = await run([step], { input: numbered(2) });
  assert.deepEqual(out, numbered(1));
  assert.match(error, /in.jsonl:2: .* no answer within the `timeout` of 1.5s$/);
  await eventually(() => assert.deepEqual([logs.length, logs.filter(isRunning)], [1, []]));
});

Deno.test("`retry` sends a failed record again", async () => {
  const body = `if n in (3, 5) and not os.path.exists(str(n)):
  open(str(n), "w").close()
  r = {"$error": "later"}`;
  const step = python(program(body), { retry: { max: 1, backoff: "1ms", on: ["data"] } });
  assert.deepEqual((await run([step], { input: numbered(9) })).out, numbered(9));
});

Deno.test("a program that is broken for any record ends the run, whatever its error policy", async () => {
  const errorOf = async (script) =>
    (await run([{ exec: ["sh", "-c", script], on_error: "continue" }], { input: numbered(200) })).error;
  assert.match(await errorOf("echo missing >&2; exit 3"), /even without a record, .* status 3: missing/);
  assert.match(await errorOf("echo Welcome; cat"), /even without a record, .* no answer: "Welcome"/);
  assert.match(await errorOf("read -r line || exit 0; exit 3"), /status 3. It has answered none of 100 tries/);
});

Deno.test("a program that has answered is not given up, however many bad records follow", async () => {
  const script = `while read -r line; do case $line in *:0}|*:120}) echo "$line";; *) exit 1;; esac; done`;
  const { out, error } = await run([{ exec: ["sh", "-c", script], on_error: "continue" }], { input: numbered(121) });
  assert.deepEqual([error, out], [undefined, ['{"n":0}', '{"n":120}']]);
});

Deno.test("a secret is masked line by line, and as Python and JSON escape it", async () => {
  const before = `for text in (os.environ["PEM"], repr(os.environ["PW"]), json.dumps(os.environ["PW"])):
  print(text, file=sys.stderr)`;
  const env = { PEM: "-----BEGIN KEY-----\nMIIEvQIBADANBg\n-----END KEY-----", PW: `pä"s's\\word` };
  const surroundings = { input: numbered(1), flow: { env: ["PEM", "PW"] }, env };
  const { logs } = await run([python(program("", { before }))], surroundings);
  assert.deepEqual(logs, ["***", "***", "***", "'***'", '"***"']);
});

Deno.test("stderr goes to the log, masked and bounded", async () => {
  const before =
    `print("key", os.environ["KEY"], "x" * 5000, file=sys.stderr)\nfor i in range(50000): print(i, file=sys.stderr)`;
  const surroundings = { input: numbered(1), flow: { env: ["KEY"] }, env: { KEY: "s3cret-value" } };
  const { logs, warnings } = await run([python(program("", { before }))], surroundings);
  assert.equal(logs[0], `key *** ${"x".repeat(1992)}…`);
  const dropped = warnings.reduce((sum, warning) => sum + Number(/left out (\d+) lines/.exec(warning)[1]), 0);
  assert.deepEqual([logs.length + dropped, dropped > 40_000], [50_001, true]);
});

Deno.test("a command that needs a shell, or names no program, is told how to be written", async () => {
  const errorOf = (command) =>
    run([{ exec: { command } }], { input: ["{}"] }).then(({ error }) => error, ({ message }) => message);
  assert.match(await errorOf("python3 score.py"), /no shell.*\[python3, score.py\]/);
  assert.match(await errorOf("jq -c . | cat"), /\[sh, -c, "jq -c . \| cat"\]/);
  assert.match(await errorOf(["python3 score.py"]), /each word an item/);
  assert.match(await errorOf(["score.py"]), /no such program on the PATH.*\.\/score.py/);
  assert.match(await errorOf(["./in.jsonl"]), /may not be executed/);
  assert.match(await errorOf([]), /name a program/);
  assert.match(await errorOf(["echo", "${name}"]), /record/);
});

Deno.test("a child runs in its flow's folder, with `env` and without Sohara's tokens", async () => {
  const body =
    `r = {"cwd": os.getcwd(), **{k: v for k, v in os.environ.items() if k.startswith("SOHARA_") and "TOKEN" in k or k in ("A", "B")}}`;
  using folder = scratch({
    "a/outer.yaml": flowOf([{ type: "subflow", flow: "b/inner.yaml" }]),
    "a/b/inner.yaml": flowOf([python(program(body), { env: { B: "2" } })]),
  });
  const env = { A: "1", SOHARA_ADMIN_TOKEN: "admin-token", SOHARA_WORKER_TOKEN: "worker-token" };
  const { stdout, stderr } = await sohara(["run", "a/outer.yaml", "-q"], { cwd: folder.cwd, env, stdin: "{}\n" });
  assert.deepEqual([stderr, JSON.parse(stdout)], ["", { cwd: folder.path("a/b"), A: "1", B: "2" }]);
});

for (const signal of ["SIGKILL", "SIGHUP", "SIGINT"]) {
  Deno.test(`records of an open pipe come out at once, and no child outlives ${signal}`, async () => {
    using folder = scratch({ "f.yaml": flowOf([python(program(`r = {"pid": os.getpid()}`) + "time.sleep(600)")]) });
    const parent = spawnSohara(["run", "f.yaml", "--from", "jsonl"], folder);
    await parent.stdin.getWriter().write(new TextEncoder().encode("{}\n"));
    const { pid } = JSON.parse(new TextDecoder().decode((await parent.stdout.getReader().read()).value));
    assert.ok(isRunning(pid));
    parent.kill(signal);
    await parent.status;
    await eventually(() => assert.ok(!isRunning(pid)));
  });
}

Deno.test("a `limit` behind it ends the run, though the child has more records", async () => {
  const { out } = await run([python(program("if n > 8: time.sleep(600)")), { limit: 3 }], { input: numbered(100_000) });
  assert.deepEqual(out, numbered(3));
});

Deno.test("a run that is killed goes on with --resume", async () => {
  const body =
    `if n == 250 and not os.path.exists("killed"): open("killed", "w"); os.kill(os.getppid(), 9); sys.exit()`;
  const input = numbered(400).join("\n") + "\n", args = ["run", "f.yaml", "in.jsonl", "-o", "out.jsonl", "--resume"];
  using folder = scratch({
    "f.yaml": flowOf([python(program(body))], { checkpoint: { every: 100 } }),
    "in.jsonl": input,
  });
  assert.equal((await sohara(args, folder)).code, 137);
  assert.equal((await sohara(args, folder)).code, 0);
  assert.equal(folder.read("out.jsonl"), input);
});

Deno.test("`sohara test` runs no program, and takes mocks as answers", async () => {
  const steps = [{ id: "py", exec: [PYTHON, "missing.py"] }], input = [{ n: 1 }, { n: 2 }, { n: 3 }];
  const mocked = {
    name: "mocked",
    input,
    mocks: { py: [{ a: 1 }, null, [{ b: 1 }, { b: 2 }]] },
    expect: [{ a: 1 }, { b: 1 }, { b: 2 }],
  };
  using folder = scratch({
    "a.yaml": flowOf(steps, { tests: [mocked] }),
    "b.yaml": flowOf(steps, { tests: [{ name: "bare", input, expect: [] }] }),
  });
  const [a, b] = await Promise.all([sohara(["test", "a.yaml"], folder), sohara(["test", "b.yaml"], folder)]);
  assert.equal(a.code, 0, a.stdout + a.stderr);
  assert.match(b.stdout + b.stderr, /"py" calls out; give its results under `mocks`/);
});
