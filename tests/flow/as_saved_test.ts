// Flows and settings as people paste, type and name them.
import assert from "node:assert/strict";
import { flowFiles } from "../../src/flow/files.ts";
import { builtInRegistry } from "../../src/runtime/registry.ts";
import { readSettings } from "../../src/runtime/settings.ts";
import { scratch, sohara } from "../support/cli.ts";
import { check, report, stepOf } from "./support.ts";

const withOption = (line) => `steps:\n  - type: every\n    ${line}\n`;

Deno.test("what would be misread unseen is reported where it stands", async () => {
  const cases = [
    [withOption("text:\u00a0a"), /^flow:3:10: this is U\+00A0/],
    [withOption("text: a\u00a0"), /^flow:3:12: this is U\+00A0/],
    [withOption("text: \u200ba"), /^flow:3:11: this is U\+200B/],
    [withOption("\u00a0text: a"), /^flow:3:5: this is U\+00A0/],
    ["steps:\n\u00a0\u00a0- type: step\n", /^flow:2:1: this is U\+00A0/],
    ["steps: [{ type: every, text:\u3000a }]", /^flow:1:29: this is U\+3000/],
    [withOption("text: “a b”"), /^flow:3:11: YAML takes curly quotes as part of the text/],
    [withOption("text: Order #5"), /^flow:3:17: warning: YAML reads all from "#" on as a comment/],
    [withOption("text: #fff"), /^flow:3:11: warning: YAML reads all from "#" on as a comment/],
    [withOption('path: "data\\new\\table.csv"'), /^flow:3:11: .*control character/],
    ["steps: [{ type: limit, count: 1.000 }]", /must be a whole number of 0 or more, not 1\.000/],
    ["```yaml\nsteps: []\n```\n", /^flow:1:1: this line is Markdown/],
  ];
  for (const [flow, said] of cases) assert.match(await report(check(flow)), said);
});

Deno.test("the same characters are text where they are meant", async () => {
  for (
    const [typed, text] of [["10\u00a0km # far", "10\u00a0km"], ['"\u00a0“a”"', "\u00a0“a”"], [
      "“a” or “b”",
      "“a” or “b”",
    ]]
  ) {
    const { plan, warnings } = await check(withOption(`text: ${typed}`));
    assert.deepEqual([stepOf(plan, "every").options.text, warnings], [text, []]);
  }
});

Deno.test("settings are found under each spelling of their name, and are no flow", () => {
  using folder = scratch({ "Sohara.yml": "adapter: memory", "a.yaml": "" });
  assert.equal(readSettings(folder.cwd, builtInRegistry()).adapter.name, "memory");
  assert.deepEqual(flowFiles([folder.cwd]), [folder.path("a.yaml")]);
  folder.write("sohara.yaml", "");
  assert.throws(() => readSettings(folder.cwd, builtInRegistry()), /both Sohara.yml and sohara.yaml/);
});

Deno.test("a chain of as many steps as a flow may have runs, and one more is refused", async () => {
  const chain = (count) => "steps:\n" + "  - { type: map, when: n >= 0, expr: { n: n + 1 } }\n".repeat(count);
  using folder = scratch({ "full.yaml": chain(500), "over.yaml": chain(501), "in.csv": "n\n0\n" });
  assert.equal((await sohara(["run", "full.yaml", "in.csv"], folder)).stdout, '{"n":500}\n');
  assert.match((await sohara(["run", "over.yaml", "in.csv"], folder)).stderr, /may have 500 steps/);
});
