import assert from "node:assert/strict";
import manifest from "../../package.json" with { type: "json" };
import { COMMANDS } from "../../src/cli/commands.ts";
import { commandHelp } from "../../src/cli/help.ts";
import { parseInput } from "../../src/cli/parse.ts";
import { spawnServer } from "../server/support.ts";
import { scratch, shell, sohara } from "../support/cli.ts";

const run = COMMANDS.find(({ name }) => name === "run");

Deno.test("flags may stand anywhere, in either spelling, and -- ends them", () => {
  const input = parseInput(run, "-qv --var a=b=c f.yaml --limit=0 a--b.csv -o - --var d= -- --to".split(" "));
  assert.deepEqual([input.flow, input.files, input.output, input.limit], ["f.yaml", ["a--b.csv", "--to"], "-", 0]);
  assert.deepEqual([input.quiet, input.verbose, input.debug, input.to], [true, true, false, undefined]);
  assert.deepEqual(input.var, new Map([["a", "b=c"], ["d", ""]]));
});

Deno.test("a wrong command line names the cause", () => {
  const cases = [
    ["--quiet", /FLOW is missing/],
    ["f --verbos", /has no flag --verbos\. Did you mean "--verbose"\?/],
    ["f --out x", /Did you mean "--output"\?/],
    ["f --output=", /--output is given an empty path/],
    ["people.csv f", /people.csv is data and no flow; the flow comes first/],
    [`${import.meta.dirname}/../../flows`, /flows is a folder; name one flow file in it, such as .*adults.yaml/],
    ["f -x", /has no flag -x\.$/],
    ["f --to", /--to needs a value/],
    ["f -o --quiet", /-o needs a value/],
    ["f --to cvs", /--to must be one of csv, .* Did you mean "csv"\?/],
    ["f --threads 0", /--threads must be a whole number of 1 or more, not "0"/],
    ["f --limit 1.5", /--limit must be a whole number/],
    ["f --limit -1", /--limit /],
    ["f --var age", /--var takes NAME=VALUE, not "age"/],
    ["f -o a -o b", /--output can be given only once/],
    ["f --quiet=false", /--quiet takes no value/],
  ];
  for (const [line, message] of cases) {
    assert.throws(() => parseInput(run, line.split(" ")), { name: "UsageError", message }, line);
  }
});

Deno.test("every example in the help is a valid command line", async () => {
  for (const command of COMMANDS) {
    for (const example of command.examples ?? []) {
      const { stdout } = await shell(`set -f; printf '%s\\n' ${example.replace(/ [<>|] .*/, "")}`);
      const [name, ...words] = stdout.trimEnd().split("\n");
      assert.equal(name, command.name);
      parseInput(command, words);
      assert.ok(commandHelp(command).includes(example));
    }
  }
});

Deno.test("help and the version go to stdout", async () => {
  const [bare, flag, verb, version] = await Promise.all(
    [[], ["run", "-h"], ["help", "run"], ["--version"]].map((args) => sohara(args)),
  );
  for (const { name } of COMMANDS) assert.match(bare.stdout, new RegExp(`^  ${name} `, "m"));
  assert.match(flag.stdout, /^Usage: sohara run FLOW \[FILE…\]/m);
  assert.deepEqual(verb, flag);
  assert.deepEqual(version, { code: 0, stdout: `sohara ${manifest.version}\n`, stderr: "" });
});

Deno.test("bad usage exits 2 with a suggestion", async () => {
  const cases = [
    [["chekc"], /Did you mean "check"\?/],
    [["flow.yaml"], /Did you mean "sohara run flow.yaml"\?/],
    [["graph", "a", "b"], /"b" is one argument too many\.\nUsage: sohara graph FLOW .*\nSee "sohara graph --help"/],
    [["steps", "fliter"], /Did you mean "filter"\?/],
  ];
  await Promise.all(cases.map(async ([args, message]) => {
    const { code, stdout, stderr } = await sohara(args);
    assert.deepEqual([code, stdout], [2, ""]);
    assert.match(stderr, message);
  }));
});

Deno.test("init writes a flow that runs and passes its test, and overwrites nothing", async () => {
  using folder = scratch({ "taken/people.csv": "mine" });
  const { stdout } = await sohara(["init", "my demo"], folder);
  const tried = await shell(stdout.match(/^ +sohara .*/gm).join(" && "), folder);
  assert.match(tried.stdout, /"ADA"[^]*1 passed, 0 failed/);

  const refused = await sohara(["init", "taken"], folder);
  assert.equal(refused.code, 2);
  assert.equal(folder.read("taken/people.csv"), "mine");
  assert.throws(() => folder.read("taken/adults.yaml"), Deno.errors.NotFound);
});

Deno.test("check reports every flow, and exits 2 if one is wrong", async () => {
  using folder = scratch({ "a.yaml": "steps: [{type: nope}]", "b.yml": "steps: [{type: noop}]", "notes.txt": "" });
  const { code, stdout, stderr } = await sohara(["check", ".", "gone.yaml"], folder);
  assert.deepEqual([code, stdout], [2, "b.yml: ok\n"]);
  assert.match(stderr, /^a\.yaml:1:16: [^]*gone\.yaml/);
});

Deno.test("looking leaves no data folder behind, and workers are those of the server that runs", async () => {
  using folder = scratch({ "flows/a.yaml": "triggers: [{ type: manual }]\nsteps: [{ type: noop }]", ".sohara/x": "" });
  await Promise.all(["workers", "triggers", "state", "dead-letters"].map((name) => sohara([name, "flows"], folder)));
  assert.throws(() => Deno.statSync(folder.path("flows/.sohara")), Deno.errors.NotFound);

  await using server = await spawnServer({ cwd: folder.path("flows") });
  await sohara(["worker", "remove", "cron"], folder);
  const { items } = await server.request("GET", "workers");
  assert.equal(items.find(({ name }) => name === "cron").state, "off");
});
