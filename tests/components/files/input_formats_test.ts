import assert from "node:assert/strict";
import { scratch, sohara } from "../../support/cli.ts";

Deno.test("a format that is only written is refused as an input", async () => {
  using folder = scratch({ "o.md": "| a |\n" });
  assert.match((await sohara(["convert", "o.md", "--to", "jsonl"], folder)).stderr, /o\.md: .* is only written/);
  assert.equal((await sohara(["convert", "o.md", "--from", "text", "--to", "csv"], folder)).stdout, "line\n| a |\n");
});

Deno.test("a log and its rotated copies are read alike, and a missing column tells how to get fields", async () => {
  const line = '::1 - - [10/Oct/2000:13:55:36 -0700] "-" 200 1', names = ["a.log.1", "a.log-20260102", "a.log"];
  using folder = scratch(Object.fromEntries(names.map((name) => [name, line])));
  const { stdout } = await sohara(["convert", ...names, "--to", "jsonl"], folder);
  assert.equal(stdout, `${JSON.stringify({ line })}\n`.repeat(3));
  assert.match((await sohara(["run", "-e", "filter: status > 1", "a.log"], folder)).stderr, /--from access/);
});

Deno.test("a note about a file on the command line begins with its name", async () => {
  using folder = scratch({ "a.xml": "<a><t>x</t><b x='1' y='1'/><b x='2' y='2'/></a>" });
  assert.match((await sohara(["convert", "a.xml", "--to", "jsonl"], folder)).stderr, /^a\.xml:1: each <b>/);
});
