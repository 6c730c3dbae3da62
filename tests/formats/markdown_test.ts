import assert from "node:assert/strict";
import fc from "fast-check";
import { escaped, textsIn } from "../../src/formats/markdown/cells.ts";
import { scratch, shell } from "../support/cli.ts";
import { convert } from "../support/formats.ts";

Deno.test("markdown: users' text stays text, in names and in cells", async () => {
  const texts = ["a|b\\", "*x* _y_ `z` ~~w~~ $m$", "![a](b) <img> &amp; R&D", "one\r\ntwo", " snake_case ", null];
  const records = texts.map((text, n) => JSON.stringify({ "<t>": text, n })).join("\n");
  assert.deepEqual((await convert("jsonl", "markdown", records)).split("\n"), [
    "| &lt;t&gt; | n |",
    "| --- | --: |",
    "| a\\|b\\\\ | 0 |",
    "| \\*x\\* \\_y\\_ \\`z\\` \\~\\~w\\~\\~ \\$m\\$ | 1 |",
    "| !\\[a\\](b) &lt;img&gt; &amp;amp; R&D | 2 |",
    "| one<br>two | 3 |",
    "| &#32;snake_case&#32; | 4 |",
    "|  | 5 |",
    "",
  ]);
  assert.equal(await convert("csv", "markdown", "a,b\n"), "| a | b |\n| --- | --- |\n");
});

Deno.test("markdown: any texts can be read back from their row", () => {
  const text = fc.string({ unit: fc.constantFrom(..."a |\\&;#<>_\n\t3", "&lt;", "<br>") });
  fc.assert(
    fc.property(
      fc.array(text, { minLength: 1 }),
      (texts) => assert.deepEqual(textsIn(`| ${texts.map(escaped).join(" | ")} |`), texts),
    ),
    { seed: 1 },
  );
});

Deno.test("markdown: rows are appended under the table's own columns, and under nothing else", async () => {
  using folder = scratch({ "t.md": "| b\\| | a |\n| --- | --: |\n| x | 1 |", "notes.md": "# Notes\n" });
  const append = (name) => `printf 'a,b|\\n2,y\\n' | sohara convert --from csv -o ${name} --set stdout.append=true`;
  const { stderr } = await shell(`${append("t.md")} && ${append("notes.md")}`, folder);
  assert.equal(folder.read("t.md"), "| b\\| | a |\n| --- | --: |\n| x | 1 |\n| y | 2 |\n");
  assert.match(stderr, /notes\.md, which does not begin with a table/);
  assert.equal(folder.read("notes.md"), "# Notes\n");
});
