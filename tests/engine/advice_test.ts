import assert from "node:assert/strict";
import { scratch, sohara } from "../support/cli.ts";

Deno.test("a run's error and its failed records carry only advice that fits their step", async () => {
  const source = "{ kind: source, type: file, path: a.csv, encoding: utf-8";
  const flows = [`${source} }`, `${source}, errors_to: bad }, { id: bad, kind: sink, type: file, path: "-" }`];
  for (const steps of flows) {
    using folder = scratch({ "a.csv": new Uint8Array([109, 10, 255, 10]), "flow.yaml": `steps: [${steps}]` });
    const { stdout, stderr } = await sohara(["run", "flow.yaml"], folder);
    assert.match(stdout + stderr, /change `encoding`/i);
  }
});
