import assert from "node:assert/strict";
import { expandGlob } from "../../src/util/glob.ts";
import { scratch } from "../support/cli.ts";

Deno.test("a pattern with many wildcards finds its files, and is stopped where it would take years", async () => {
  using folder = scratch({ "x/a_b_c_d_e.csv": "", "x/a_b.csv": "", [`y/${"a".repeat(200)}.csv`]: "" });
  for (const pattern of ["x/*_*_*_*_*.csv", "*/*_*_*_*_*.csv", "{x,z}/+(a|b|c|d|_)e.csv"]) {
    assert.deepEqual(await expandGlob(folder.path(pattern)), [folder.path("x/a_b_c_d_e.csv")], pattern);
  }
  await assert.rejects(expandGlob(folder.path("y/*a*a*a*a*a*a*a*b.csv")), /use fewer wildcards/);
});
