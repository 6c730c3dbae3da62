import assert from "node:assert/strict";
import { tieChunks } from "../../scripts/tie_chunks.ts";
import { scratch } from "../support/cli.ts";

Deno.test("a group takes what its modules import, and no other chunk", () => {
  using folder = scratch({
    "main.js": "// main.ts\n",
    "plain-A.js": 'import "./chunk-USED.js";\n\n// plain.ts\n',
    "used-B.js": 'import "./chunk-USED.js";\nexport { used };\n',
    "chunk-USED.js": "// used.ts\n",
    "chunk-OTHER.js": "// other.ts\n",
  });
  tieChunks(folder.cwd, [["plain.ts"]]);
  const members = Array.from(folder.read("group0.js").matchAll(/"\.\/(\w+-\w+)\.js"/g), ([, name]) => name);
  assert.deepEqual(members.sort(), ["chunk-USED", "plain-A", "used-B"]);
});
