import assert from "node:assert/strict";
import { scratch, sohara } from "../../support/cli.ts";

const FLOW = "steps: [{ kind: sink, type: file, path: out.csv, append: true }]";
const SPOOL = ".sohara-other-0.part/0";

/** Leaves things as a run of 0.1.0 or later does that is killed when the file has gained `tail`, then appends 9 in a new run. */
async function appendAfter(tail) {
  using folder = scratch({ "f.yaml": FLOW, "out.csv": `n\n1\n${tail}`, [SPOOL]: "22\n33\n" });
  const note = { source: folder.path(SPOOL), target: folder.path("out.csv"), base: 4 };
  folder.write(".sohara-other-0.part/appending", JSON.stringify(note));
  const { stderr } = await sohara(["run", "f.yaml"], { ...folder, stdin: "n\n9\n" });
  assert.throws(() => folder.read(SPOOL), Deno.errors.NotFound);
  return { file: folder.read("out.csv"), stderr };
}

Deno.test("an append that was cut short is taken back by the next", async () => {
  const { file, stderr } = await appendAfter("22\n3");
  assert.equal(file, "n\n1\n9\n");
  assert.match(stderr, /killed as it appended to out.csv; the 4 bytes/);
});

Deno.test("one that was complete stays", async () => {
  const { file, stderr } = await appendAfter("22\n33\n");
  assert.equal(file, "n\n1\n22\n33\n9\n");
  assert.doesNotMatch(stderr, /killed/);
});

Deno.test("what another program has added since is kept, with a warning", async () => {
  const { file, stderr } = await appendAfter("22\n3x\n");
  assert.equal(file, "n\n1\n22\n3x\n9\n");
  assert.match(stderr, /has changed since; look for a cut record after byte 4/);
});
