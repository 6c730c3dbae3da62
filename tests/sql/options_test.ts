import assert from "node:assert/strict";
import { dialectOf } from "../../src/sql/mod.ts";
import { addressOf } from "../../src/sql/options.ts";
import { forEachDialect } from "./support.ts";

Deno.test("an address is a URL or a path, and a bad URL is not repeated", () => {
  assert.deepEqual(addressOf("a.db", "/flows"), { path: "/flows/a.db" });
  assert.throws(() => addressOf("unknown://me:secret@host/a", "/"), ({ message }) => !message.includes("secret"));
  assert.throws(() => addressOf("postgres://me:se/cret@host/a", "/"), /%2F/);
});

Deno.test("each scheme of a URL leads to its dialect", () => {
  forEachDialect((dialect) => {
    const texts = dialect.schemes.length > 0 ? dialect.schemes.map((scheme) => `${scheme}://host/a`) : ["a.db"];
    for (const text of texts) assert.equal(dialectOf(addressOf(text, "/")), dialect);
  });
});
