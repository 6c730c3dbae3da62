import assert from "node:assert/strict";
import { FUNCTIONS } from "../../src/expr/functions/mod.ts";
import { evaluate } from "./support.ts";

const page = Deno.readTextFileSync(new URL("../../docs/expressions.md", import.meta.url));

Deno.test("the manual lists every function as it is declared, with an example", () => {
  const table = page.split("## Functions")[1].split("\n## ")[0];
  const rows = [...table.matchAll(/^\| `(.+?)` +\| (.+?) +\| `(.+)` →/gm)];
  assert.deepEqual(
    rows.map(([, signature, summary]) => [signature, summary]),
    [...FUNCTIONS.values()].map(({ signature, summary }) => [signature, summary]),
  );
  for (const [, signature, , example] of rows) assert.ok(example.includes(`${signature.split("(")[0]}(`), example);
});

Deno.test("every example in the manual gives the result that it shows", () => {
  const record = /```json\n([^]*?)```/.exec(page)[1];
  const examples = [...page.matchAll(/`([^`\n]+)` → `([^`\n]+)`/g)];
  assert.equal(examples.length, page.split("→").length - 1);
  for (const [, source, result] of examples) assert.equal(evaluate(source, record), result, source);
});
